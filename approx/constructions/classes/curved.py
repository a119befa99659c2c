"""Smooth pieces with curved boundaries, at a fixed depth: the third row of Table 2."""

from __future__ import annotations

import math

import sympy
from sympy.logic.boolalg import Boolean

from _qdepth_base.checks import positive_number
from approx.building.affine import Affine
from approx.building.builder import Builder
from approx.building.construction import Construction
from approx.building.guarantee import ROUND_UP, Evidence, Guarantee, volume_factor
from approx.constructions.classes.sobolev import fixed_depth
from approx.constructions.classes.taylor import (
    MAX_ORDER,
    ROUNDINGS,
    axes_read,
    on_axes,
    one_formula,
    order_of,
)
from approx.constructions.compiler.reading import Reader
from approx.constructions.compiler.strips import JumpStrip
from approx.measuring.exponent import norm_exponent
from approx.targets.box import Box, Domain
from approx.targets.derivative_bounds import enclose_sup
from approx.targets.functions import TargetLike, as_target

PIECES, STRIPS = 0.7, 0.29
"""The shares of the tolerance."""


def curved_pieces(
    target: TargetLike, smoothness: float, tol: float, p: float = 2, *, domain: Domain | None = None
) -> Construction:
    """A network of size tol^(-d/r) for smooth cases with curved boundaries, at a depth that is free of tol.

    A boundary h = 0 must be found to within tol^p. To cost no more than the pieces, h is expanded to the
    order rp, or to 12 if that is less.

    Each piece and each h goes through `fixed_depth`, and a ramp in h switches between the pieces.

    Args:
        target: A `sympy.Piecewise` whose conditions are inequalities, joined by & and |, and whose last is
            True. Each case, and both sides of each inequality, must be smooth on the whole box.
        smoothness: r. The derivatives of the cases up to the order ⌈r⌉ must be bounded.
        tol: The L^p error allowed.
        p: A finite norm.
        domain: The box of a formula.

    Returns:
        The network. Its bound is `proved`, or `sampled` if the volume beside a boundary had to be estimated.

    Examples:
        >>> x, y = sympy.symbols("x y")
        >>> wave = sympy.Piecewise((x * y, y > sympy.sin(x)), (-1, True))
        >>> approx.curved_pieces(wave, 2, tol=0.01, p=1, domain=[(0, 1), (0, 1)]).error_bound <= 0.01
        True
    """
    goal, formula = one_formula(target, domain)
    tol, p, order = positive_number(tol, "The tolerance"), norm_exponent(p), order_of(smoothness)
    if p == math.inf:
        raise ValueError("p must be finite: no network comes close to a jump in the sup norm.")
    formula = sympy.piecewise_fold(formula)
    cases = list(formula.args) if isinstance(formula, sympy.Piecewise) else [(formula, sympy.true)]
    if cases[-1][1] != sympy.true:
        raise ValueError(f"Some points may have no case in {formula}. End the cases with (value, True).")
    box = Box(goal.box.low, goal.box.high)
    volume = volume_factor(box, 1 / p)
    level = tol / volume  # An error of this size everywhere has the norm tol.

    pieces = [fixed_depth(piece, order, PIECES * level, domain=box) for piece, _ in cases]
    error = max(piece.error_bound for piece in pieces)
    size = enclose_sup(as_target([piece for piece, _ in cases], box))
    if size is None:
        raise ValueError(f"No bound was found on the cases of {formula} over the whole of {box}.")
    # The target and the network both stay within ±height, so in a strip they differ by at most twice that.
    height = size + error
    inequalities = {part for _, condition in cases for part in condition.atoms(sympy.Rel)}
    allowed = min(STRIPS * level / (2 * height), 1) ** p / max(len(inequalities), 1)

    builder = Builder(box)
    switches = _Switches(builder, box, min(math.ceil(order * p), MAX_ORDER), allowed)
    *earlier, value = [builder.apply(piece, builder.inputs) + height for piece in pieces]
    for case, (_, condition) in reversed(list(zip(earlier, cases, strict=False))):
        assert isinstance(case, Affine) and isinstance(value, Affine)
        cut = switches.of(condition) * (2 * height)
        value = builder.relu(builder.relu(case) + cut - 2 * height) + builder.relu(builder.relu(value) - cut)
    strips = 2 * height * math.fsum(switches.shares) ** (1 / p)
    bound = ROUND_UP * volume * (error + strips + ROUNDINGS * len(cases) * height)
    if not bound <= tol:
        raise ValueError(f"The tolerance {tol:g} is below what float64 can promise here. Raise it.")
    method: Evidence = "proved" if switches.are_proved else "sampled"
    guarantee = Guarantee(bound, p, method, "smooth pieces, switched by ramps")
    ramp = min(switches.widths, default=None)
    return Construction(builder.layers(value - height), target=goal, declares=guarantee, ramp=ramp)


