"""How long a run will take, from a few timed rounds of each kind of arm on this machine."""

import time
from collections.abc import Sequence
from dataclasses import replace

import joblib

import verify
from qdepth.learn.dqn.learner import Learner
from qdepth.learn.dqn.loop import quick_arithmetic
from qdepth.learn.dqn.task import greedy
from qdepth.studies.lin2023.experiments._section6 import protocol
from qdepth.studies.lin2023.experiments._section6.arms import Arm

TIMED_UPDATES = 150
USUAL_TRIES = 3.5
"""The step sizes that an arm's pilots try, on average, before the best lies between two worse ones."""


def estimate(arms: Sequence[Arm], run: verify.Run) -> str:
    """A sentence that gives the wall time, counting no trial as stored."""
    seeds, tuned = protocol.SEEDS[run.scale], {arm.tuned_on for arm in arms}
    seconds = {arm: _seconds(arm, run, seeds) for arm in tuned}
    finals = [seconds[arm.tuned_on] for arm in set(arms)]
    pilot_seeds, _ = protocol.seeds_of(arms[0], run)
    pilots = sum(seconds.values()) * USUAL_TRIES * len(pilot_seeds) / seeds
    workers = joblib.effective_n_jobs(run.jobs)
    hours = (pilots / workers + max(sum(finals) / workers, *finals)) / 3600
    return (
        f"Training {len(finals) * seeds} networks and their pilots will take about {hours:.2g} hours with "
        f"--jobs {workers}, less what is already stored. It can be stopped and resumed."
    )


def _seconds(arm: Arm, run: verify.Run, seeds: int) -> float:
    task, settings = protocol.task_of(arm, run.scale), protocol.settings_of(arm, run.scale, rate=1e-3)
    # Halfway through training about half the actions come from the network, and few targets are cached.
    probe = replace(settings, warm_up=0, epsilon=(0.5, 0.5), copy_every=min(settings.copy_every, 16))
    with quick_arithmetic():
        learner = Learner(task, probe, range(seeds), run.device)
        learner.play()
        learner.learn()
        task.score(greedy(task, learner.networks[0]), 1, 0)
        played, updates, start = learner.played, learner.updates, time.perf_counter()
        while learner.updates < updates + TIMED_UPDATES:
            learner.play()
            learner.learn()
        training = (time.perf_counter() - start) * settings.transitions / (learner.played - played)
        start = time.perf_counter()
        task.score(greedy(task, learner.networks[0]), settings.games, 0)
    return training + (time.perf_counter() - start) * 2 * seeds * (settings.evaluations + 1)
