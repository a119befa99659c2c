"""A grid whose pieces are formulas: each is compiled on its own cube, and is switched off outside it.

Let |f| ≤ H on the support, let u be a cube's network for H - f, and let I be the cube's indicator, which
ramps from 0 to 1 just below each face. The cube's part of the output is

    max(2H·I - max(u, 0), 0) - H·I.

Where I = 1 this is H - u, clipped to [-H, H], and clipping only brings it nearer to f. Where I = 0 it is
exactly 0, whatever u is. Everywhere its size is at most H·I, and the indicators sum to at most 1. So in the
ramps the error is at most 2H.
"""

import math

import sympy

from approx.building.builder import Builder
from approx.building.construction import Construction
from approx.constructions.compiler.compiling import compile_formula
from approx.constructions.compiler.reading import Reader
from approx.constructions.fitting.tolerance import declaring_tolerance, ramp_exponent
from approx.constructions.lookup import cell_indicators, invisible_ramp
from approx.constructions.polynomials import Mesh
from approx.targets.box import Box
from approx.targets.functions import as_target
from approx.targets.piecewise import PiecewiseSmooth

MAX_CELLS = 64
"""With more, the gates that `fit_grid` shares among all cells are smaller."""
PIECES_SHARE, RAMPS_SHARE = 0.99, 0.005
"""The shares of the tolerance. What is left covers the rounding of these few operations themselves."""
SWITCH_ROUNDING = 2.0**-51
"""As a share of H. H is a power of two, so only two sums round, and they are at most 2H and H in size."""


def fit_cells(target: PiecewiseSmooth, tol: float, p: float) -> Construction | None:
    """A network that is proved to be within `tol` for a finite p, or None if this way does not serve."""
    if not 0 < target.sparsity <= MAX_CELLS:
        return None
    formulas = [f for row in range(target.sparsity) if (f := target.formula_on(row)) is not None]
    if len(formulas) < target.sparsity:
        return None
    cubes = [Box(low, high) for low, high in target.support()]
    height = _power_of_two_above(max(map(_size, formulas, cubes)))

    # An error of this size on the whole support has the norm PIECES_SHARE · tol.
    level = PIECES_SHARE * math.exp(min(math.log(tol) - target.log_volume / p, 700))
    allowed = level - SWITCH_ROUNDING * height
    if not allowed > 0:
        return None
    pieces = [
        compile_formula(as_target(_below(height, formula), cube), allowed, math.inf, "float64")
        for formula, cube in zip(formulas, cubes, strict=True)
    ]
    mesh = Mesh(target, (1,) * target.dimension)
    ramp = invisible_ramp(mesh, ramp_exponent(mesh, 2 * height, RAMPS_SHARE * tol, p))

    builder = Builder(target.box)
    total = builder.constant(0)
    for piece, indicator in zip(pieces, cell_indicators(builder, mesh, ramp), strict=True):
        (below_top,) = builder.relu(builder.join(builder.apply(piece, builder.inputs)))
        total += builder.relu(2 * height * indicator - below_top) - height * indicator
    return declaring_tolerance(builder.layers(total), target, tol, p, ramp, "proved")


def _below(height: float, formula: sympy.Expr) -> sympy.Expr:
    """height - formula, exactly. sympy would round the difference if the formula's constant is a `Float`."""
    constant, rest = formula.as_coeff_Add()
    return sympy.Rational(height) - sympy.Rational(constant) - rest


def _size(formula: sympy.Expr, cube: Box) -> float:
    """A proved bound on |formula| in the cube."""
    reader = Reader(cube)
    return max(map(abs, reader.range(reader.read(formula))))


def _power_of_two_above(size: float) -> float:
    if not size < 1e150:
        raise ValueError(f"A piece reaches {size:g}, which is too large to switch off.")
    return 2.0 ** math.frexp(max(size, 1e-150))[1]
