"""The training loop: play, learn, score, and keep each seed's best network on its validation games."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from _qdepth_base.checks import whole_number
from _qdepth_base.files import StrPath
from qdepth.learn.dqn import checkpoint as files
from qdepth.learn.dqn.learner import Learner, layer_sizes
from qdepth.learn.dqn.networks import Evaluator
from qdepth.learn.dqn.settings import Settings
from qdepth.learn.dqn.task import ActionChooser, Floats, Task, greedy
from qdepth.learn.training import Diverged, require_device

SAVE_EVERY, SAVING_SHARE = 60.0, 0.05
"""Seconds between checkpoints, or more where that would spend over this share of the time on them."""

MOST_SEEDS = 1000

Score = TypeVar("Score", float, NDArray[np.float64])


@dataclass(frozen=True, repr=False)
class Learned:
    """What training gave.

    Attributes:
        task: The task that was learned.
        settings: How it was learned.
        seeds: The seeds, in the order of `weights`.
        curve: A row for each seed and evaluation: `transitions` and `updates` so far, and the greedy policy's
            `validation` and `test` scores. They are NaN from where a seed diverged.
        weights: For each seed, the network that scored best on its validation games.

    Examples:
        >>> from qdepth.agents import BeerTask
        >>> from qdepth.envs import beer
        >>> task = BeerTask(beer.case("basic", learner="retailer"), together=2)
        >>> learned = train(task, Settings(hidden=(4,), transitions=400, warm_up=200, games=2))
        >>> learned.policy(0)(np.zeros((3, 50), dtype=np.float32)).shape  # An action for each state.
        (3,)
    """

    task: Task
    settings: Settings
    seeds: tuple[int, ...]
    curve: pd.DataFrame
    weights: Floats

    def scores(self) -> pd.DataFrame:
        """A row for each seed: its best evaluation by validation, and the baselines on its test games.

        A seed that `diverged` has no scores.
        """
        rows = []
        for seed, own in self.curve.groupby("seed", sort=False):
            diverged = bool(own["validation"].isna().any())
            best = np.argmin(_loss(self.task, own["validation"].to_numpy()))
            chosen = {} if diverged else own.to_dict("records")[best]
            baselines = self.task.baselines(self.settings.games, games_of(seed)["test"])
            rows.append(
                dict.fromkeys(own, math.nan) | chosen | baselines | {"seed": seed, "diverged": diverged}
            )
        return pd.DataFrame(rows)

    def policy(self, seed: int) -> ActionChooser:
        """The greedy policy of that seed's best network, from the task's states to actions."""
        if seed not in self.seeds:
            raise ValueError(f"Seed {seed} was not trained; these were: {', '.join(map(str, self.seeds))}.")
        if self.curve.loc[self.curve["seed"] == seed, "validation"].isna().any():
            raise Diverged(f"Seed {seed} diverged, and has no policy. Lower the rate.")
        row = torch.from_numpy(self.weights[self.seeds.index(seed)])
        return greedy(self.task, Evaluator(row, layer_sizes(self.task, self.settings)))

    def __repr__(self) -> str:
        return f"Learned(hidden={self.settings.hidden}, seeds={self.seeds})"


def games_of(seed: int) -> dict[str, int]:
    """The seeds of a learner's validation and test games, which it never trains on."""
    states = np.random.SeedSequence([seed, 1]).generate_state(2, np.uint64)
    return dict(zip(("validation", "test"), states.tolist(), strict=True))


