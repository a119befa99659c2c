"""From a file of logs to a policy, or to a value with its interval."""

from functools import partial

import numpy as np
import pandas as pd

import qdepth

STAGES = ["state=age action=first", "state=age,first,responded action=second reward=score"]


def steps(n_rows):
    rng = np.random.default_rng(0)
    episode, step = np.divmod(np.arange(n_rows), 10)
    columns = {"state": rng.integers(5, size=n_rows), "action": rng.choice(["low", "high"], n_rows)}
    return pd.DataFrame(
        {"episode": episode, "step": step, **columns, "reward": rng.normal(size=n_rows).round(4)}
    )


def reading(n_rows, read=qdepth.read_table, **dialect):
    steps(n_rows).to_csv("logs.csv", index=False, **dialect)
    return partial(read, "logs.csv"), None


def workbook(n_rows):
    steps(n_rows).to_excel("logs.xlsx", index=False)
    return partial(qdepth.read_table, "logs.xlsx"), None


def incomplete(n_rows):
    rng = np.random.default_rng(1)
    table = steps(n_rows).assign(propensity=0.5)
    for name in ("state", "reward"):
        table[name] = table[name].mask(rng.random(n_rows) < 0.1)
    return partial(qdepth.read_logs, table), None


def many_columns(n_columns):
    table = steps(500)
    states = pd.DataFrame(np.random.default_rng(1).random((500, n_columns))).add_prefix("state")
    return partial(qdepth.read_logs, table.join(states)), None


def learning(n_rows):
    steps(n_rows).to_csv("logs.csv", index=False)
    return partial(qdepth.learn_policy, "logs.csv"), "learn logs.csv"


def evaluating(n_rows):
    steps(n_rows).to_csv("logs.csv", index=False)
    return partial(
        qdepth.evaluate_policy, "logs.csv", "action=high"
    ), "evaluate logs.csv --policy action=high"


def trial(n_patients):
    rng = np.random.default_rng(0)
    first, responded, coin = rng.integers(2, size=(3, n_patients))
    age = rng.uniform(20, 70, n_patients)
    columns = {"age": age, "first": first, "responded": responded, "second": 2 * responded + coin}
    pd.DataFrame(columns | {"score": rng.normal(first * age / 50 + coin)}).to_csv("trial.csv", index=False)
    command = "learn trial.csv --model polynomial" + "".join(f' --stage "{stage}"' for stage in STAGES)
    return partial(qdepth.learn_policy, "trial.csv", stages=STAGES, model="polynomial"), command


def recommending(n_rows):
    qdepth.learn_policy(steps(2000), splits=0).policy.save("policy.npz")
    steps(n_rows).to_csv("new.csv", index=False)
    return lambda: qdepth.load_policy("policy.npz").recommend(
        "new.csv"
    ), "recommend policy.npz new.csv --out a.csv"


ROWS = (1000, 100_000, 1_000_000)

FEATURES = {
    "read rows of CSV": (reading, ROWS),
    "the same by `pandas.read_csv`, which checks nothing": (partial(reading, read=pd.read_csv), ROWS),
    "read rows of CSV with decimal commas": (partial(reading, sep=";", decimal=","), ROWS),
    "read rows of a workbook": (workbook, (100, 3000, 30_000)),
    "read logs with gaps and propensities, from rows of a DataFrame": (incomplete, ROWS),
    "read 500 steps, from columns of a DataFrame": (many_columns, (20, 200, 2000)),
    "learn a table with its interval, from rows of CSV": (learning, ROWS),
    "evaluate a policy with its interval, from rows of CSV": (evaluating, ROWS),
    "learn a polynomial with its interval, from patients": (trial, (100, 1000, 10_000)),
    "recommend actions for rows of CSV": (recommending, (100, 10_000, 100_000)),
}
