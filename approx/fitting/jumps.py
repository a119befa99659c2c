"""Find a jump or a pole inside a cube, which refining the grid would chase at great cost."""

import numpy as np

from ..targets import Target

LINES = 16
POINTS = 1024
HALVINGS = 44
MARGIN = 1e-7


def refuse_jumps(target: Target, row: int, least: float) -> None:
    """Bisect the steepest step on lines across a cube. Refuse one above `least` that does not shrink."""
    d, lines = target.dimension, np.arange(LINES)
    ends = np.random.default_rng(0).uniform(MARGIN, 1 - MARGIN, (2, LINES, d))
    ends[:, lines, lines % d] = [[MARGIN], [1 - MARGIN]]
    start, stop = (target.cells[row] + ends) / target.n_cells
    x = np.linspace(start, stop, POINTS)
    values = target.on_cell(row, x.reshape(-1, d)).reshape(POINTS, LINES)
    k = np.argmax(np.abs(np.diff(values, axis=0)), axis=0)
    a, b, at_a, at_b = x[k, lines], x[k + 1, lines], values[k, lines], values[k + 1, lines]
    first = np.abs(at_b - at_a)
    for _ in range(HALVINGS):
        middle = (a + b) / 2
        there = target.on_cell(row, middle)
        left = np.abs(there - at_a) > np.abs(at_b - there)
        a, b = np.where(left[:, None], a, middle), np.where(left[:, None], middle, b)
        at_a, at_b = np.where(left, at_a, there), np.where(left, there, at_b)
    if (found := np.flatnonzero(np.abs(at_b - at_a) > np.maximum(least, first / 2))).size:
        raise ValueError(
            f"The piece on {target.cell_name(row)} has a jump or a pole near "
            f"x = ({', '.join(f'{c:.6g}' for c in a[found[0]])}). Pieces must be continuous: "
            "choose N so that jumps lie on faces of the grid."
        )
