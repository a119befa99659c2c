"""Choose how to run one network, prepare that, and share the points among threads."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise

import numba
import numpy as np

from approx.networks.evaluator.kernels import run_tiles, run_tree
from approx.networks.evaluator.kinks import Axes, cut_axes
from approx.networks.evaluator.lanes import LANES
from approx.networks.evaluator.pruning import Tree, grow, prune
from approx.networks.evaluator.terms import (
    DISCARDED,
    FIRST_INPUT,
    ONE,
    TERM,
    Program,
    alternating,
    first_slots,
    unrolled,
)
from approx.networks.layer import Array, Layer
from approx.networks.passes import float_pass

# Rough costs for one point, in units of one term on a tile. They steer the speed, never the values.
LEAF_TERM_COST = 16
AXIS_COST = 40
THREAD_WORK = 1 << 25

PROBES = 16
MAX_TILE_WIDTH = 1 << 18
MIN_POINTS_TO_PRUNE = 4096
MAX_HORIZON = 1 << 22
CHUNK = 1 << 16
# Under NUMBA_DISABLE_JIT the loops would be plain Python, in which the vector sums of `lanes` do not exist.
COMPILING = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
NO_TAIL = Program(np.empty(0, TERM), 0, FIRST_INPUT, FIRST_INPUT, FIRST_INPUT)

Pruned = tuple[Axes, Tree, Program, Program]


def thread_count() -> int:
    """The cores that this process may use, or fewer if NUMBA_NUM_THREADS or OMP_NUM_THREADS says so."""
    allowed, openmp = numba.config.NUMBA_NUM_THREADS, os.environ.get("OMP_NUM_THREADS", "")  # type: ignore[attr-defined]
    return max(1, min(allowed, int(openmp))) if openmp.isdecimal() else allowed


class Plan:
    """The fast route through `layers`. With `reach`, points come with offsets that lie in that range."""

    def __init__(self, layers: Sequence[Layer], reach: tuple[float, float] | None = None) -> None:
        self.layers, self.reach = layers, reach
        self.d = layers[0].n_inputs
        self.n_inputs = self.d if reach is None else 2 * self.d
        self.sizes = np.array([layer.nonzeros for layer in layers])
        self.cost = int(self.sizes.sum())
        self.horizon = 0
        self.pruned: Pruned | None = None

    def expect(self, n_points: int) -> None:
        """Prune as finely as `n_points` points in all can repay."""
        # Offsets blur the boxes, so that fine ones cost more and gain less.
        horizon = min(n_points // 2 if self.reach else 4 * n_points, MAX_HORIZON)
        if COMPILING and n_points >= MIN_POINTS_TO_PRUNE and horizon >= 4 * self.horizon:
            self.pruned, self.horizon = self._prune(horizon), horizon

    def __call__(self, points: Array) -> Array:
        """The outputs at rows of `points`, each a point and then its offset if there is one."""
        out = np.empty((len(points), self.layers[-1].n_outputs))
        work = len(points) * (self.cost if self.pruned is None else min(self.cost, 1024))
        threads = thread_count() if work >= THREAD_WORK else 1
        step = min(CHUNK, max(LANES, -(-len(points) // threads)))

        def run(start: int) -> None:
            self._fill(np.ascontiguousarray(points[start : start + step]), out[start : start + step])

        if threads == 1:
            for start in range(0, len(points), step):
                run(start)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, range(0, len(points), step)))
        return out

    def _fill(self, points: Array, out: Array) -> None:
        if not points.flags.writeable:
            points = points.copy()  # numba would compile the loops a second time for read-only arrays.
        if self.pruned is None:
            self._fill_unpruned(points, out)
        elif len(left := run_tree(*self.pruned, points, out)):
            out[left] = self._fill_unpruned(points[left], out[left])

    def _fill_unpruned(self, points: Array, out: Array) -> Array:
        # A tile costs the same however few of its lanes are used, and its memory grows with the width.
        if (len(points) < LANES // 4 and self.cost > 2000) or self._whole is None:
            out[:] = float_pass(self.layers, points[:, : self.d], points[:, self.d :] if self.reach else None)
        else:
            run_tiles(self._whole, points, out)
        return out

    @cached_property
    def _whole(self) -> Program | None:
        return alternating(self.layers, self.n_inputs) if COMPILING and _fits_a_tile(self.layers) else None

    def _prune(self, horizon: int) -> Pruned | None:
        if self._split is None:
            return None
        axes, depth = self._split
        rest = self.layers[depth:]
        head = unrolled(self.layers[:depth], self.n_inputs, linear=not rest)
        max_leaf = self.cost / LEAF_TERM_COST if _fits_a_tile(self.layers) else self.cost
        while (grown := grow(head, axes, *self._ranges(head), float(horizon), float(max_leaf))) is None:
            horizon //= 8
            if horizon < 8:
                return None
        tree, tail = Tree(*grown), NO_TAIL
        if rest:
            tail = alternating(rest, rest[0].n_inputs)
            tree = tree._replace(constants=float_pass(rest, np.zeros((1, tail.n_inputs))))
        return axes, tree, head._replace(terms=NO_TAIL.terms), tail

    @cached_property
    def _split(self) -> tuple[Axes, int] | None:
        """The cuts and the number of layers to prune, judged on a few boxes; None if pruning cannot pay."""
        if len(self.layers) < 2 or self.cost <= AXIS_COST * self.d:
            return None
        axes = cut_axes(self.layers)
        if axes.counts.max() == 1:
            return None
        program = unrolled(self.layers, self.n_inputs, linear=True)
        probes = np.random.default_rng(0).random((PROBES, self.d))
        costs = np.mean([self._costs(program, axes, point) for point in probes], axis=0)
        # A single last layer shrinks with its inputs, so it is never left as a tail.
        costs[-2] = np.inf
        too_wide = [i for i, layer in enumerate(self.layers) if not _fits_a_tile([layer])]
        costs[: max(too_wide, default=0)] = np.inf
        return (axes, int(costs.argmin()) + 1) if costs.min() + AXIS_COST * self.d < self.cost else None

    def _costs(self, program: Program, axes: Axes, point: Array) -> Array:
        """The cost in the smallest box round `point`, if 1, 2, ... or all layers are pruned."""
        low, high = self._ranges(program)
        for slot, (edges, x) in enumerate(zip(axes.edges, point, strict=True), start=FIRST_INPUT):
            above = np.searchsorted(edges, x, side="right")
            low[slot], high[slot] = edges[above - 1], np.nextafter(edges[above], 0)
        terms = np.empty_like(program.terms)
        size = prune(program, program.terms, low, high, np.zeros(program.n_slots, bool), terms)
        slots = first_slots(self.layers, self.n_inputs)
        ends = np.flatnonzero(terms["target"][:size] != DISCARDED)
        heads = np.append(0, ends + 1)[np.searchsorted(terms["target"][ends], slots[1:])]
        awake = np.array([high[start:end].any() for start, end in pairwise(slots)])
        costs = awake * (LEAF_TERM_COST * (heads + np.diff(slots)) + self.cost - np.cumsum(self.sizes))
        costs[-1] = LEAF_TERM_COST * size
        return costs.astype(float)

    def _ranges(self, program: Program) -> tuple[Array, Array]:
        """The least and greatest value of each slot, filled in for the constant and the offsets."""
        low, high = np.zeros(program.n_slots), np.zeros(program.n_slots)
        low[ONE] = high[ONE] = 1
        if self.reach:
            offsets = slice(FIRST_INPUT + self.d, FIRST_INPUT + self.n_inputs)
            low[offsets], high[offsets] = self.reach
        return low, high


def _fits_a_tile(layers: Sequence[Layer]) -> bool:
    return all(max(layer.n_inputs, layer.n_outputs) <= MAX_TILE_WIDTH for layer in layers)
