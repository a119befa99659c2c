"""The volume of the strip -width < h < 0 beside a jump, where a network ramps between two cases."""

import heapq
import itertools
import math
from functools import cached_property

import numpy as np

from approx.constructions.compiler.circuit import rounded_up
from approx.constructions.compiler.graph import Node
from approx.constructions.compiler.ranges import NodesOnBoxes
from approx.networks.layer import Array
from approx.targets.box import Box

MAX_BOXES = 400
SAMPLES, FEW, MANY = 1 << 15, 64, 1024
SAFETY = 4


class JumpStrip:
    """The strips beside one surface h = 0. Volumes are shares of the box's.

    Attributes:
        is_proved: Whether `share` is proved. Otherwise it is extrapolated from random points.
        width: One whose strip takes no more than the share that was allowed, or 0 if none was found.
    """

    def __init__(self, h: Node, box: Box, allowed: float, spread: float) -> None:
        self.h, self.box, self._region = h, box, NodesOnBoxes([h])
        self._proved: dict[float, float] = {}
        self._allowed = allowed
        # Narrow the strip until its share is allowed: by proof if that makes headway, and else by samples.
        for is_proved in (True, False):
            self.is_proved = is_proved
            self.width, before = allowed * spread / 8, math.inf
            while self.width > 0 and allowed < (share := self.share(self.width)) < before / 1.5:
                self.width, before = self.width * (allowed / share) / 2, share
            if self.width and share <= allowed:
                return
        self.width = 0.0

    def share(self, width: float) -> float:
        """An upper bound on the share of the box that the strip takes."""
        if not self.is_proved:
            few, many = self._nearest
            # Near the surface the share grows as a power of the width. Two quantiles of |h| give that power.
            power = math.log(MANY / FEW) / math.log(many / few) if 0 < few < many else 1.0
            return SAFETY * FEW / SAMPLES * (width / few) ** min(power, 1)
        # A narrower strip lies within a wider one.
        known = [share for wider, share in self._proved.items() if wider >= width and share <= self._allowed]
        if not known:
            known = [self._proved.setdefault(width, self._covered(width))]
        return min(known)

    def _covered(self, width: float) -> float:
        """Cut the box until the strip is known to be thin in each part, or the part itself is small."""
        order, thin = itertools.count(), 0.0
        waiting: list[tuple[float, int, Array, Array]] = []

        def add(low: Array, high: Array) -> None:
            nonlocal thin
            least, most = self._region.range(self.h, low, high)
            if least >= 0 or most <= -width:
                return
            share = rounded_up(float(np.prod((high - low) / self.box.sides)))
            # If |∂h/∂x| ≥ g in the part, each line along x meets the strip in a length of at most width / g.
            slopes = self._region.slopes(self.h, low, high).items()
            rise = max((float(g.abs_lower()) * (high[axis] - low[axis]) for axis, g in slopes), default=0.0)
            if rise > width and 16 * rise > min(most - least, 1e300) / len(low):
                thin = rounded_up(thin + share * width / rise)
            else:
                heapq.heappush(waiting, (-share, next(order), low, high))

        add(self.box.low, self.box.high)
        for _ in range(MAX_BOXES):
            if sum(-part[0] for part in waiting) <= self._allowed / 4:
                break
            if not (halves := self._region.halves(*waiting[0][2:], self.box)):
                break
            heapq.heappop(waiting)
            for half in halves:
                add(*half)
        # A part that is still uncut may lie wholly in the strip, so its whole volume counts.
        return rounded_up(thin + math.fsum(-part[0] for part in waiting))

    @cached_property
    def _nearest(self) -> tuple[float, float]:
        """The values of |h| below which `FEW` and `MANY` of the random points lie."""
        points = np.random.default_rng(0).uniform(self.box.low, self.box.high, (SAMPLES, self.box.dimension))
        sizes = np.abs(self._region.at(self.h, points))
        # A set on which h is exactly 0 lies outside the strip.
        sizes = np.sort(np.where(sizes > 0, sizes, max(sizes.max(), 1e-300)))
        return float(sizes[FEW]), float(sizes[MANY])
