"""The error against a target whose formula can be enclosed."""

import math
from dataclasses import replace

import numpy as np

from approx.measuring.certificates.boxes import Enclosed
from approx.measuring.certificates.features import Features, find_features
from approx.measuring.certificates.lines import mass_on_lines
from approx.measuring.certificates.stratified import Masses, settled_masses
from approx.measuring.certificates.supremum import Supremum
from approx.measuring.distances import MAX_EXPONENT, Distance, estimate
from approx.measuring.integrands import Model
from approx.networks.feedforward import FeedForward
from approx.targets.target import point_name

HIGH_POWER = 100
"""From this p on, boxes are ranked nearly by the height that they hide."""
NEGLIGIBLE = 1e-12
"""A box gets no lines if it hides less than this share of what another does."""


def proved_supremum(net: FeedForward, goal: Enclosed, rtol: float, seed: int, budget: int | None) -> Distance:
    """The sup norm, between two ends that are both proved."""
    search = Supremum(net, goal, np.random.default_rng(seed))
    with np.errstate(all="ignore"):
        search.run(rtol, budget or search.default_budget)
        if search.upper > (1 + rtol) * search.lower and search.gains_by_cancelling(rtol):
            again = Supremum(net, goal, np.random.default_rng(seed), cancels=True)
            again.suggest(search.point[None])
            again.run(rtol, budget or again.default_budget)
            search = again if again.upper < search.upper else search
        value = search.lower
        if search.upper > (1 + rtol) * search.lower:
            # The estimate reads ramps and spikes from the weights, and may know a worse point.
            found = best_estimate(net, goal, math.inf, rtol, seed)
            if found.point is not None:
                search.suggest(np.array([found.point]))
            value = min(max(search.lower, found.value), search.upper)

    if search.upper == math.inf:
        note = f"No bound was found near {point_name(search.place)}, where the formula may have a pole."
    elif search.upper <= (1 + rtol) * search.lower:
        note = ""
    elif search.ran_out:
        boxes = budget or search.default_budget
        note = f"The budget of {boxes:,} boxes ran out. A larger budget= narrows the interval."
    else:
        note = "Rounding, or a jump, keeps the interval from closing."
    return Distance(value, search.lower, search.upper, "proved", math.inf, note, tuple(search.point.tolist()))


def estimate_with_features(model: Model, goal: Enclosed, p: float, rtol: float, seed: int) -> Distance:
    """An estimate that also visits each feature of the formula that random points may miss."""
    return _with_features(estimate(model, goal.target, p, rtol, seed), model, goal, rtol, seed)


def best_estimate(model: Model, goal: Enclosed, p: float, rtol: float, seed: int) -> Distance:
    """The plain estimate, unless the formula's narrow features show a larger error."""
    plain = estimate(model, goal.target, p, rtol, seed)
    found = _with_features(plain, model, goal, rtol, seed)
    if found.lower <= min(plain.upper, (1 + rtol) * plain.value):
        return plain
    return replace(found, upper=max(plain.upper, (1 + rtol) * found.lower)) if p > MAX_EXPONENT else found


def _with_features(found: Distance, model: Model, goal: Enclosed, rtol: float, seed: int) -> Distance:
    """A plain estimate, with what the formula's narrow features add to it."""
    p, rng = found.p, np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        features = find_features(model, goal, min(p, HIGH_POWER), rtol / 8, found.lower, rng)
    if features.is_refined.any():
        on_boxes = settled_masses(model, goal.target, features.boxes, p, rtol, rng)
        whole, on_features = on_boxes.norm(), on_boxes.norm(features.is_refined)
        is_open = rtol * max(found.value, whole.value) < features.unresolved < math.inf
        if is_open and p <= HIGH_POWER and goal.target.dimension > 1:
            whole = _with_lines(on_boxes, features, model, goal, rtol, rng)
        found = _merged(found, whole, on_features)

    # By the triangle inequality, what is still hidden adds at most its own norm.
    found = replace(found, upper=found.upper + features.unresolved)
    if features.unresolved <= rtol * found.value:
        return found
    note = f"The formula is not resolved near {point_name(features.place)}, and the upper end allows for it."
    return replace(found, method="sampled", note=f"{found.note} {note}".lstrip())


def _with_lines(
    on_boxes: Masses, features: Features, model: Model, goal: Enclosed, rtol: float, rng: np.random.Generator
) -> Distance:
    """The norm, with the boxes that still hide something integrated along lines.

    Lines may miss a peak beside a strip, so the upper end must still allow for all that is hidden.
    """
    hides = features.hidden >= features.hidden.max() + math.log(NEGLIGIBLE)
    boxes, hidden = features.boxes[hides], features.hidden[hides]
    with np.errstate(all="ignore"):
        on_lines = mass_on_lines(model, goal, boxes, hidden, on_boxes.p, rtol, rng)
    by_points, by_lines = on_boxes.norm(), on_boxes.joined(on_lines).norm(np.append(~hides, True))
    if by_lines.lower > by_points.upper:
        return by_lines
    return min(by_points, by_lines, key=lambda one: one.upper - one.lower)


def _merged(with_ramps: Distance, with_features: Distance, on_features: Distance) -> Distance:
    """One estimate sees the model's thin ramps, and the other the formula's narrow features."""
    p = with_ramps.p
    larger = max(with_ramps, with_features, key=float)
    upper = max(with_ramps.upper, with_features.upper)
    agree = with_ramps.lower <= with_features.upper and with_features.lower <= with_ramps.upper
    if agree:
        larger = min(with_ramps, with_features, key=lambda one: one.upper - one.lower)
    elif p <= MAX_EXPONENT and upper < math.inf:
        # Each may have missed what the other saw. The features add at most the mass of their boxes.
        total = (with_ramps.upper / upper) ** p + (on_features.upper / upper) ** p
        upper *= max(total, 1) ** (1 / p)
    return replace(with_ramps, value=larger.value, lower=larger.lower, upper=upper, point=larger.point)
