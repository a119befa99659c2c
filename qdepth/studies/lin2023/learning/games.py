"""Table 1: Theorem 2's network, built on the exact Q* of each finite game, plays it optimally."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import approx
import verify
from qdepth.envs.finite import Array, greedy
from qdepth.studies._wording import maths

ROUNDING = 1e-9


def through_network(q: Array, coordinates: NDArray) -> tuple[Array, approx.ReluNetwork]:
    """One stage's values, shape (S, K), as Theorem 2's network returns them at the centres of their cubes."""
    states, actions = np.indices(q.shape).reshape(2, -1)
    cubes = np.column_stack([coordinates[states], actions])
    N, d = int(cubes.max()) + 1, cubes.shape[1]
    values = np.zeros((N,) * d)
    values[tuple(cubes.T)] = q.ravel()
    net = approx.two_layer(approx.PiecewiseConstant(values), ramp=1 / (2 * d * N))
    return net((cubes + 0.5) / N).reshape(q.shape), net


def trial(game: str) -> dict[str, float]:
    from qdepth.envs.games import GAMES

    played = GAMES[game]()
    mdp, coordinates = played.mdp, played.coordinates
    values, nets = zip(*(through_network(q, coordinates) for q in mdp.q_star), strict=True)
    # For contrast, a network that mistakes rewards for Q*, as if the first stage were the last.
    myopic, _ = through_network(mdp.backup(0, np.zeros(mdp.n_states)), coordinates)
    return {
        "states": mdp.n_states,
        "actions": mdp.n_actions,
        "T": mdp.horizon,
        "d": coordinates.shape[1] + 1,
        "nonzeros": max(net.nonzeros for net in nets),
        "optimal value": mdp.optimal_value,
        "largest error": np.abs(np.array(values) - mdp.q_star).max(),
        "regret": mdp.regret(greedy(values)),
        "regret from rewards": mdp.regret(greedy(myopic)),
    }


def measure(run: verify.Run) -> verify.Measurements:
    from qdepth.envs.games import GAMES

    return {"games": run.sweep(trial, game=list(GAMES))}


def summarise(measured: verify.Measurements) -> verify.Findings:
    frame = measured["games"]
    regret, myopic = frame["regret"], frame["regret from rewards"]
    summary = (
        f"Each of {len(frame)} finite games of Table 1 is laid out on a grid, with an axis for each part of "
        "the state and one for the action. At every stage Theorem 2's network is built on the exact $Q^*$, "
        f"and the action with its largest output is played. The largest regret is {regret.max():.2g}. A "
        f"network built on the rewards instead loses in {(myopic > ROUNDING).sum()} of the games.\n\n"
        "Nothing is learned here, and no statement is judged: any function on a finite grid is piecewise "
        "constant, so two hidden layers are bound to hold these $Q^*$. Of the other entries in the table, "
        "Driving Home has no decisions, Go has too many states, and the rest have continuous ones."
    )
    caption = "Theorem 2's network on the games of Sutton and Barto. Nonzeros are those of the largest stage."
    shown = frame.rename(columns={symbol: maths(symbol) for symbol in "Td"})
    return verify.Findings(summary, tables=[verify.Table.from_frame("games", shown, caption)])


STUDY = verify.Study("games", "Table 1: Theorem 2's network plays the finite games", measure, summarise)
