"""From a file of logs to a value with its interval, at two sizes. `pandas.read_csv` checks nothing."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import qdepth
import verify


def write_logs(folder, n):
    rng = np.random.default_rng(0)
    episode, step = np.divmod(np.arange(n), 10)
    columns = {"state": rng.integers(20, size=n), "action": rng.choice(["low", "high"], n)}
    table = pd.DataFrame({"episode": episode, "step": step, **columns, "reward": rng.normal(size=n).round(4)})
    table.to_csv(folder / "plain.csv", index=False)
    table.to_csv(folder / "commas.csv", index=False, sep=";", decimal=",")
    return folder / "plain.csv", folder / "commas.csv"


def seconds(work):
    work()
    start = time.process_time()
    work()
    return round(time.process_time() - start, 3)


def timings(n):
    with tempfile.TemporaryDirectory() as folder:
        plain, commas = write_logs(Path(folder), n)
        jobs = {
            "pandas.read_csv": partial(pd.read_csv, plain),
            "read_table": partial(qdepth.read_table, plain),
            "read_table, decimal commas": partial(qdepth.read_table, commas),
            "learn_policy from the file, with interval": partial(qdepth.learn_policy, plain),
            "evaluate_policy from the file, with interval": partial(
                qdepth.evaluate_policy, plain, "action=high"
            ),
        }
        return {name: seconds(work) for name, work in jobs.items()}


if __name__ == "__main__":
    table = pd.DataFrame({f"{n:,} rows, CPU s": timings(n) for n in (10**4, 10**6)}).rename_axis("job")
    print(verify.Table.from_frame("logs", table).markdown())
