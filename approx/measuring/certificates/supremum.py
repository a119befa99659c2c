"""The sup norm of target - network, enclosed by branch and bound.

The boxes always cover the domain, and each has a proved bound on the gap, so the largest of those bounds is
an upper end whenever the search stops. The lower end is the proved gap at one point. Plain floating point
only suggests that point, and chooses which box to cut and where.
"""

import numpy as np
import sympy

from approx.measuring.certificates.boxes import Boxes, Enclosed
from approx.measuring.certificates.network_strips import NetworkStrips
from approx.measuring.certificates.rounding import sum_above
from approx.measuring.certificates.strips import Strip, coordinates_on
from approx.networks.feedforward import FeedForward
from approx.networks.layer import Array, Indices

WORK = 400_000_000
"""The default budget is this, over the cost of a box."""
FEWEST_BOXES, MOST_BOXES = 64, 400_000
BOXES_A_CELL = 16
BOXES_A_ROUND = 256
"""Enclosing a cell of a function counts as so many boxes, and a round as at least so many."""
UNKNOWNS_A_ROW = 8
"""So many unknowns of `deviations` cost as much as one row of a plane."""
BATCH_VALUES = 1 << 20
MAX_BATCH = 2048
SMALL_NETWORK = 50_000
FIRST_POINTS = 1024
CLIMBING_POINTS = 64
MOSTLY_ROUNDING = 0.05
"""A box is not cut once the axes cause less than this share of its slack."""


