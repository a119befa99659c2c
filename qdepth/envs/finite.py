"""Finite MDPs with a finite horizon, and their exact Q*, V*, policy values and regret.

Arrays are indexed (stage, state, action), and index 0 is the paper's stage 1. Nothing here is
shared with the learners that it judges.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _qdepth_base.checks import whole_number

Array = NDArray[np.float64]
PolicyTable = ArrayLike | None
"""Whole-number actions, (S,) or (T, S); float probabilities, (S, K) or (T, S, K); None for uniform."""

Outcomes = Sequence[Sequence[float]]
OutcomesByAction = Mapping[int, Outcomes] | Sequence[Outcomes]
OutcomeTable = Mapping[int, OutcomesByAction] | Sequence[OutcomesByAction]

TERMINAL = -1
"""The successor of an outcome that ends the episode."""

MAX_ENTRIES = 10**8
"""The most numbers that one table may hold."""


class Fitted(Protocol):
    """A Q-function of the first `horizon` stages, such as `fit_q` returns."""

    @property
    def horizon(self) -> int: ...

    def values(self, t: int, states: NDArray, /) -> NDArray: ...


Values = Fitted | Callable[[int, NDArray], ArrayLike]
"""A fitted Q-function, or a function from a stage's index and n states to values of shape (n, K)."""


