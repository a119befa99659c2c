"""The terms of a regression spline: pieces of single columns, and their products."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

ANY_ACTION = -1

KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
"""The quantiles of a column at which it may bend or jump."""

ONE = 0
"""The piece that is 1 everywhere. The straight line of column j is piece 1 + j."""


@dataclass(frozen=True, eq=False)
class Terms:
    """Functions of a state and an action. Each is a product of three pieces, for one action or for all.

    Attributes:
        pieces: Rows of (column, knot, scale, side, power). With z = (column - knot) / scale, a piece is
            z ** power if its side is 0. With a side of 1 or -1, it is 0 on the other side of the knot.
        products: Rows of (action, piece, piece, piece).
    """

    pieces: NDArray
    products: NDArray

    @classmethod
    def none(cls, points: NDArray) -> Self:
        """No term yet, but the straight piece of each column of `points`, shape (n, d)."""
        d, scales = points.shape[1], points.std(axis=0)
        scales[scales == 0] = 1
        lines = np.column_stack([np.arange(d), points.mean(axis=0), scales, np.zeros(d), np.ones(d)])
        return cls(np.vstack([[0, 0, 1, 0, 0], lines]), np.empty((0, 4), np.intp))

    def __len__(self) -> int:
        return len(self.products)

    def of(self, products: NDArray) -> Terms:
        """Other products of the same pieces."""
        return replace(self, products=products)

    def with_bends(
        self, points: NDArray, columns: NDArray, shapes: list[tuple[int, int, int]]
    ) -> tuple[Terms, NDArray]:
        """More pieces, and their numbers by column. A shape is (index into `KNOTS`, side, power)."""
        at, sides, powers = np.transpose(shapes)
        places = (np.array(KNOTS) * (len(points) - 1)).astype(int)
        bends = np.empty((len(columns), len(shapes), 5))
        bends[:] = self.pieces[1 + columns, None]
        bends[..., 1] = np.sort(points[:, columns], axis=0)[places[at]].T
        bends[..., 3], bends[..., 4] = sides, powers
        numbers = len(self.pieces) + np.arange(bends[..., 0].size).reshape(bends.shape[:2])
        return replace(self, pieces=np.vstack([self.pieces, bends.reshape(-1, 5)])), numbers

    def shapes(self, points: NDArray) -> NDArray:
        """Each term at each point, whatever its action: shape (terms, n)."""
        if not len(self):
            return np.empty((0, len(points)))
        used, places = np.unique(self.products[:, 1:], return_inverse=True)
        columns, knots, scales, sides, powers = self.pieces[used].T
        values = points.T[columns.astype(int)] - knots[:, None]
        values *= (np.where(sides < 0, -1, 1) / scales)[:, None]
        values[sides != 0] = np.maximum(values[sides != 0], 0)
        values[powers == 2] **= 2
        values[powers == 0] = values[powers == 0] > 0
        values[used == ONE] = 1
        places = places.reshape(-1, 3)
        shapes = values[places[:, 0]]
        for factor in (1, 2):
            further = self.products[:, 1 + factor] != ONE
            shapes[further] *= values[places[further, factor]]
        return shapes

    def at(self, points: NDArray, actions: NDArray) -> NDArray:
        """Each term at each point and its action."""
        shapes, own = self.shapes(points), self.products[:, 0] != ANY_ACTION
        shapes[own] *= self.products[own, :1] == actions
        return shapes

    def under(self, points: NDArray, chances: NDArray) -> NDArray:
        """Each term's mean at each point, if the action is drawn by `chances`, shape (n, n_actions)."""
        shapes, own = self.shapes(points), self.products[:, 0] != ANY_ACTION
        shapes[own] *= chances.T[self.products[own, 0]]
        return shapes

    @property
    def kind(self) -> int:
        """0 if every term is a straight line, 1 if the terms are additive, and 2 if some are products."""
        if (self.products[:, 2] != ONE).any():
            return 2
        return int((self.pieces[self.products[:, 1], 3:] != (0, 1)).any())


def crossed(pieces: NDArray, actions: NDArray | list[int] | None = None) -> NDArray:
    """Products, from single pieces (k,) or rows of up to three, for each of `actions` or else for all."""
    pieces = pieces[:, None] if pieces.ndim == 1 else pieces
    actions = [ANY_ACTION] if actions is None else actions
    products = np.full((len(actions), len(pieces), 4), ONE, np.intp)
    products[..., 0] = np.reshape(actions, (-1, 1))
    products[..., 1 : 1 + pieces.shape[1]] = pieces
    return products.reshape(-1, 4)
