"""The strongest statement about an error that the model and the target allow."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

from _qdepth_base.checks import whole_number
from approx.measuring.distances import MAX_EXPONENT, Distance, estimate, with_peaks, worst_output
from approx.measuring.integrands import Model
from approx.measuring.pairing import Zero
from approx.networks.feedforward import FeedForward
from approx.targets.box import Domain
from approx.targets.combined import Combination, Composition
from approx.targets.functions import TargetLike
from approx.targets.piecewise import PiecewiseConstant
from approx.targets.table import TableTarget
from approx.targets.target import Target

NO_UPPER_END = "Values at points give no upper bound. Only a ReLU network and a sympy formula get one."
ONLY_VALUES = "The interval leaves out any feature of a callable that no point landed on."
NOTHING_SEEN = 1e-14
"""Points that show no error beyond rounding say nothing about where an error may lie."""


def checked_distance(
    model: TargetLike,
    target: TargetLike,
    p: float = 2,
    *,
    domain: Domain | None = None,
    rtol: float = 0.005,
    seed: int = 0,
    dimension: int | None = None,
    budget: int | None = None,
) -> Distance:
    """`distance`, but with a proof where there is one, and a search of formulas for narrow features.

    This is `verify.lp_error`, which describes the arguments, for models that are neither files nor in torch.
    """
    boxes = None if budget is None else whole_number(budget, "The budget")
    return worst_output(partial(_strongest, budget=boxes), model, target, p, domain, rtol, seed, dimension)


def searched_distance(
    model: TargetLike,
    target: TargetLike,
    p: float = 2,
    *,
    domain: Domain | None = None,
    rtol: float = 0.005,
    seed: int = 0,
) -> Distance:
    """`distance`, but with a search of formulas for narrow features. It is quicker than a proof."""
    return worst_output(_searched, model, target, p, domain, rtol, seed, None)


def _searched(model: Model, target: Target, p: float, rtol: float, seed: int) -> Distance:
    if not _consists_of(target, (PiecewiseConstant, Zero)):
        from approx.measuring.certificates.boxes import enclosed
        from approx.measuring.certificates.with_formula import best_estimate

        if (goal := enclosed(target)) is not None:
            return best_estimate(model, goal, p, rtol, seed)
    return estimate(model, target, p, rtol, seed)


def _strongest(
    model: Model, target: Target, p: float, rtol: float, seed: int, budget: int | None
) -> Distance:
    """The error of one output: proved if it can be, and otherwise an estimate that claims what it knows."""
    has_weights = isinstance(model, FeedForward)
    if has_weights and _consists_of(
        target, PiecewiseConstant if p == math.inf else (PiecewiseConstant, Zero)
    ):
        return estimate(model, target, p, rtol, seed)
    if isinstance(model, FeedForward) and isinstance(target, TableTarget) and p == math.inf:
        # A table is linear between its rows, so they are the only places where it can hide a feature.
        return with_peaks(estimate(model, target, p, rtol, seed), model, target, target.points[:, None], rtol)

    # These load sympy, which a grid of constants does without.
    from approx.measuring.certificates.boxes import enclosed
    from approx.measuring.certificates.with_formula import estimate_with_features, proved_supremum

    goal = enclosed(target)
    if goal is None:
        found = estimate(model, target, p, rtol, seed)
    elif isinstance(model, FeedForward) and p == math.inf:
        return proved_supremum(model, goal, rtol, seed, budget)
    else:
        found = estimate_with_features(model, goal, p, rtol, seed)

    if goal is not None and has_weights and p <= MAX_EXPONENT:
        return found
    if p > MAX_EXPONENT or found.upper <= NOTHING_SEEN:
        return replace(found, upper=math.inf, method="sampled", note=NO_UPPER_END)
    return replace(found, method="sampled", note=f"{found.note} {ONLY_VALUES}".lstrip())


def _consists_of(target: Target, kinds: type | tuple[type, ...]) -> bool:
    """Whether the target is one of these, or a sum or a part of such."""
    if isinstance(target, Combination) and not isinstance(target, Composition):
        return all(_consists_of(part, kinds) for part in target.parts)
    return isinstance(target, kinds)