class _Switches:
    """Values that are 1 where a condition holds and 0 where it fails, but for a strip beside each boundary.

    Attributes:
        shares: The share of the box that each strip takes, which is at most `allowed`.
    """

    def __init__(self, builder: Builder, box: Box, order: int, allowed: float) -> None:
        self.builder, self.box, self.order, self.allowed = builder, box, order, allowed
        self.shares: list[float] = []
        self.widths: list[float] = []
        self.are_proved = True
        self._made: dict[Boolean, Affine] = {}

    def of(self, condition: Boolean) -> Affine:
        """The switch of a condition. It lies in [0, 1] everywhere."""
        if condition not in self._made:
            self._made[condition] = self._new(condition)
        return self._made[condition]

    def _new(self, condition: Boolean) -> Affine:
        if isinstance(condition, sympy.Le | sympy.Ge):
            return self._step(condition.gts - condition.lts)
        if isinstance(condition, sympy.Lt | sympy.Gt):
            # The two sides may be equal on a whole region, where a strict inequality fails.
            return 1 - self._step(condition.lts - condition.gts)
        if not isinstance(condition, sympy.And | sympy.Or):
            raise ValueError(f"A condition is made of inequalities, joined by & and |; got {condition}.")
        count = self.builder.dot([1.0] * len(condition.args), [self.of(part) for part in condition.args])
        if isinstance(condition, sympy.And):
            return self.builder.relu(count - (len(condition.args) - 1))
        return 1 - self.builder.relu(1 - count)

    def _step(self, h: sympy.Expr) -> Affine:
        """1 where h ≥ 0, and 0 where h ≤ -width."""
        reader = Reader(self.box)
        node = reader.read(h)
        low, high = reader.range(node)
        strip = JumpStrip(node, self.box, self.allowed, high - low)
        if not strip.width:
            raise ValueError(
                f"No strip beside {h} = 0 was found that is thin enough. Raise the tolerance, or lower p."
            )
        self.shares.append(strip.share(strip.width))
        self.widths.append(strip.width)
        self.are_proved &= strip.is_proved
        # With an estimate within 0.4 width of h, this unit is 0 if h ≥ 0, and past 0.19 width if h ≤ -width.
        below = self.builder.relu(-self._estimate(h, 0.4 * strip.width) - 0.41 * strip.width)
        return self.builder.relu(1 - below / (0.15 * strip.width))

    def _estimate(self, h: sympy.Expr, error: float) -> Affine:
        """h within `error`. Terms in different variables get separate grids, which are far smaller."""
        groups: dict[tuple[int, ...], sympy.Expr] = {}
        for term in sympy.Add.make_args(h):
            axes = axes_read(term, self.box.dimension)
            groups[axes] = groups.get(axes, 0) + term
        total = self.builder.constant(0)
        for axes, terms in groups.items():
            part, box = on_axes(terms, self.box, axes)
            net = fixed_depth(part, self.order, error / len(groups), domain=box)
            value = self.builder.apply(net, self.builder.inputs[list(axes)])
            assert isinstance(value, Affine)
            total += value
        return total
