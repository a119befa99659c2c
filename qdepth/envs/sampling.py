"""Logs drawn from a finite MDP, by eq. (1) of Lin et al."""

import numpy as np
from numpy.typing import NDArray

from _qdepth_base.checks import whole_number
from qdepth.data.trajectories import ENDED, Stage, Trajectories
from qdepth.envs.finite import TERMINAL, Array, FiniteMDP, PolicyTable, require_room

Seed = np.random.Generator | int

MAX_TALLY = 2**53
"""Above this, counts are no longer exact as weights."""


def sample(mdp: FiniteMDP, m: int, rng: Seed, behaviour: PolicyTable = None) -> Trajectories:
    """Draw independent episodes.

    Args:
        mdp: The problem.
        m: The number of episodes.
        rng: A seed or a generator.
        behaviour: The policy that acts. By default it is uniform.

    Returns:
        Logs with whole-number states. Stages that no episode reaches are left out.

    Examples:
        >>> mdp = FiniteMDP.from_arrays([[[1], [1]]], [[0, 1]], horizon=3)
        >>> sample(mdp, 10, rng=0).n_transitions
        30
    """
    whole_number(m, "The number of episodes")
    require_room(m * mdp.horizon, "Each column of the logs")
    rng, chances = np.random.default_rng(rng), mdp.chances(behaviour)
    labels, episodes, stages = tuple(range(mdp.n_actions)), np.arange(m), []
    states = _draw(mdp.start[None], np.zeros(m, dtype=np.int64), rng)
    for t in range(mdp.horizon):
        P, following, R = mdp.outcomes(t)
        drawn = _draw((chances[t][..., None] * P).reshape(mdp.n_states, -1), states, rng)
        outcome = states * P[0].size + drawn
        arrivals = following.ravel()[outcome]
        going = (arrivals != TERMINAL) & (t + 1 < mdp.horizon)
        successors = np.where(going, np.cumsum(going) - 1, ENDED)
        stages.append(Stage(states, drawn // P.shape[2], R.ravel()[outcome], successors, labels, episodes))
        states, episodes = arrivals[going], episodes[going]
        if not len(states):
            break
    return Trajectories(stages)


def tally(mdp: FiniteMDP, m: int, rng: Seed, behaviour: PolicyTable = None) -> Trajectories:
    """The distinct transitions of `m` episodes, weighted by their counts, at a cost that is free of `m`.

    The counts have exactly the law of those of `sample`, and a Markov least-squares fit on shared
    samples depends on nothing else. Which transition belongs to which episode is lost: all rows
    count as one episode, so a tally cannot be split, resampled or read as histories.

    Args:
        mdp: The problem.
        m: The number of episodes, at most 2^53.
        rng: A seed or a generator.
        behaviour: The policy that acts. By default it is uniform.

    Returns:
        Logs with one weighted row for each transition that happened.

    Examples:
        >>> mdp = FiniteMDP.from_arrays([[[1], [1]]], [[0, 1]], horizon=3)
        >>> float(tally(mdp, 10**12, rng=0).stages[0].weights.sum())
        1000000000000.0
    """
    whole_number(m, "The number of episodes")
    if m > MAX_TALLY:
        raise ValueError(f"A tally holds at most {MAX_TALLY:.3g} episodes; got {m:.3g}.")
    rng, chances = np.random.default_rng(rng), mdp.chances(behaviour)
    visitors, rows = rng.multinomial(m, mdp.start / mdp.start.sum()), []
    for t in range(mdp.horizon):
        P, following, R = mdp.outcomes(t)
        joint = (chances[t][..., None] * P).reshape(mdp.n_states, -1)
        counts = rng.multinomial(visitors, joint / joint.sum(axis=1, keepdims=True)).reshape(P.shape)
        seen = np.nonzero(counts * (P > 0))  # Rounding can leave the last outcome a stray count.
        rows.append((seen[0], seen[1], R[seen], following[seen], counts[seen].astype(float)))
        visitors = np.bincount(following[seen] - TERMINAL, counts[seen], mdp.n_states + 1)[1:].astype(
            np.int64
        )
        if not visitors.any():
            break
    labels, stages = tuple(range(mdp.n_actions)), []
    for t, (states, actions, rewards, arrivals, weights) in enumerate(rows):
        successors = np.full(len(states), ENDED)
        if t + 1 < len(rows):
            first_rows = np.searchsorted(rows[t + 1][0], np.arange(mdp.n_states))
            successors = np.append(first_rows, ENDED)[arrivals]
        stages.append(Stage(states, actions, rewards, successors, labels, np.zeros_like(states), weights))
    return Trajectories(stages)


def _draw(laws: Array, rows: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
    """For each of `rows`, an index drawn from that row of `laws`."""
    ladder = np.cumsum(laws, axis=1)
    ladder /= ladder[:, -1:]
    # Whole-number rungs put all rows on one ladder, with no rounding to spill a draw into the next row.
    height = 2 ** (62 - len(laws).bit_length())
    rungs = np.rint(ladder * height).astype(np.int64) + height * np.arange(len(laws))[:, None]
    tickets = rows * height + rng.integers(height, size=len(rows))
    return np.searchsorted(rungs.ravel(), tickets, side="right") - rows * laws.shape[1]
