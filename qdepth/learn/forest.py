"""Averaged regression trees as plain arrays. skops will not load trees, whose indices it cannot check."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

AVERAGED_TREES = {
    "DecisionTreeRegressor",
    "ExtraTreeRegressor",
    "RandomForestRegressor",
    "ExtraTreesRegressor",
}


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, end to end.

    Attributes:
        roots: The first node of each tree.
        children: Shape (nodes, 2). A leaf has -1; otherwise they come after their parent.
        features: The column that a node tests, out of `n_features`.
        thresholds: Up to its threshold, a node sends a point to its first child.
    """

    roots: NDArray
    children: NDArray
    features: NDArray
    thresholds: NDArray
    values: NDArray
    n_features: NDArray

    def __post_init__(self) -> None:
        if {len(self.children), len(self.features), len(self.thresholds)} != {len(self.values)} or (
            self.roots.max() >= len(self.values) or self.features.max() >= self.n_features
        ):
            raise ValueError("The saved trees are damaged: they name nodes or columns that are not there.")
        inner = np.flatnonzero(self.children[:, 0] >= 0)
        if not ((self.children[inner] > inner[:, None]) & (self.children[inner] < len(self.values))).all():
            raise ValueError("The saved trees are damaged: a node's child is not a later node.")

    @classmethod
    def of(cls, regressor: Any) -> Self | None:
        """The trees of a fitted scikit-learn regressor, if it does nothing but average them."""
        kind = type(regressor)
        if kind.__name__ not in AVERAGED_TREES or not kind.__module__.startswith("sklearn."):
            return None
        trees = [estimator.tree_ for estimator in getattr(regressor, "estimators_", [regressor])]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum(sizes) - sizes
        children = np.vstack([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        children = np.where(children < 0, -1, children + np.repeat(roots, sizes)[:, None])
        features, thresholds, values = (
            np.concatenate([getattr(tree, name).ravel() for tree in trees])
            for name in ("feature", "threshold", "value")
        )
        return cls(roots, children, features, thresholds, values, np.array(regressor.n_features_in_))

    def predict(self, points: NDArray) -> NDArray:
        if points.shape[1] != self.n_features:
            raise ValueError(f"The trees' states have {self.n_features} columns; got {points.shape[1]}.")
        points, total = points.astype(np.float32), np.zeros(len(points))  # As scikit-learn rounds them.
        for root in self.roots:
            nodes, rows = np.full(len(points), root), np.arange(len(points))
            while (rows := rows[self.children[nodes[rows], 0] >= 0]).size:
                at = nodes[rows]
                nodes[rows] = self.children[
                    at, (points[rows, self.features[at]] > self.thresholds[at]).astype(int)
                ]
            total += self.values[nodes]
        return total / len(self.roots)
