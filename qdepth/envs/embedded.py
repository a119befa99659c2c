"""A finite MDP laid out in the cube [0, 1]^d, so that its Q* is piecewise constant (Assumption 6)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _qdepth_base.checks import whole_number
from qdepth.data.trajectories import Trajectories
from qdepth.envs.finite import Array, FiniteMDP, Values, require_room, squared_errors, table_of
from qdepth.envs.sampling import Seed, sample
from qdepth.envs.smooth import midpoints


@dataclass(frozen=True, eq=False)
class EmbeddedMDP:
    """The learner sees each state of `mdp` only as a uniform point in a box of its own.

    Tables have the shape (T, nodes, K), and are used as those of a `FiniteMDP` are. Errors are
    exact for functions that are constant on the boxes, and by quadrature for others.

    Attributes:
        mdp: It has N^d states, which fill the boxes with the last axis running fastest.
        edges: The rising faces of the boxes along each axis, shape (d, N + 1).
        resolution: Quadrature points along each side of a box.

    Examples:
        >>> from qdepth.envs.families import needle
        >>> boxes = EmbeddedMDP(needle(4, 1, gap=0.2, rng=0), equal_edges(2, dimension=2))
        >>> boxes.sample(10, rng=0).stages[0].states.shape, round(boxes.regret(None), 6)
        ((10, 2), 0.1)
    """

    mdp: FiniteMDP
    edges: Array
    resolution: int = 4

    def __post_init__(self) -> None:
        if np.ndim(self.edges) != 2 or not (np.diff(self.edges) > 0).all():
            raise ValueError("The edges need a row of rising numbers for each axis.")
        if (boxes := int(np.prod(self._grid))) != self.mdp.n_states:
            raise ValueError(f"The edges make {boxes} boxes, but the MDP has {self.mdp.n_states} states.")
        whole_number(self.resolution, "resolution")
        require_room(self.mdp.q_star.size * self._per_box, "A table")

    @cached_property
    def nodes(self) -> Array:
        """The quadrature points, box after box."""
        offsets = np.tile(midpoints(self.resolution, len(self.edges)), (self.mdp.n_states, 1))
        return self._place(np.arange(self.mdp.n_states).repeat(self._per_box), offsets)

    @property
    def q_star(self) -> Array:
        """Q* at the nodes, shape (T, nodes, K)."""
        return self.mdp.q_star.repeat(self._per_box, axis=1)

    def tabulate(self, q: Values) -> Array:
        """The values of `q` at the nodes."""
        return table_of(q, self.mdp.horizon, self.nodes)

    def q_error(self, q: ArrayLike) -> Array:
        """The L²(P_t) distance of a table from Q* at each stage, under uniform behaviour."""
        squares = self._box_means(squared_errors(q, self.q_star))
        visits = self.mdp.occupancy(None)
        return np.sqrt(np.sum(visits * squares, axis=(1, 2), where=visits > 0))

    def regret(self, policy: ArrayLike | None) -> float:
        """For actions at the nodes, shape (T, nodes), or None for the uniform policy."""
        if policy is None:
            return self.mdp.regret(None)
        return self.mdp.regret(
            self._box_means(np.asarray(policy)[..., None] == np.arange(self.mdp.n_actions))
        )

    def sample(self, m: int, rng: Seed) -> Trajectories:
        """`m` episodes of uniform behaviour. States have the shape (m, d)."""
        generator = np.random.default_rng(rng)
        return sample(self.mdp, m, generator).map_states(
            lambda states: self._place(states, generator.random((len(states), len(self.edges))))
        )

    @property
    def _grid(self) -> tuple[int, ...]:
        return tuple(len(faces) - 1 for faces in self.edges)

    @property
    def _per_box(self) -> int:
        return self.resolution ** len(self.edges)

    def _place(self, states: NDArray, offsets: Array) -> Array:
        axes = zip(self.edges, np.unravel_index(states, self._grid), offsets.T, strict=True)
        return np.column_stack([faces[i] + offset * np.diff(faces)[i] for faces, i, offset in axes])

    def _box_means(self, table: NDArray) -> Array:
        return table.reshape(self.mdp.horizon, self.mdp.n_states, self._per_box, -1).mean(axis=2)


def equal_edges(n_cells: int, dimension: int) -> Array:
    """The faces of the paper's N^d cubes."""
    return np.tile(np.linspace(0, 1, n_cells + 1), (dimension, 1))