@dataclass(frozen=True, eq=False)
class FiniteMDP:
    """S states and K actions over T stages. An action has one of B outcomes.

    `from_arrays` and `from_table` are the usual ways in. Every state has the same actions; let a forbidden
    action copy an allowed one. For a discount γ, give the rewards of stage t the factor γ^(t-1). A table of
    more than 10^8 numbers is refused.

    Results have the axes (stage, state, action), and index 0 is stage 1. A policy is whole-number actions of
    shape (S,) or (T, S), probabilities of shape (S, K) or (T, S, K), or None for the uniform policy.

    Attributes:
        probabilities: The chance of each outcome, shape (T, S, K, B). Here and in the next two arrays, an
            axis along which nothing varies may have length 1.
        successors: Its next state, or `TERMINAL`.
        rewards: Its reward.
        start: The law of the first state, shape (S,).
        horizon: T.

    Examples:
        >>> mdp = FiniteMDP.from_arrays([[[1], [1]]], [[0, 1]], horizon=3)  # Action 1 pays 1.
        >>> mdp.optimal_value, mdp.value(None), mdp.regret([0])
        (3.0, 1.5, 3.0)
    """

    probabilities: Array
    successors: NDArray[np.int64]
    rewards: Array
    start: Array
    horizon: int

    def __post_init__(self) -> None:
        whole_number(self.horizon, "horizon")
        if any(np.ndim(table) != 4 for table in (self.probabilities, self.successors, self.rewards)):
            raise ValueError(
                "Probabilities, successors and rewards need the axes (stage, state, action, outcome)."
            )
        if self._shape[0] not in (1, self.horizon):
            raise ValueError(f"The tables have {self._shape[0]} stages, but the horizon is {self.horizon}.")
        require_room(self.horizon * self.n_states * self.n_actions, "Q*")
        if np.shape(self.start) != (self.n_states,):
            raise ValueError(f"start needs a probability for each of {self.n_states} states.")
        _require_law(self.start, "start")
        _require_law(self.probabilities, "transition", ("stage", "state", "action"))
        if not np.isfinite(self.rewards).all():
            raise ValueError("A reward is missing or infinite.")
        if self.successors.min() < TERMINAL or self.successors.max() >= self.n_states:
            raise ValueError(f"A next state is not one of 0 to {self.n_states - 1}.")

    def __repr__(self) -> str:
        return f"FiniteMDP({self.n_states} states, {self.n_actions} actions, {self.horizon} stages)"

    @classmethod
    def from_arrays(
        cls, transitions: ArrayLike, rewards: ArrayLike, *, horizon: int, start: ArrayLike | None = None
    ) -> FiniteMDP:
        """An MDP from its transition probabilities and mean rewards.

        Args:
            transitions: Shape (S, K, S), or with a leading axis of stages.
            rewards: Shape (S, K), or with a leading axis of stages.
            horizon: T.
            start: A state or a law over the states. By default it is uniform.

        Returns:
            The MDP.
        """
        P, R = np.array(transitions, dtype=float), np.array(rewards, dtype=float)
        if P.ndim not in (3, 4) or P.shape[-3] != P.shape[-1]:
            raise ValueError(f"Transitions need the shape (states, actions, states); got {P.shape}.")
        if R.shape not in (P.shape[-3:-1], (horizon, *P.shape[-3:-1])):
            raise ValueError(f"Rewards need the shape {P.shape[-3:-1]}, (states, actions); got {R.shape}.")
        n_states = P.shape[-1]
        return cls(
            P.reshape(-1, *P.shape[-3:]),
            np.arange(n_states).reshape(1, 1, 1, -1),
            R.reshape(-1, *R.shape[-2:], 1),
            start_law(start, n_states),
            horizon,
        )

    @classmethod
    def from_table(cls, table: OutcomeTable, *, horizon: int, start: ArrayLike | None = None) -> FiniteMDP:
        """An MDP from a table in Gymnasium's layout.

        Args:
            table: `table[s][a]` lists (probability, next state, reward, terminated).
            horizon: T.
            start: A state or a law over the states. By default it is uniform.

        Returns:
            The MDP.
        """
        try:
            lists = [[table[s][a] for a in range(len(table[s]))] for s in range(len(table))]
        except KeyError as error:
            raise ValueError(f"Number states and actions from 0 with no gaps; {error} is missing.") from None
        if len({len(row) for row in lists}) != 1 or not lists[0]:
            raise ValueError("Every state needs the same actions. Let a forbidden one copy an allowed one.")
        shape = (len(lists), len(lists[0]), max(len(outcomes) for row in lists for outcomes in row))
        padded = np.zeros((*shape, 4))
        for s, a in np.ndindex(shape[:2]):
            if {len(outcome) for outcome in lists[s][a]} != {4}:
                raise ValueError(
                    f"State {s}, action {a} needs a list of (probability, next state, reward, terminated)."
                )
            padded[s, a, : len(lists[s][a])] = lists[s][a]
        probabilities, successors, rewards, ended = np.moveaxis(padded, -1, 0)[:, None]
        if not np.isin(successors[ended == 0], np.arange(shape[0])).all():
            raise ValueError(f"A next state is not one of 0 to {shape[0] - 1}.")
        successors = np.where(ended != 0, TERMINAL, successors).astype(np.int64)
        return cls(probabilities, successors, rewards, start_law(start, shape[0]), horizon)

    @cached_property
    def _shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.probabilities.shape, self.successors.shape, self.rewards.shape)

    @property
    def n_states(self) -> int:
        """S, the number of states."""
        return self._shape[1]

    @property
    def n_actions(self) -> int:
        """K, the number of actions in every state."""
        return self._shape[2]

    @property
    def reward_bound(self) -> float:
        """U of Lin et al., Assumption 2: the largest |reward| of an outcome that can happen."""
        return float(np.max(np.abs(self.rewards) * (self.probabilities > 0)))

    def outcomes(self, stage: int) -> tuple[Array, NDArray[np.int64], Array]:
        """One stage's probabilities, successors and rewards, each of shape (S, K, B)."""
        P, following, R = (
            np.broadcast_to(table[stage % len(table)], self._shape[1:])
            for table in (self.probabilities, self.successors, self.rewards)
        )
        return P, following, R

    def backup(self, stage: int, later: ArrayLike) -> Array:
        """The mean of the reward plus `later`, shape (S,), at the next state. Shape (S, K)."""
        P, following, R = self.outcomes(stage)
        # TERMINAL is -1, and so reads the 0 at the end.
        return np.einsum("sab,sab->sa", P, R + np.append(later, 0)[following])

    @cached_property
    def q_star(self) -> Array:
        """Q* by backward induction, eq. (7). Shape (T, S, K)."""
        return self._induct(lambda _, q: q.max(axis=1))

    @property
    def v_star(self) -> Array:
        """V*, eq. (5). Shape (T, S)."""
        return self.q_star.max(axis=2)

    @property
    def optimal_value(self) -> float:
        """The mean of V* over the first state."""
        return float(self.start @ self.v_star[0])

    def q_values(self, policy: PolicyTable) -> Array:
        """The Q-function of a policy. Shape (T, S, K)."""
        chances = self.chances(policy)
        return self._induct(lambda t, q: np.sum(chances[t] * q, axis=1))

    def value(self, policy: PolicyTable) -> float:
        """The mean total reward of a policy."""
        return float(self.start @ np.sum(self.chances(policy)[0] * self.q_values(policy)[0], axis=1))

    def regret(self, policy: PolicyTable) -> float:
        """`optimal_value - value(policy)`, as the sum of eq. (6), in which nothing large cancels."""
        return float(np.sum(self.occupancy(policy) * (self.v_star[..., None] - self.q_star)))

    def occupancy(self, policy: PolicyTable) -> Array:
        """P_t of eq. (8): the chance of each state and action at each stage. Shape (T, S, K).

        A stage sums to the chance that the episode has not ended.
        """
        visits = self.chances(policy).copy()
        visits[0] *= self.start[:, None]
        for t in range(1, self.horizon):
            P, following, _ = self.outcomes(t - 1)
            flow = (visits[t - 1][..., None] * P).ravel()
            visits[t] *= np.bincount(following.ravel() - TERMINAL, flow, self.n_states + 1)[1:, None]
        return visits

    def q_error(self, q: ArrayLike, behaviour: PolicyTable = None) -> Array:
        """The L²(P_t) distance of a table from Q* at each stage.

        Args:
            q: Shape (T, S, K), as `tabulate` gives it.
            behaviour: The policy whose occupancy is P_t.

        Returns:
            Shape (T,). It is NaN where `q` lacks a value that `behaviour` can reach; the model
            `Table(empty=0.0)` leaves none out.
        """
        visits = self.occupancy(behaviour)
        return np.sqrt(np.sum(visits * squared_errors(q, self.q_star), axis=(1, 2), where=visits > 0))

    def tabulate(self, q: Values) -> Array:
        """The values of a Q-function at all states.

        Args:
            q: A fitted Q-function, or a function `q(stage, states)`.

        Returns:
            Shape (T, S, K), with NaN where its logs had no data.
        """
        return table_of(q, self.horizon, np.arange(self.n_states))

    def chances(self, policy: PolicyTable) -> Array:
        """Any form of policy as probabilities of shape (T, S, K)."""
        shape = T, S, K = self.horizon, self.n_states, self.n_actions
        if policy is None:
            return np.broadcast_to(1 / K, shape)
        given = np.asarray(policy)
        if given.dtype.kind in "iub" and given.shape in ((S,), (T, S)):
            if given.min() < 0 or given.max() >= K:
                raise ValueError(f"The policy takes an action that is not one of 0 to {K - 1}.")
            return np.broadcast_to(given[..., None] == np.arange(K), shape).astype(float)
        if given.dtype.kind in "iubf" and given.shape in ((S, K), shape):
            _require_law(given, "action", ("stage", "state")[3 - given.ndim :])
            return np.broadcast_to(given.astype(float), shape)
        raise ValueError(
            f"A policy is whole-number actions of shape {(S,)} or {(T, S)}, or probabilities of shape "
            f"{(S, K)} or {shape}; got {given.dtype} of shape {given.shape}."
        )

    def _induct(self, state_value: Callable[[int, Array], Array]) -> Array:
        q = np.empty((self.horizon, self.n_states, self.n_actions))
        later = np.zeros(self.n_states)
        for t in reversed(range(self.horizon)):
            q[t] = self.backup(t, later)
            later = state_value(t, q[t])
        return q


