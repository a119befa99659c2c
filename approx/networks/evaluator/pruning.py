"""Shrink a program to what varies on a box, and do so for every box of a partition of the cube."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from _qdepth_base.compiling import compiled
from approx.networks.evaluator.kinks import Axes
from approx.networks.evaluator.terms import DISCARDED, FIRST_INPUT, ONE, TERM, Program, Terms
from approx.networks.layer import Array

# The leaf where every output is 0, and the leaf whose points need the whole network.
SILENT, UNPRUNED = 0, 1
MAX_TABLE = 1 << 24
MAX_LEAF_TERMS = 1 << 22
MAX_LEAF_VALUES = 1 << 22
# A box is thin if fewer points than this are expected in it.
THIN = 1e-3


class Tree(NamedTuple):
    """A trie over the intervals of axis 0, then axis 1, and so on.

    table[row + interval] is the row for the next axis, or ~leaf. A leaf runs terms[starts[leaf]:
    starts[leaf + 1]]; where that is empty, its outputs are constants[leaf].
    """

    table: NDArray[np.int32]
    starts: NDArray[np.int64]
    constants: Array
    terms: Terms


@compiled(nogil=True)
def prune(
    program: Program, terms: Terms, low: Array, high: Array, read: NDArray[np.bool_], out: Terms
) -> int:
    """Write to `out` the `terms` that matter while the inputs lie between `low` and `high`; count them.

    Leaves each unit's range in `low` and `high`, and in `read` whether each input is still used. Rounding is
    monotone, so ranges summed in the order of the terms enclose the floating-point values exactly.
    """
    size = start = 0
    least = most = before = 0.0
    for term in terms:
        weight, source, target = term.weight, term.source, term.target
        a, b = weight * low[source], weight * high[source]
        if a != b:
            out[size] = term
            out[size].target = DISCARDED
            size += 1
        elif a != 0:
            follows_constant = size > start and out[size - 1].source == ONE
            if follows_constant and (size == start + 1 or _merges(before, most, out[size - 1].weight, a)):
                out[size - 1].weight += a
            else:
                out[size].weight, out[size].source, out[size].target = a, ONE, DISCARDED
                size, before = size + 1, least
        least, most = (least + a, most + b) if weight > 0 else (least + b, most + a)
        if target == DISCARDED:
            continue
        if target < program.first_linear:
            least, most = 0.0 if least < 0 else least, 0.0 if most < 0 else most
        low[target], high[target], read[target] = least, most, target >= program.first_output
        if least == most:
            size = start
            if read[target] and most != 0:
                out[size].weight, out[size].source = most, ONE
                size += 1
        if size > start:
            out[size - 1].target = target
        start, least, most = size, 0.0, 0.0
    read[: FIRST_INPUT + program.n_inputs] = False
    return _drop_unread(out[:size], read)


@compiled()
def _merges(least: float, most: float, first: float, second: float) -> bool:
    """Whether (s + first) + second equals s + (first + second) in floats, if least <= s, s + first <= most.

    Subtracting a whole number rounds nothing as long as the result is no larger in size.
    """
    whole = first == np.floor(first) and second == np.floor(second)
    return whole and 0 <= -first <= 2 * least and max(most - first, abs(second)) < 2.0**50


@compiled()
def _drop_unread(terms: Terms, read: NDArray[np.bool_]) -> int:
    """Move the terms of units that reach an output to the front, and count them."""
    first, needed = len(terms), False
    for position in range(len(terms) - 1, -1, -1):
        if terms[position].target != DISCARDED:
            needed = read[terms[position].target]
        if needed:
            read[terms[position].source] = True
            first -= 1
            terms[first] = terms[position]
    for position in range(first, len(terms)):
        terms[position - first] = terms[position]
    return len(terms) - first


@compiled(nogil=True)
def grow(
    program: Program, axes: Axes, low: Array, high: Array, horizon: float, max_leaf: float
) -> tuple[NDArray[np.generic], ...] | None:
    """Halve boxes, one axis after another, while one of `horizon` uniform points is likely to visit them.

    Boxes that keep over `max_leaf` terms stay UNPRUNED. Gives None if the tree takes too much time or memory.
    """
    n, d, n_outputs = len(program.terms), len(axes.counts), program.n_slots - program.first_output
    # Pages of these arrays that are never written take no memory.
    stack, kept = np.empty(4 * n, TERM), np.empty(MAX_LEAF_TERMS + 4 * n, TERM)
    table = np.empty(MAX_TABLE, np.int32)
    constants = np.zeros((2 + MAX_LEAF_VALUES // n_outputs, n_outputs if _is_final(program) else 0))
    starts = np.zeros(len(constants) + 1, np.int64)
    read = np.zeros(program.n_slots, np.bool_)
    for position in range(n):
        stack[position] = program.terms[position]
    n_leaves, n_entries = 2, axes.counts[0]
    # Faces and thin ramps are seldom met by chance but often on purpose, so they get a share of the memory.
    time_left, room_for_thin = n * max(horizon / 32, 128), len(kept) // 4

    # A box: its axis, its intervals there, its row, its parent's terms, and its share of the earlier axes.
    boxes = [(0, 0, axes.counts[0], 0, 0, n, 1.0)]
    while boxes:
        axis, first, last, row, begin, end, share = boxes.pop()
        slot = FIRST_INPUT + axis
        low[slot], high[slot] = axes.edges[axis, first], np.nextafter(axes.edges[axis, last], 0.0)
        low[slot + 1 : FIRST_INPUT + d], high[slot + 1 : FIRST_INPUT + d] = 0.0, 1.0
        size = prune(program, stack[begin:end], low, high, read, stack[end:])
        terms, time_left = stack[end : end + size], time_left - (end - begin)
        # Only a clearly shorter list replaces the parent's, which bounds the height of the stack.
        if 3 * size <= 2 * (end - begin):
            begin, end = end, end + size
        volume = share * (axes.edges[axis, last] - axes.edges[axis, first])
        visited, thin = volume * horizon >= 1, volume * horizon < THIN
        if visited and read[slot] and last - first > 1:
            middle = (first + last) // 2
            boxes.append((axis, middle, last, row, begin, end, share))
            boxes.append((axis, first, middle, row, begin, end, share))
        elif visited and read[slot + 1 : FIRST_INPUT + d].any():
            table[row + first : row + last] = n_entries
            boxes.append((axis + 1, 0, axes.counts[axis + 1], n_entries, begin, end, volume))
            n_entries += axes.counts[axis + 1]
        elif size == 0 or size > max_leaf or (thin and size > room_for_thin):
            table[row + first : row + last] = ~UNPRUNED if size else ~SILENT
        elif n_leaves == len(constants) or starts[n_leaves] + size > len(kept):
            return None
        else:
            table[row + first : row + last] = ~n_leaves
            stored = _keep(program, terms, kept[starts[n_leaves] :], constants[n_leaves])
            starts[n_leaves + 1] = starts[n_leaves] + stored
            n_leaves, room_for_thin = n_leaves + 1, room_for_thin - thin * stored
        if time_left < 0 or n_entries > MAX_TABLE:
            return None
    # The fields of a Tree. numba crashes if Ctrl-C arrives while it returns a named tuple.
    return (
        table[:n_entries].copy(),
        starts[: n_leaves + 1].copy(),
        constants[:n_leaves].copy(),
        kept[: starts[n_leaves]].copy(),
    )


@compiled()
def _is_final(program: Program) -> bool:
    return program.first_linear < program.n_slots


@compiled()
def _keep(program: Program, terms: Terms, kept: Terms, constants: Array) -> int:
    """Store a leaf, as constants if it only sets the network's outputs to those. Count the terms stored."""
    constant = _is_final(program)
    for position, term in enumerate(terms):
        kept[position] = term
        constant &= term.source == ONE and term.target >= program.first_output
    if constant:
        for term in terms:
            constants[term.target - program.first_output] = term.weight
    return 0 if constant else len(terms)
