"""The doubly robust estimate, as patients, columns, actions and stages grow."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import qdepth


def write(patients=1000, stages=2, columns=10, actions=2):
    """A long table with a curved confounder."""
    rng, rows = np.random.default_rng(0), patients * stages
    x = rng.normal(size=(rows, columns)).round(3)
    action = (rng.random(rows) < expit(x[:, 0])) + 2 * rng.integers(actions // 2, size=rows)
    patient, visit = np.divmod(np.arange(rows), stages)
    outcome = (x[:, 0] ** 2 + x[:, 1] * (action == 1) + rng.normal(size=rows)).round(3)
    facts = pd.DataFrame({"patient": patient, "visit": visit, "action": action, "outcome": outcome})
    pd.concat([pd.DataFrame(x).add_prefix("x"), facts], axis=1).to_csv("logs.csv", index=False)


def learning(name, size, **fixed):
    write(**{name: size}, **fixed)
    return partial(qdepth.learn_policy, "logs.csv"), "learn logs.csv"


def comparing(name, size, **fixed):
    write(**{name: size}, **fixed)
    command = "evaluate logs.csv --policy action=1 --against action=0"
    return partial(qdepth.evaluate_policy, "logs.csv", "action=1", against="action=0"), command


FEATURES = {
    "compare two policies, by patients": (partial(comparing, "patients"), (1000, 10_000, 100_000)),
    "compare two policies, by columns": (partial(comparing, "columns"), (20, 200, 2000)),
    "compare two policies, by stages": (partial(comparing, "stages"), (2, 10, 100)),
    "learn by default, by patients": (partial(learning, "patients"), (1000, 10_000, 100_000)),
    "learn by default, by actions": (partial(learning, "actions", patients=5000, columns=3), (10, 100, 1000)),
}
