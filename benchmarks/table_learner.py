"""The table learner against a pandas group-by that does the same, and its cost against m.

Both start from the same integer-coded arrays, a row an episode, and must return the same value.
"""

import time
import timeit
import tracemalloc
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from qdepth.data.trajectories import Trajectories
from qdepth.learn.recursion import fit_q

Episodes = tuple[NDArray, NDArray, NDArray]

CASES = [
    # episodes, stages, states, actions
    (10_000, 10, 100, 4),
    (100_000, 10, 100, 4),
    (1_000_000, 10, 100, 4),
    (2_000_000, 10, 100, 4),
    (1_000_000, 10, 10_000, 4),
    (100_000, 100, 16, 2),
    (5_000_000, 2, 1_000, 8),
]


def ours(states: NDArray, actions: NDArray, rewards: NDArray) -> float:
    return fit_q(Trajectories.from_arrays(states, actions, rewards), "table").value


def group_by(states: NDArray, actions: NDArray, rewards: NDArray) -> float:
    values = np.zeros(len(states))
    for t in reversed(range(states.shape[1])):
        stage = pd.DataFrame(
            {"state": states[:, t], "action": actions[:, t], "target": rewards[:, t] + values}
        )
        q = stage.groupby(["state", "action"], sort=False).target.mean()
        values = stage.state.map(q.groupby(level="state").max()).to_numpy()
    return float(values.mean())


def timed(learner: Callable[..., float], episodes: Episodes) -> tuple[float, float]:
    """The least CPU time of three runs, and the value."""
    times = timeit.repeat(lambda: learner(*episodes), timer=time.process_time, repeat=3, number=1)
    return min(times), learner(*episodes)


def peak_gigabytes(episodes: Episodes) -> float:
    """The learner's peak allocation, with its input."""
    tracemalloc.start()
    ours(*episodes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak + sum(array.nbytes for array in episodes)) / 1e9


def main() -> None:
    print("| episodes | stages | pairs | qdepth, s | ns a step | GB, with input | pandas, s | ratio |")
    print("|---:|---:|---:|---:|---:|---:|---:|---:|")
    for m, horizon, n_states, n_actions in CASES:
        rng, shape = np.random.default_rng(0), (m, horizon)
        episodes = rng.integers(n_states, size=shape), rng.integers(n_actions, size=shape), rng.random(shape)
        (seconds, value), (peer_seconds, peer_value) = timed(ours, episodes), timed(group_by, episodes)
        np.testing.assert_allclose(value, peer_value)
        print(
            f"| {m:,} | {horizon} | {n_states:,} × {n_actions} | {seconds:.3f} "
            f"| {1e9 * seconds / m / horizon:.1f} | {peak_gigabytes(episodes):.2f} | {peer_seconds:.3f} "
            f"| {peer_seconds / seconds:.1f}× |"
        )


if __name__ == "__main__":
    main()