def train(
    task: Task,
    settings: Settings | None = None,
    *,
    seeds: int | Sequence[int] = 1,
    checkpoint: StrPath | None = None,
    device: str = "cpu",
) -> Learned:
    """Train a DQN for each seed, all in step. On a CPU a seed's result does not depend on the others.

    Training alternates two moves. It plays a round of games with the ε-greedy policy, and adds them to the
    replay. Then it makes the updates that are due, by Adam on the squared error between Q(s, a) and r + γ max
    Q_target(s', a').

    A seed whose weights or Adam moments overflow has diverged. It gets no score and no policy, and the other
    seeds go on.

    Args:
        task: A `BeerTask` or a `RecommenderTask`.
        settings: The network and its training. There may be 64 layers of 8,192 units, but a training that
            would need over 16 GB is refused.
        seeds: How many, counted from 0, or which.
        checkpoint: An .npz file, written every minute or so. The same call goes on from it, and on the same
            machine and versions ends as an unbroken run would. At the end it holds the result, which that
            call then returns at once. It is not locked: of two runs that share it, each returns its own
            result, and the file keeps the later one.
        device: "cpu", "cuda" or "cuda:N". The simulator and the replay stay on the CPU.

    Returns:
        The learning curves, and each seed's best network.

    Examples:
        >>> from qdepth.agents import BeerTask
        >>> from qdepth.envs import beer
        >>> task = BeerTask(beer.case("basic", learner="retailer"), together=2)
        >>> brief = Settings(hidden=(4,), transitions=400, warm_up=200, games=2)
        >>> train(task, brief, seeds=2).scores().seed.tolist()
        [0, 1]
    """
    require_device(device)
    settings, chosen = settings or Settings(), _seeds(seeds)
    run = {"task": task.describe(), "settings": asdict(settings), "seeds": chosen}
    saved = _resume(checkpoint, run)
    if "curve" not in saved or "learner" in saved:
        with quick_arithmetic():
            saved = _train(Learner(task, settings, chosen, device), run, saved, checkpoint)
    return Learned(task, settings, chosen, pd.DataFrame(saved["curve"]), saved["best"])


def _train(
    learner: Learner, run: dict[str, Any], saved: dict[str, Any], path: StrPath | None
) -> dict[str, Any]:
    task, settings = learner.task, learner.settings
    if saved:
        learner.restore(saved.pop("learner"))
    else:
        saved = {"run": run, "curve": [], "best": learner.weights.cpu().numpy().copy()}
        _evaluate(learner, saved)
    rounds = -(-settings.transitions // task.round_size)
    scored = set(np.ceil(np.arange(1, settings.evaluations + 1) * rounds / settings.evaluations).tolist())
    # The first save comes at once: it claims the file, or shows that it cannot be written.
    next_save = -math.inf
    for done in range(learner.played // task.round_size + 1, rounds + 1):
        learner.play()
        learner.learn()
        if done in scored:
            _evaluate(learner, saved)
        if path is not None and (start := time.monotonic()) >= next_save:
            files.save(path, {**saved, "learner": learner.state()})
            next_save = start + max(SAVE_EVERY, (time.monotonic() - start) / SAVING_SHARE)
    if path is not None:
        files.save(path, saved)
    return saved


def _evaluate(learner: Learner, saved: dict[str, Any]) -> None:
    """Add a row for each seed to the curve, and keep the weights that are its best so far."""
    task, weights = learner.task, learner.weights.cpu().numpy()
    for i, seed in enumerate(saved["run"]["seeds"]):
        policy, finite = greedy(task, learner.networks[i]), learner.is_finite(i)
        scores = {
            name: task.score(policy, learner.settings.games, games) if finite else math.nan
            for name, games in games_of(seed).items()
        }
        earlier = [_loss(task, row["validation"]) for row in saved["curve"] if row["seed"] == seed]
        if _loss(task, scores["validation"]) < min(earlier, default=math.inf):
            saved["best"][i] = weights[i]
        saved["curve"].append(
            {"seed": seed, "transitions": learner.played, "updates": learner.updates, **scores}
        )


def _loss(task: Task, score: Score) -> Score:
    return score if task.is_cost else -score


def _seeds(seeds: int | Sequence[int]) -> tuple[int, ...]:
    listed = np.ndim(seeds) > 0
    count = whole_number(np.shape(seeds)[0] if listed else seeds, "The number of seeds", 1, MOST_SEEDS)
    given = cast(Sequence[int], seeds) if listed else range(count)
    chosen = [whole_number(seed, "A seed", 0, 2**63 - 1) for seed in given]
    if len(set(chosen)) < count:
        raise ValueError(f"The seeds must differ; got {chosen}.")
    return tuple(chosen)


def _resume(path: StrPath | None, run: dict[str, Any]) -> dict[str, Any]:
    """The checkpoint's contents, or nothing if there is none yet."""
    if path is None or not Path(path).exists():
        return {}
    saved = files.load(path)
    asked = json.loads(json.dumps(run, default=np.generic.item))
    old, new = ({**r["task"], **r["settings"], "seeds": r["seeds"]} for r in (saved["run"], asked))
    if differing := [name for name in new if old.get(name) != new[name]]:
        raise ValueError(
            f"{path} is of a training that differs in {', '.join(differing)}. Name another checkpoint."
        )
    return saved


@contextmanager
def quick_arithmetic() -> Iterator[None]:
    """One thread, as the products are small, and no subnormal numbers, which dead units' moments become.

    Overflow is silent here, and is reported as divergence.
    """
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_flush_denormal(False)
