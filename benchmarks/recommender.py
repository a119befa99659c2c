"""Steps a second of the recommender: observing, choosing slates, stepping and replacing users who leave.

Times are CPU seconds on one thread, with 10 candidates, after compilation. RecSim runs beside them if it
can be imported, and its mean return must agree with ours. It needs no TensorFlow for that:

    pip install --no-deps --target peer recsim==0.2.4 gym==0.26.2 gym-notices gin-config absl-py six
    PYTHONPATH=peer python benchmarks/recommender.py
"""

import json
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import gymnasium
import pandas as pd

import verify
from qdepth.envs.recommender import Users, far_sighted, myopic, play, random_policy


def rate(work):
    """Call `work`, which returns the steps it made, for a second."""
    work()
    steps, start = 0, time.process_time()
    while (spent := time.process_time() - start) < 1:
        steps += sum(work() for _ in range(5))
    return round(steps / spent)


def streaming(policy, count):
    users = Users(count)

    def work():
        users.step(policy(users.observe()))
        users.renew()
        return count

    return work


def through_gymnasium():
    env = gymnasium.make("qdepth.envs.recommender:Recommender-v0")
    env.reset(seed=0)

    def work():
        if env.step(env.action_space.sample())[2]:
            env.reset()
        return 1

    return work


def recsim():
    """RecSim's steps a second, and a sentence on its returns beside ours."""
    script = Path(__file__).with_name("_recommender_recsim.py")
    result = json.loads(subprocess.check_output([sys.executable, script], text=True))
    theirs, ours = pd.Series(result["returns"]), play(random_policy(), Users(2000)).watch_time
    assert abs(theirs.mean() - ours.mean()) < 4 * (theirs.sem() ** 2 + ours.sem() ** 2) ** 0.5
    means = [f"{returns.mean():.1f} ± {returns.sem():.1f}" for returns in (theirs, ours)]
    return round(result["rate"]), f"Random slates return {means[0]} in RecSim, and {means[1]} here."


def main():
    random = random_policy()
    cases = [("stream", "random", count, streaming(random, count)) for count in (64, 1000, 100_000)]
    cases += [
        ("stream", "myopic", 1000, streaming(myopic, 1000)),
        ("stream", "far-sighted", 1000, streaming(far_sighted, 1000)),
        ("whole episodes", "random", 2000, lambda: int(play(random, Users(2000)).steps.sum())),
        ("Gymnasium", "random", 1, through_gymnasium()),
    ]
    rows = [[*case, rate(work)] for *case, work in cases]
    columns = ["loop", "policy", "users", "steps a second"]
    caption = "RecSim is not installed, so it was not run."
    if find_spec("recsim"):
        peer, caption = recsim()
        rows = [[*row, round(row[3] / peer)] for row in [["RecSim", "random", 1, peer], *rows]]
        columns.append("times RecSim")
    print(verify.Table("recommender", columns, rows, caption).markdown())


if __name__ == "__main__":
    main()