class Supremum:
    """The search for one output.

    Attributes:
        lower: A proved lower bound on the gap at `point`.
        upper: A proved upper bound on the gap everywhere.
        place: The middle of the box that has that bound.
        ran_out: Whether the budget stopped the search.
    """

    def __init__(
        self, net: FeedForward, goal: Enclosed, rng: np.random.Generator, cancels: bool = False
    ) -> None:
        self.net, self.goal, self.rng, self.box = net, goal, rng, goal.target.box
        self.network = NetworkStrips(net, cancels)
        self.lower, self.point = 0.0, self.box.low
        self.upper, self.place = np.inf, self.box.low
        self.ran_out = False
        self._best_guess = -1.0

        # What a box holds in memory, and about what it costs.
        rows, units = net.n_inputs + 6, sum(net.widths) + net.n_inputs
        operations = max(int(sympy.count_ops(formula)) for formula in goal.formulas)
        held = rows * (units + operations) + self.network.unknowns * net.width
        self._batch = int(np.clip(BATCH_VALUES // held, 1, MAX_BATCH))
        cost = rows * (units + net.nonzeros // 32 + 16 * operations)
        cost += self.network.unknowns * (units + net.nonzeros // 32) // UNKNOWNS_A_ROW
        self.default_budget = int(np.clip(WORK // cost, FEWEST_BOXES, MOST_BOXES))

    def run(self, rtol: float, budget: int) -> None:
        """Cut the boxes with the highest bounds, until upper ≤ (1 + rtol) lower or the budget is spent."""
        self.suggest(self.box.low + self.box.sides * self.rng.random((FIRST_POINTS, self.box.dimension)))
        boxes = self.goal.boxes
        bounds, axes = self._examined(boxes) if len(boxes) <= budget else self._at_a_glance(boxes)
        spent, self.upper = len(boxes), -np.inf
        while True:
            is_open = (axes >= 0) & (bounds > (1 + rtol) * self.lower)
            self._settle(boxes[~is_open], bounds[~is_open])
            # A box that cannot be cut sets a floor, below which no other bound needs to be pushed.
            is_open &= bounds > self.upper
            boxes, bounds, axes = boxes[is_open], bounds[is_open], axes[is_open]
            if not len(boxes) or spent + BOXES_A_CELL * self.goal.strips.cells >= budget:
                break

            is_cut = np.full(len(boxes), False)
            is_cut[_highest(bounds, self._batch)] = True
            halves = boxes[is_cut].halves(axes[is_cut])
            new_bounds, new_axes = self._examined(halves)
            # The bound on a box also holds on its halves.
            new_bounds = np.minimum(new_bounds, np.tile(bounds[is_cut], 2))
            boxes = boxes[~is_cut] + halves
            bounds, axes = np.append(bounds[~is_cut], new_bounds), np.append(axes[~is_cut], new_axes)
            spent += max(len(halves), min(BOXES_A_ROUND, self._batch))
        self.ran_out = len(boxes) > 0
        self._settle(boxes, bounds)
        self._climb()

    def gains_by_cancelling(self, rtol: float) -> bool:
        """Whether rounding alone keeps the interval open at `place`, and would shrink if paths cancelled."""
        cancelling = NetworkStrips(self.net, cancels=True)
        if cancelling.unknowns * self.net.width > BATCH_VALUES:
            return False
        point = coordinates_on(self.place[None], self.place[None])
        before, after = self.network(point).slack[0], cancelling(point).slack[0]
        return bool(before > 2 * after and before > rtol * self.lower / 4)

    def suggest(self, points: Array) -> None:
        """Prove the gap at the point that looks worst, if it looks worse than all before it."""
        guesses = self._guesses(points)
        if guesses.max() <= self._best_guess:
            return
        point = points[guesses.argmax()]
        self._best_guess = float(guesses.max())
        proved = float(self._gap(self.goal.around(point)).least.min())
        if proved >= self.lower:
            self.lower, self.point = proved, point
        # On a jump nothing may be provable. Such a point must not shut out its neighbours.
        if proved < 0.999 * self._best_guess:
            self._best_guess = self.lower
            self._suggest_beside(point)

    def _suggest_beside(self, point: Array) -> None:
        """Try a few roundings away, on every side of a jump."""
        steps = 2.0**-46 * np.abs(point) * self.rng.choice([-1, 1], (16, len(point)))
        points = (point + steps).clip(self.box.low, self.box.high)
        near = points[self._guesses(points).argmax()]
        proved = float(self._gap(self.goal.around(near)).least.min())
        if proved > self.lower:
            self.lower, self.point, self._best_guess = proved, near, proved

    def _guesses(self, points: Array) -> Array:
        # A small network is not worth the time that the fast evaluator takes to prepare.
        values = self.net.layerwise(points) if self.net.nonzeros < SMALL_NETWORK else self.net(points)
        return np.nan_to_num(np.abs(self.goal.target.evaluate(points) - values))

    def _gap(self, boxes: Boxes) -> Strip:
        return self.goal.on(boxes) - self.network(coordinates_on(boxes.low, boxes.high))

    def _examined(self, boxes: Boxes) -> tuple[Array, Indices]:
        """The bound on each box and the axis to cut it across. Its worst corner and middle are suggested."""
        bounds, axes, points = [], [], []
        for start in range(0, len(boxes), 2 * self._batch):
            part = boxes[start : start + 2 * self._batch]
            gap = self._gap(part)
            bounds.append(gap.most)
            is_stuck = np.isfinite(gap.slack) & (gap.blame.sum(axis=0) < MOSTLY_ROUNDING * gap.slack)
            axes.append(np.where(is_stuck, -1, part.axes_to_cut(gap.blame, self.box.sides)))

            rises = np.where(gap.centre < 0, -1, 1) * gap.plane[1:]
            corners = np.where(rises.T > 0, part.high, part.low)
            # Where there is no bound, the formula may have a hole, as sin(x) / x does at 0.
            is_promising = (gap.most > self.lower) & np.isfinite(gap.most)
            points += [corners[is_promising], part.middle[is_promising]]
        if len(candidates := np.concatenate(points)):
            self.suggest(candidates)
        return np.concatenate(bounds), np.concatenate(axes)

    def _at_a_glance(self, boxes: Boxes) -> tuple[Array, Indices]:
        """Bounds from the network's range on the whole domain, for a grid with more cells than the budget."""
        model = self.network(coordinates_on(self.box.low[None], self.box.high[None]))
        target = self.goal.on(boxes)
        bounds = np.maximum(sum_above(target.high, -model.low), sum_above(model.high, -target.low))
        return bounds, np.zeros(len(boxes), dtype=np.int64)

    def _settle(self, boxes: Boxes, bounds: Array) -> None:
        """Let the upper end cover boxes that will not be cut again."""
        if len(boxes) and bounds.max() > self.upper:
            self.upper, self.place = float(bounds.max()), boxes.middle[bounds.argmax()]

    def _climb(self) -> None:
        """Move the worst point to the top of its hill."""
        point = self.point
        for radius in 0.5 ** np.arange(3, 30):
            steps = radius * self.box.sides * self.rng.standard_normal((CLIMBING_POINTS, len(point)))
            points = np.vstack([point, (point + steps).clip(self.box.low, self.box.high)])
            point = points[self._guesses(points).argmax()]
        self.suggest(point[None])


def _highest(bounds: Array, count: int) -> Indices:
    """The positions of the highest bounds. Of equal ones the newest come first, so the search goes deep."""
    if len(bounds) <= count:
        return np.arange(len(bounds))
    threshold = np.partition(bounds, -count)[-count]
    above, equal = np.flatnonzero(bounds > threshold), np.flatnonzero(bounds == threshold)
    return np.append(above, equal[len(above) - count :])
