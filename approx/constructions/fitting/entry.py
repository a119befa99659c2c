"""Function in, network out: `fit` tries the routes that suit a target, and keeps the smallest network."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from _qdepth_base.checks import positive_number
from approx.building.construction import Construction
from approx.building.network import Precision, precision_name
from approx.constructions.fitting.tolerance import fit_grid
from approx.measuring.exponent import norm_exponent
from approx.targets.box import Box, Domain
from approx.targets.functions import FormulaTarget, TargetLike, as_target, is_formula
from approx.targets.piecewise import GridTarget, PiecewiseSmooth
from approx.targets.target import Target


def fit(
    target: TargetLike,
    tol: float,
    p: float = 2,
    *,
    domain: Domain | None = None,
    dimension: int | None = None,
    dtype: Precision = "float64",
) -> Construction:
    """The smallest network found whose L^p distance from the target is at most `tol`.

    A formula is compiled, and the network's `error_bound` is proved for the stored weights, with rounding.
    For any other target the error is measured. `net.guarantee().method` says which.

    A formula's case need have a value only where it applies, but its parts must be bounded there. A power
    with a varying exponent needs a positive base. An argument may leave the domain of a root by 1e-13 of its
    size, as sin(πx) may at 1; the bound then holds wherever the formula is real. For a finite p, the sup
    error away from jumps is kept below tol / volume^(1/p).

    A callable of one variable gets the compiler's gates. Its error is measured at 2^18 even steps and more in
    each cell, so a narrower feature can be missed. A table's is measured at every row.

    A grid of constants loses its smallest cubes while `tol` allows. For smooth pieces, a search keeps the
    look-up of Theorem 3's network, and chooses the cells, the monomials and the accuracy of each product. Up
    to 64 cubes with formulas are also compiled one by one, with a proof. A jump or a pole inside a cube is
    refused. So is a jump across a face in the sup norm, where each axis with several cells triples the size.

    Args:
        target: A sympy formula or a list of them, a grid, a `TableTarget`, another `Target`, or a callable on
            points of shape (k, d). A callable of several variables must live on the unit cube.
        tol: The error allowed, in each output.
        p: The norm: any number from 1, or infinity. A target that jumps needs a finite p.
        domain: The box of a formula or a callable, as in `{x: (0, 3), y: (-1, 1)}`. A dict gives the order of
            the inputs.
        dimension: d, in place of a domain, for the unit cube.
        dtype: With `"float32"` the weights are float32 numbers, and the bound allows for float32 arithmetic.

    Returns:
        The network, with its target and its guarantee.

    Raises:
        ValueError: At a pole or a value outside a function's domain, with the place, and for a tolerance that
            cannot be met.

    Examples:
        >>> x, y = sympy.symbols("x y")
        >>> net = approx.fit(sympy.sin(x * y), tol=1e-6, p=math.inf, domain={x: (0, 3), y: (-1, 1)})
        >>> net.error_bound <= 1e-6, net.guarantee().method
        (True, 'proved')
    """
    goal = as_target(target, domain, dimension=dimension)
    tol, p, name = positive_number(tol, "The tolerance"), norm_exponent(p), precision_name(dtype)
    if not goal.box.is_bounded:
        raise ValueError(f"fit needs a bounded domain; got {goal.box}.")
    if isinstance(goal, GridTarget):
        return _of_grid(goal, tol, p, name)
    if goal.expressions() is not None:
        return _of_formula(goal, tol, p, name)
    if goal.n_outputs == 1 and goal.box == Box.cube(goal.dimension) and (goal.dimension > 1 or goal.jumps):
        cube = PiecewiseSmooth(1, {(0,) * goal.dimension: goal})
        return replace(_of_grid(cube, tol, p, name), target=goal)
    if (goal.dimension, goal.n_outputs) != (1, 1):
        raise ValueError(
            "Without a formula, fit takes one output, and either one variable or the unit cube. Write the "
            "function in sympy, which also gives a far smaller network and a proof."
        )
    from approx.constructions.compiler.sampled import compile_samples

    return compile_samples(goal, tol, p, name)


def _of_formula(target: Target, tol: float, p: float, dtype: str) -> Construction:
    from approx.constructions.compiler.compiling import compile_formula

    return compile_formula(target, tol, p, dtype)


def _of_grid(target: GridTarget, tol: float, p: float, dtype: str) -> Construction:
    """The grid's own route serves wherever the compiler's do not, and its refusals name the cell."""
    found = []
    if isinstance(target, PiecewiseSmooth) and (route := _compiled_route(target, tol, p, dtype)):
        with suppress(ValueError):
            found = [replace(net, target=target)] if (net := route()) else []
    if dtype != "float64" and not found:
        raise ValueError(
            "fit builds for float32 only from one formula or a function of one variable, and found no such "
            "network here. Build in float64: saving with dtype='float32' then tests whether that is accurate."
        )
    # In the sup norm the grid's medians triple its size on each axis, and a proof beats a sample.
    is_one_formula = bool(found) and found[0].ramp is None and target.dimension > 1
    if not (found and (p == math.inf or dtype != "float64" or is_one_formula)):
        try:
            found.append(fit_grid(target, tol, p, rival=found[0] if found else None))
        except ValueError:
            if not found:
                raise
    for net in sorted(found, key=lambda net: net.nonzeros):
        if (error := _error_shown_by_formulas(net, target, p)) <= tol:
            return net
    raise ValueError(
        f"The target has a feature too narrow for its grid: the network errs by at least {error:.2g}. "
        "Give it as one formula, with a domain, or raise the tolerance."
    )


def _error_shown_by_formulas(net: Construction, target: GridTarget, p: float) -> float:
    """A lower bound on the error. A search by samples can miss a narrow feature that a formula shows."""
    guarantee = net.guarantee(p)
    if not isinstance(target, PiecewiseSmooth) or (guarantee and guarantee.method == "proved"):
        return 0.0
    if all(callable(piece) and not is_formula(piece) for piece in target.pieces):
        return 0.0
    from approx.measuring.certificates.strongest import checked_distance

    return checked_distance(net, target, p, rtol=0.03).lower


def _compiled_route(
    target: PiecewiseSmooth, tol: float, p: float, dtype: str
) -> Callable[[], Construction | None] | None:
    """The compiler's way to a network for a grid, if there is one."""
    is_one_piece = target.sparsity == target.n_cells**target.dimension and all(
        piece is target.pieces[0] for piece in target.pieces
    )
    formula = target.formula_on(0) if target.sparsity else None
    if is_one_piece and formula is not None:
        return partial(_of_formula, FormulaTarget(formula, target.box, ()), tol, p, dtype)
    if target.dimension == 1 and target.sparsity == target.n_cells and (is_one_piece or p == math.inf):
        from approx.constructions.compiler.sampled import compile_samples

        return partial(compile_samples, target, tol, p, dtype)
    if formula is not None and p < math.inf and dtype == "float64":
        from approx.constructions.fitting.formula_cells import fit_cells

        return partial(fit_cells, target, tol, p)
    return None
