"""Formulas, the catalogue, fitted rates, tables and plots."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bounds
import qdepth
import verify
from qdepth.data.rate_files import read_rate_table


def words(values):
    return " ".join(f"{name}={value}" for name, value in values.items())


def balancing(n_pairs):
    text = " + ".join(f"n^(-{i + 1}r/d) + n^(1/{i + 1})/m^{i + 1}" for i in range(n_pairs))
    return lambda: bounds.parse(text).balance("n"), f"bound '{text}' --balance n"


def evaluating(n_points):
    m = np.geomspace(1e4, 1e12, n_points)
    return partial(bounds.get("corollary3").evaluate, C=1, J=1, mu=2, T=4, N=2, d=3, r=2, s=2, m=m), None


def solving(n_stages):
    values = {"T": n_stages, "U": 1, "mu": 2, "k": "3t", "c": 1, "b": "1e-9"}
    work = partial(bounds.get("H_regret").samples, "m", epsilon=0.3, **values)
    return work, f"bound H_regret --set {words(values)} --solve m --epsilon 0.3"


def optimising(n_stages):
    entropy, values = "k log(9/eps)", {"T": n_stages, "k": "7t", "mu": 2, "m": 1e8, "C": 1, "Cprime": 1}
    work = partial(bounds.oracle, 0.01, entropy, **values)
    return work, f"bound theorem1 --entropy '{entropy}' --set a=0.01 {words(values)}"


def judging(n_rows):
    m = np.resize(2 ** np.arange(6, 16), n_rows)
    error = m**-0.4 * np.random.default_rng(0).lognormal(0, 0.2, n_rows)
    pd.DataFrame({"m": m, "seed": np.arange(n_rows) // 10, "error": error}).to_csv("runs.csv", index=False)

    def work():
        runs = verify.by_seed(qdepth.read_table("runs.csv"), "m", "error")
        return verify.RateCheck.against("m^(-2/5)", *runs).verdict

    return work, "rate runs.csv --expect 'm^(-2/5)'"


def tabulating(n_rows):
    Path("rates.toml").write_text(
        f"epsilon = 0.05\ngrid = {{d = {list(range(1, n_rows // 2 + 1))}, r = [2, 3]}}\n"
        "[[bound]]\nformula = 'n^(-2r/d) + n log(m)/m'\nbalance = 'n'\n"
    )
    return lambda: read_rate_table(Path("rates.toml")).save("python.tex"), "table rates.toml --out rates.tex"


def plotting(n_stages):
    values = {"C": 1, "J": 1, "mu": 1, "T": n_stages, "N": 2, "d": "2+1/t"}

    def work():
        verify.plot_bounds("theorem4", "m", 1e3, 1e9, **values).save("python.pdf")

    return work, f"bound theorem4 --set {words(values)} --plot m 1e3 1e9 --out bound.pdf"


FEATURES = {
    "balance so many falling and rising terms": (balancing, (1, 2, 6)),
    "evaluate Corollary 3 at so many points": (evaluating, (100, 10**6, 10**7)),
    "sample size over so many differing stages": (solving, (3, 100, 1000)),
    "Theorem 1 for a class, with so many stages": (optimising, (2, 10, 100)),
    "judge a rate from a CSV file of so many runs": (judging, (100, 10**5, 10**6)),
    "LaTeX rate table of so many rows": (tabulating, (4, 20, 200)),
    "plot a bound over so many differing stages": (plotting, (3, 30, 300)),
}
