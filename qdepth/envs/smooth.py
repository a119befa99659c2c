"""Family B: MDPs on the cube [0, 1]^d whose Q* has a chosen smoothness.

Q* is chosen first, and the mean rewards follow from eq. (7). Integrals are by quadrature.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _qdepth_base.checks import whole_number
from qdepth.data.trajectories import Trajectories
from qdepth.envs.families import WORST_SCORE, one_stage, with_sign_rewards
from qdepth.envs.finite import Array, FiniteMDP, Values, require_room, squared_errors, start_law, table_of
from qdepth.envs.sampling import Seed
from qdepth.envs.waves import require_family

LEFT = np.array([0.3, 0.7])
"""For each action, the chance that the next state lies in the left half, where s₁ < 1/2."""

OCTAVES = 12


@dataclass(frozen=True, eq=False)
class SmoothMDP:
    """Two actions, rewards of ±1, and Q*_t(s, a) = bonus · 1{s₁ < 1/2} ± gap(s) / 2 at every stage.

    The first state is uniform. The next is uniform on the left half or on the right, with chances
    that depend on the action. Uniform behaviour keeps it uniform, so μ = 2 and J = 1. Tables have
    the shape (T, nodes, 2), and are used as those of a `FiniteMDP` are.

    Attributes:
        gap: From points (n, d) to the lead of action 0 over action 1, at most 1 in size.
        nodes: Quadrature points of equal weight, half of them in each half. Shape (n, d).
        horizon: T.
        bonus: What makes one half worth steering for.

    Examples:
        >>> slope = SmoothMDP(lambda points: points[:, 0], midpoints(4, 1), horizon=1)
        >>> round(slope.regret(None), 6)  # Half the mean gap.
        0.25
    """

    gap: Callable[[Array], Array]
    nodes: Array
    horizon: int = 2
    bonus: float = 0.1

    def __post_init__(self) -> None:
        whole_number(self.horizon, "horizon")
        require_room(2 * self.horizon * len(self.nodes), "Q*")
        if not (largest := np.abs(self._node_rewards).max()) <= 1:
            raise ValueError(f"Rewards of ±1 cannot have a mean of size {largest:.3g}. Choose a smaller gap.")

    def q_at(self, points: Array) -> Array:
        """Q* at points (n, d), the same at every stage. Shape (n, 2)."""
        return self.bonus * (points[:, :1] < 0.5) + np.outer(self.gap(points), [0.5, -0.5])

    @cached_property
    def q_star(self) -> Array:
        """Q* at the nodes, shape (T, nodes, 2)."""
        return np.broadcast_to(self.q_at(self.nodes), (self.horizon, len(self.nodes), 2))

    def tabulate(self, q: Values) -> Array:
        """The values of `q` at the nodes."""
        return table_of(q, self.horizon, self.nodes)

    def q_error(self, q: ArrayLike) -> Array:
        """The L²(P_t) distance of a table from Q* at each stage."""
        return np.sqrt(np.mean(squared_errors(q, self.q_star), axis=(1, 2)))

    def regret(self, policy: ArrayLike | None) -> float:
        """By eq. (6), for actions at the nodes, shape (T, nodes), or None for the uniform policy."""
        loss = self.q_star[0].max(axis=1, keepdims=True) - self.q_star[0]
        if policy is None:
            return self.horizon * float(loss.mean())
        if not np.isin(policy, (0, 1)).all():
            raise ValueError("The policy takes an action that is neither 0 nor 1.")
        total, left = 0.0, 0.5
        for actions in np.broadcast_to(policy, self.q_star.shape[:2]):
            density = 2 * np.where(self.nodes[:, 0] < 0.5, left, 1 - left)
            total += np.mean(density * loss[np.arange(len(loss)), actions])
            left = np.mean(density * LEFT[actions])
        return float(total)

    def sample(self, m: int, rng: Seed) -> Trajectories:
        """`m` episodes of uniform behaviour. States have the shape (m, d)."""
        whole_number(m, "The number of episodes")
        shape = T, _, d = self.horizon, m, self.nodes.shape[1]
        require_room(T * m * d, "The states of the logs")
        rng = np.random.default_rng(rng)
        states, actions = rng.random(shape), rng.integers(2, size=(T, m))
        right = rng.random((T - 1, m)) >= LEFT[actions[:-1]]
        states[1:, :, 0] = (states[1:, :, 0] + right) / 2
        means = np.array([self.q_at(states[t])[np.arange(m), actions[t]] for t in range(T)])
        means[:-1] -= self._continuation[actions[:-1]]
        rewards = np.where(rng.uniform(-1, 1, (T, m)) < means, 1.0, -1.0)
        return Trajectories.from_arrays(states.swapaxes(0, 1), actions.T, rewards.T, labels=2)

    def coarsened(self, n: int) -> FiniteMDP:
        """The MDP that a learner sees who knows only which of n^d equal cubes a state is in.

        State i is the cube round `midpoints(n, d)[i]`. Its logs have the law of this MDP's.
        """
        d = self.nodes.shape[1]
        cells = cube_index(self.nodes, n)
        counts = np.bincount(cells, minlength=n**d)
        if n % 2 or np.ptp(counts):
            raise ValueError(f"The cubes must fill each half and hold equally many nodes; n = {n} does not.")
        means = (
            self._node_rewards[:, np.argsort(cells)].reshape(self.horizon, len(counts), -1, 2).mean(axis=2)
        )
        if self.horizon == 1:
            return one_stage(means[0])
        require_room(4 * self.horizon * len(counts) ** 2, "The transition table")
        arrivals = np.repeat(np.stack([LEFT, 1 - LEFT], axis=1), len(counts) // 2, axis=1) * 2 / len(counts)
        return with_sign_rewards(arrivals[None, None], means, start_law(None, len(counts)))

    @cached_property
    def _continuation(self) -> Array:
        """E V*(next state), for each action."""
        values, left = self.q_star[0].max(axis=1), self.nodes[:, 0] < 0.5
        return LEFT * values[left].mean() + (1 - LEFT) * values[~left].mean()

    @property
    def _node_rewards(self) -> Array:
        return self.q_star - (np.arange(self.horizon) < self.horizon - 1)[:, None, None] * self._continuation


def midpoints(n: int, dimension: int) -> Array:
    """The centres of the n^d equal cubes of [0, 1]^d, with the last axis running fastest.

    Args:
        n: The number of cubes along each axis.
        dimension: d.

    Returns:
        Shape (n^d, d).

    Examples:
        >>> midpoints(2, 1).tolist()
        [[0.25], [0.75]]
    """
    require_room(n**dimension * dimension, "The grid")
    return (np.indices((n,) * dimension).reshape(dimension, -1).T + 0.5) / n


def cube_index(points: Array, n: int) -> NDArray[np.int64]:
    """For each point, the row of `midpoints(n, d)` whose cube holds it.

    Args:
        points: Shape (k, d).
        n: The number of cubes along each axis.

    Returns:
        Shape (k,).

    Examples:
        >>> cube_index(np.array([[0.1, 0.9], [0.9, 0.9]]), 2).tolist()
        [1, 3]
    """
    return np.minimum(points * n, n - 1).astype(np.int64) @ n ** np.arange(points.shape[1])[::-1]


def weierstrass(
    smoothness: float, dimension: int, *, horizon: int = 2, n_cells: int = 2, support: int | None = None
) -> SmoothMDP:
    """An MDP whose gap is c Σ_j 2^(-jr) cos(2π 2^j s + j), averaged over the coordinates.

    For r that is no whole number it is r-smooth and no more, at all scales down to 2^-12.

    Args:
        smoothness: r.
        dimension: d, at most 16.
        horizon: T.
        n_cells: The number of cubes along each axis, for `support`.
        support: If given, Q* is 0 outside that many of the cubes.

    Returns:
        The MDP.

    Examples:
        >>> round(weierstrass(smoothness=0.5, dimension=1).regret(None), 4)
        0.2353
    """
    from scipy.stats.qmc import Sobol

    require_family(dimension, smoothness)
    whole_number(n_cells, "n_cells")
    octaves = np.arange(OCTAVES)
    weights = (1 - 2**-smoothness) * 2.0 ** (-smoothness * octaves) * np.exp(1j * octaves)
    active = _spread(n_cells, dimension, support)

    def gap(points: Array) -> Array:
        wave, total = np.exp(2j * np.pi * points), np.zeros(points.shape)
        for weight in weights:
            total += (weight * wave).real
            wave *= wave
        return total.mean(axis=1) * active[cube_index(points, n_cells)]

    # Along each axis these are midpoints, enough of them to integrate the square of the top octave.
    nodes = Sobol(dimension, scramble=False).random_base2(OCTAVES + 1) + 2.0 ** -(OCTAVES + 2)
    return SmoothMDP(gap, nodes, horizon, bonus=0.1 if support is None else 0.0)


def bumps(
    smoothness: float, dimension: int, n: int, rng: Seed, *, horizon: int = 2, share: float = 1.0
) -> SmoothMDP:
    """An MDP whose gap is ± n^(-r) Π_i sin²(π n s_i), with a random sign in each of n^d cubes.

    Its r-smooth norm does not grow with n, for r ≤ 2.

    Args:
        smoothness: r.
        dimension: d, at most 16.
        n: The number of bumps along each axis.
        rng: A seed or a generator.
        horizon: T.
        share: Q* is 0 outside this share of the cubes.

    Returns:
        The MDP.

    Examples:
        >>> round(bumps(1, 1, n=4, rng=0, horizon=1).regret(None), 4)  # Half the mean gap of 1/8.
        0.0625
    """
    require_family(dimension, smoothness)
    whole_number(n, "n", least=2)
    if smoothness > 2:
        raise ValueError(f"Bumps of opposite signs meet with smoothness 2 at most; got {smoothness}.")
    # Four midpoints along each side integrate sin² and sin⁴ exactly.
    nodes = midpoints(4 * n, dimension)
    signs = np.random.default_rng(rng).choice([-1.0, 1.0], size=n**dimension)
    heights = n**-smoothness * signs * _spread(n, dimension, round(share * n**dimension))

    def gap(points: Array) -> Array:
        return heights[cube_index(points, n)] * np.prod(np.sin(np.pi * n * points) ** 2, axis=1)

    return SmoothMDP(gap, nodes, horizon, bonus=0.1 if share == 1 else 0.0)


def hardest_sample_size(smoothness: float, dimension: int, n: int) -> int:
    """The m at which the mean gap of a bump is `least_favourable_gap`: of order n^(2r + d).

    Args:
        smoothness: r.
        dimension: d.
        n: The number of bumps along each axis.

    Returns:
        The number of episodes.

    Examples:
        >>> hardest_sample_size(1, 1, n=4)
        579
    """
    mean_gap = n**-smoothness / 2**dimension
    return round(4 * n**dimension * (WORST_SCORE / mean_gap) ** 2)


def _spread(n: int, dimension: int, support: int | None) -> NDArray[np.bool_]:
    """Which of n^d cubes are in a support of this size, spaced evenly."""
    cubes = n**dimension
    require_room(cubes, "The grid")
    if support is None:
        return np.full(cubes, True)
    return np.arange(cubes) * whole_number(support, "support", 1, cubes) % cubes < support
