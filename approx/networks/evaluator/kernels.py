"""The compiled loops: a whole program on tiles of points, and a tree of pruned programs point by point."""

import numpy as np
from numpy.typing import NDArray

from _qdepth_base.compiling import compiled
from approx.networks.evaluator.kinks import Axes
from approx.networks.evaluator.lanes import LANES, add_bias, add_product, store, zeros
from approx.networks.evaluator.pruning import SILENT, UNPRUNED, Tree
from approx.networks.evaluator.terms import DISCARDED, FIRST_INPUT, ONE, Program, Terms
from approx.networks.layer import Array, Indices

BLOCK = 512


@compiled(nogil=True)
def run_tiles(program: Program, points: Array, out: Array) -> None:
    """Fill `out`, shape (k, outputs), with the program's values at `points`."""
    tile = _new_tile(program)
    for start in range(0, len(points), LANES):
        count = min(LANES, len(points) - start)
        for i in range(points.shape[1]):
            for lane in range(count):
                tile[FIRST_INPUT + i, lane] = points[np.uint64(start + lane), i]
        _run_tile(program, tile)
        for i in range(out.shape[1]):
            for lane in range(count):
                out[np.uint64(start + lane), i] = tile[program.first_output + i, lane]


@compiled()
def _new_tile(program: Program) -> Array:
    """A tile whose rows start on cache lines."""
    memory = np.empty(program.n_slots * LANES + 8)
    skip = (64 - np.int64(memory.ctypes.data % 64)) // 8
    tile = memory[skip : skip + program.n_slots * LANES].reshape(program.n_slots, LANES)
    tile[: FIRST_INPUT + program.n_inputs] = 0.0  # Unused lanes must not hold slow, subnormal numbers.
    return tile


@compiled()
def _run_tile(program: Program, tile: Array) -> None:
    total = zeros()  # type: ignore[call-arg, var-annotated]
    for term in program.terms:
        if term.source == ONE:
            total = add_bias(total, term.weight)
        else:
            total = add_product(total, term.weight, tile, term.source)
        if term.target != DISCARDED:
            floor = 0.0 if term.target < program.first_linear else -np.inf
            store(total, floor, tile, term.target)
            total = zeros()


@compiled(nogil=True)
def run_tree(axes: Axes, tree: Tree, head: Program, tail: Program, points: Array, out: Array) -> Indices:
    """Fill `out` through each point's pruned head, then the shared tail if that has terms.

    Returns the rows that are left for the whole network.
    """
    left, n_left = np.empty(len(points), np.int64), 0
    leaves, busy = np.empty(BLOCK, np.int32), np.empty(BLOCK + 1, np.uint32)
    values, tile = np.empty(head.n_slots), _new_tile(tail)
    waiting, lane = np.empty(LANES, np.int64), 0
    terms, starts = tree.terms, tree.starts
    values[ONE] = 1.0
    for start in range(0, len(points), BLOCK):
        _find_leaves(axes, tree.table, points[start : start + BLOCK], leaves)
        n_busy = _fill_constants(tree, leaves, out[start : start + BLOCK], busy)
        values[DISCARDED] = _fetch(tree, leaves, busy[:n_busy])
        for position in busy[:n_busy]:
            row, leaf = start + position, ~leaves[position]
            if leaf == UNPRUNED:
                left[n_left] = row
                n_left += 1
                continue
            for i in range(points.shape[1]):
                values[FIRST_INPUT + i] = points[row, i]
            _run_leaf(head, terms, starts[leaf], starts[leaf + 1], values)
            if len(tail.terms) == 0:
                for i in range(out.shape[1]):
                    out[row, i] = values[head.first_output + i]
                continue
            for i in range(tail.n_inputs):
                tile[np.uint64(FIRST_INPUT + i), np.uint64(lane)] = values[np.uint64(head.first_output + i)]
            waiting[lane] = row
            lane += 1
            if lane == LANES:
                _finish(tail, tile, waiting, out)
                lane = 0
    if lane:
        _finish(tail, tile, waiting[:lane], out)
    return left[:n_left]


@compiled(inline="always")
def _run_leaf(head: Program, terms: Terms, start: int, end: int, values: Array) -> None:
    for slot in range(head.first_output, head.n_slots):
        values[np.uint64(slot)] = 0.0
    total = 0.0
    for entry in range(start, end):
        term = terms[np.uint64(entry)]
        total += term.weight * values[term.source]
        if term.target != DISCARDED:
            values[term.target] = 0.0 if (total < 0) & (term.target < head.first_linear) else total
            total = 0.0


@compiled()
def _find_leaves(axes: Axes, table: NDArray[np.int32], points: Array, nodes: NDArray[np.int32]) -> None:
    """Set nodes[j] to ~leaf for each point. One axis at a time, so that the look-ups overlap."""
    edges, buckets = axes.edges, axes.buckets
    n_buckets = float(buckets.shape[1] - 2)
    nodes[:] = 0
    for axis in range(len(edges)):
        for j in range(len(points)):
            x = points[j, axis]
            if not 0 <= x <= 1:
                nodes[j] = ~UNPRUNED
                continue
            bucket = np.uint32(x * n_buckets)
            first, last = np.int64(buckets[axis, bucket]), np.int64(buckets[axis, bucket + np.uint32(1)])
            while first < last:
                middle = (first + last + 1) >> 1
                first, last = (middle, last) if x >= edges[axis, middle] else (first, middle - 1)
            # All ones once a leaf is reached. A branch here could not be predicted.
            done = nodes[j] >> 31
            nodes[j] = (nodes[j] & done) | (table[np.uint64((nodes[j] + first) & ~done)] & ~done)


@compiled()
def _fill_constants(tree: Tree, leaves: NDArray[np.int32], out: Array, busy: NDArray[np.uint32]) -> int:
    """Give each point its leaf's constants. List in `busy` the points that need more, and count them."""
    starts, constants, count = tree.starts, tree.constants, 0
    for i in range(out.shape[1]):
        for j in range(len(out)):
            out[j, i] = constants[np.uint32(~leaves[j] if len(constants) > 1 else SILENT), i]
    for j in range(len(out)):
        leaf = np.uint32(~leaves[j])
        busy[np.uint64(count)] = j
        count += (starts[leaf] != starts[leaf + np.uint32(1)]) | (leaf == UNPRUNED)
    return count


@compiled()
def _fetch(tree: Tree, leaves: NDArray[np.int32], busy: NDArray[np.uint32]) -> int:
    """Touch each cache line of these points' terms now, while the waits can overlap. The sum is unused."""
    terms, starts, total = tree.terms, tree.starts, 0
    for position in busy:
        leaf = np.uint32(~leaves[position])
        for entry in range(starts[leaf], starts[leaf + np.uint32(1)], 4):
            total += terms[np.uint64(entry)].source
    return total


@compiled()
def _finish(tail: Program, tile: Array, rows: NDArray[np.int64], out: Array) -> None:
    _run_tile(tail, tile)
    for i in range(out.shape[1]):
        for lane in range(len(rows)):
            out[rows[lane], i] = tile[tail.first_output + i, lane]
