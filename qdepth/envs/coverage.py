"""How well a behaviour policy covers a finite MDP: the constants that the bounds depend on."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from qdepth.envs.finite import TERMINAL, Array, FiniteMDP, PolicyTable, require_room


def mu(mdp: FiniteMDP, behaviour: PolicyTable = None) -> float:
    """μ of Lin et al., Assumption 1: one over the least action probability in a state that is visited.

    Args:
        mdp: The problem.
        behaviour: The policy that logs the data. By default it is uniform.

    Returns:
        μ, which is infinite if some action is never taken.

    Examples:
        >>> mdp = FiniteMDP.from_arrays([[[1], [1]]], [[0, 1]], horizon=3)
        >>> mu(mdp, [[0.75, 0.25]])
        4.0
    """
    visited = mdp.occupancy(behaviour).any(axis=2)
    least = mdp.chances(behaviour)[visited].min()
    return float(1 / least) if least > 0 else np.inf


def distortion(
    mdp: FiniteMDP,
    behaviour: PolicyTable = None,
    *,
    p: float = 2,
    form: Literal["corrected", "printed"] = "corrected",
) -> float:
    """J of Assumption 5, the largest over the stages, with states and actions as cells of equal volume.

    Corrected, it is the least J with ‖f‖_{L²(P_t)} ≤ J ‖f‖_p for all f, which is what the proofs
    use. The printed form has the two norms exchanged; see docs/errata.md.

    Args:
        mdp: The problem.
        behaviour: The policy that logs the data. By default it is uniform.
        p: The order of the norm.
        form: "corrected" or "printed".

    Returns:
        J, which may be infinite.

    Examples:
        >>> mdp = FiniteMDP.from_arrays([[[1], [1]]], [[0, 1]], horizon=3)
        >>> distortion(mdp), round(distortion(mdp, [[0.75, 0.25]]) ** 2, 6)
        (1.0, 1.5)
    """
    if form not in ("corrected", "printed"):
        raise ValueError(f"form is 'corrected' or 'printed'; got {form!r}.")
    if not 1 <= p < np.inf:
        raise ValueError(f"p must be finite and at least 1; got {p}.")
    if p < 2 if form == "corrected" else p > 2:
        return np.inf  # A tall, narrow spike inside one cell.
    density = mdp.occupancy(behaviour).reshape(mdp.horizon, -1) * mdp.n_states * mdp.n_actions
    if form == "printed":
        if not density.all():
            return np.inf
        density = 1 / density
    peak = density.max()
    if p == 2:
        return float(np.sqrt(peak))
    power = p / abs(p - 2)  # Hölder's inequality is sharp with this exponent.
    return float(np.sqrt(peak * np.mean((density / peak) ** power, axis=1).max() ** (1 / power)))


def concentrability(mdp: FiniteMDP, behaviour: PolicyTable = None) -> Array:
    """C_t: the most by which any policy can raise the chance of a state at stage t. Shape (T,).

    It is at most μ^(t-1), and infinite where some policy reaches a state that the logs never do.

    Args:
        mdp: The problem.
        behaviour: The policy that logs the data. By default it is uniform.

    Returns:
        The ratio at each stage.

    Examples:
        >>> from qdepth.envs.families import lock
        >>> concentrability(lock(3, 2, rng=0)).tolist()
        [1.0, 2.0, 4.0]
    """
    require_room(mdp.n_states**2 * mdp.n_actions, "The table of chances of reaching each state")
    logged, reachable = mdp.occupancy(behaviour).sum(axis=2), _best_chances(mdp)
    ratio = np.divide(reachable, logged, out=np.where(reachable > 0, np.inf, 0.0), where=logged > 0)
    return ratio.max(axis=1)


def _best_chances(mdp: FiniteMDP) -> Array:
    """The largest chance, over all policies, of being in each state at each stage. Shape (T, S)."""
    S, K = mdp.n_states, mdp.n_actions
    stationary = len(mdp.probabilities) == len(mdp.successors) == 1
    moves = [_moves(mdp, t) for t in range(1 if stationary else mdp.horizon - 1)]
    best, reach = [mdp.start], np.eye(S)
    for t in range(1, mdp.horizon):
        # reach[s, goal] is the best chance of going from s to goal in the steps taken so far.
        reach = reach if stationary else np.eye(S)
        for move in reversed(moves[:t]):
            reach = (move @ reach).reshape(S, K, S).max(axis=1)
        best.append(mdp.start @ reach)
    return np.array(best)


def _moves(mdp: FiniteMDP, stage: int) -> csr_array:
    """One stage's transition matrix, of shape (S K, S)."""
    P, following, _ = mdp.outcomes(stage)
    s, a, _ = live = np.nonzero((following != TERMINAL) & (P > 0))
    shape = (mdp.n_states * mdp.n_actions, mdp.n_states)
    return csr_array((P[live], (s * mdp.n_actions + a, following[live])), shape=shape)