def greedy(q: ArrayLike) -> NDArray[np.int64]:
    """The greedy policy, eq. (11) of Lin et al.

    Args:
        q: Values with the actions on the last axis. A NaN marks an action that is not to be taken.

    Returns:
        The best action. Ties go to the first.

    Examples:
        >>> greedy([[0.2, 0.7], [-1.0, np.nan]]).tolist()
        [1, 0]
    """
    values = np.asarray(q, dtype=float)
    return np.where(np.isnan(values), -np.inf, values).argmax(axis=-1)


def table_of(q: Values, horizon: int, states: NDArray) -> Array:
    """Shape (horizon, states, actions). A stage that no logged episode reached is NaN."""
    values, stages = (q, horizon) if callable(q) else (q.values, min(q.horizon, horizon))
    table = np.array([values(t, states) for t in range(stages)], dtype=float)
    return np.concatenate([table, np.full((horizon - stages, *table.shape[1:]), np.nan)])


def squared_errors(q: ArrayLike, q_star: Array) -> Array:
    """(q - Q*)², for a table of the same shape."""
    if np.shape(q) != q_star.shape:
        raise ValueError(f"Q-values need the shape {q_star.shape}; got {np.shape(q)}.")
    return (np.asarray(q) - q_star) ** 2


def start_law(start: ArrayLike | None, n_states: int) -> Array:
    """A first state, a law or None (uniform) as a law over the states."""
    if start is None:
        return np.full(n_states, 1 / n_states)
    if np.ndim(start):
        return np.array(start, dtype=float)
    if start not in range(n_states):
        raise ValueError(f"The first state must be one of 0 to {n_states - 1}; got {start!r}.")
    return (np.arange(n_states) == start).astype(float)


def require_room(entries: int, what: str) -> None:
    """Reject a table that is too large, before it is made."""
    if entries > MAX_ENTRIES:
        raise ValueError(
            f"{what} would hold {min(entries, 1e300):.3g} numbers; the limit is {MAX_ENTRIES:.0e}."
        )


def _require_law(chances: NDArray, what: str, axes: Sequence[str] = ()) -> None:
    totals = chances.sum(axis=-1, dtype=float)
    # Wide enough for probabilities that were stored in single precision.
    wrong = ~(np.abs(totals - 1) <= 1e-6) | (chances.min(axis=-1) < 0)
    if wrong.any():
        index = np.unravel_index(np.argmax(wrong), wrong.shape)
        where = "".join(f", {axis} index {i}" for axis, i in zip(axes, index, strict=True))
        raise ValueError(
            f"The {what} probabilities must be nonnegative and sum to 1; got a sum of "
            f"{totals[index]:.9g} and a least of {chances[index].min():g}{where}."
        )
