"""Fitted Q-evaluation of CartPole from 5,000 off-policy episodes, beside d3rlpy's DiscreteFQE.

d3rlpy pins an old gymnasium, so `make bench-fqe` gives it an environment of its own.

Times are CPU seconds on one thread, without imports or the making of the logs.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import verify
from qdepth.envs import cartpole
from qdepth.learn.mlp import MLP
from qdepth.learn.recursion import fit_q
from qdepth.learn.training import Training

EPISODES = 5000
LEAN = MLP((32, 32), Training(updates=4, rate=0.02))
# The quickest setting that we found for d3rlpy with a mean error within 0.3; 2,500 steps gave 0.42.
PEER = {"steps": 3750, "rate": 0.007, "interval": 7, "batch": 128, "hidden": [64, 64]}


def ours(model, policy, seed):
    logs = cartpole.logs(policy, EPISODES, seed=seed)
    start = time.process_time()
    value = fit_q(logs, model, policy=cartpole.choices(policy, logs), seed=seed).value
    return value, time.process_time() - start


def theirs(python, seed, settings):
    """The same episodes, laid end to end, with the step as a fifth feature."""
    stages = cartpole.logs(cartpole.soft_policy, EPISODES, seed=seed).stages
    order = np.argsort(np.concatenate([stage.episodes for stage in stages]), kind="stable")
    columns = {
        "states": [np.column_stack([s.states, np.full(len(s), t)]) for t, s in enumerate(stages)],
        "actions": [stage.actions for stage in stages],
        "ends": [stage.successors < 0 for stage in stages],
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "logs.npz")
        np.savez(path, **{name: np.concatenate(parts)[order] for name, parts in columns.items()})
        request = json.dumps({"path": str(path), "seed": seed, **settings})
        script = Path(__file__).with_name("_fqe_d3rlpy.py")
        printed = subprocess.check_output([python, script, request], text=True)
    result = json.loads(printed.splitlines()[-1])
    return result["value"], result["seconds"]


def row(method, policy, truth, results):
    values, seconds = np.transpose(results)
    errors = np.abs(values - truth)
    return [method, policy, len(errors), round(errors.mean(), 2), round(errors.max(), 2), seconds.mean()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--d3rlpy", metavar="PYTHON", help="an interpreter that has d3rlpy")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--d3rlpy-seeds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    truths = {name: cartpole.true_value(policy)[0] for name, policy in cartpole.POLICIES.items()}
    rows = []
    for method, model, name in [
        ("qdepth, defaults", MLP(), "soft"),
        ("qdepth, 32×32 units, 4 updates a stage", LEAN, "soft"),
        ("qdepth, defaults", MLP(), "hard"),
    ]:
        results = [ours(model, cartpole.POLICIES[name], seed) for seed in range(options.seeds)]
        rows.append(row(method, name, truths[name], results))
    columns = ["method", "policy", "seeds", "mean error", "worst error", "CPU s a fit"]
    if options.d3rlpy:
        results = [theirs(options.d3rlpy, seed, PEER) for seed in range(options.d3rlpy_seeds)]
        rows.append(peer := row("d3rlpy, tuned", "soft", truths["soft"], results))
        rows = [[*cells, round(peer[-1] / cells[-1], 1) if cells[1] == "soft" else None] for cells in rows]
        columns.append("times faster")
    print(verify.Table("fqe", columns, rows).markdown())


if __name__ == "__main__":
    main()
