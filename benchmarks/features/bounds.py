"""Formulas, the catalogue, fitted rates, tables and plots."""

from functools import partial
from itertools import pairwise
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


def tuning(n_symbols):
    """A chain of parameters, each of which trades off against the next. The first is constrained."""
    tuned = [f"x_{i}" for i in range(1, n_symbols + 1)]
    links = [f"{before}/{after}" for before, after in pairwise(tuned)]
    text = " + ".join([f"1/({tuned[0]} T)", *links, f"{tuned[-1]}/n"])
    assume = [f"{tuned[0]} <= 1/L", f"{tuned[-1]} >= 1"]
    options = " ".join(f"--assume '{constraint}'" for constraint in assume)
    command = f"bound '{text}' --balance {','.join(tuned)} {options}"
    return lambda: bounds.parse(text).balance(tuned, assume), command


def falling_terms(n_terms):
    """A bound of the shape of Bernstein's, with further terms of lower order."""
    return " + ".join(f"a_{i} (log(1/delta)/n)^({i}/2)" for i in range(1, n_terms + 1))


def inverting(n_terms):
    text = falling_terms(n_terms)
    return lambda: bounds.parse(text).complexity("n"), f"bound '{text}' --solve n"


def proving_a_size(n_terms):
    text = falling_terms(n_terms)
    return lambda: bounds.parse(text).sufficient("n"), f"bound '{text}' --solve n --explicit"


def solving_an_inequality(n_terms):
    terms = (f"a_{i} delta^(1/{i})/sqrt(n)" for i in range(1, n_terms + 1))
    text = f"delta^2 >= {' + '.join(terms)}"
    return lambda: bounds.critical(text, "delta"), f"bound '{text}' --critical delta"


def comparing(n_terms):
    first, second = falling_terms(n_terms), "b n^(-1/3)"
    return lambda: bounds.compare(first, second, "n"), f"bound '{first}' --against '{second}' --order n"


def loading(n_statements):
    statements = (
        f"[statement.lemma_{i}]\nleft = 'R_{{{i}}}'\nprinted = 'C sqrt({i} d log(n)/n) + {i}/n'\n"
        f"constants = ['C']\nconditions = ['n >= {i}']\n"
        for i in range(1, n_statements + 1)
    )
    Path("notes.toml").write_text("[source]\nshort = 'Notes'\n" + "".join(statements))
    values = {"C": 1, "d": 5, "n": 10**6}

    def work():
        bounds.load("notes.toml")
        return bounds.get("lemma_1").evaluate(**values)

    return work, f"bound lemma_1 --statements notes.toml --set {words(values)}"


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
    "tune so many symbols at once, under two constraints": (tuning, (2, 4, 12)),
    "sample complexity of so many terms": (inverting, (2, 3, 30)),
    "a proved sufficient size, for so many terms": (proving_a_size, (2, 3, 30)),
    "solve a critical inequality of so many terms": (solving_an_inequality, (1, 3, 30)),
    "compare a bound of so many terms with another": (comparing, (2, 3, 30)),
    "load a file of so many statements, and evaluate one": (loading, (3, 30, 300)),
    "evaluate Corollary 3 at so many points": (evaluating, (100, 10**6, 10**7)),
    "sample size over so many differing stages": (solving, (3, 100, 1000)),
    "Theorem 1 for a class, with so many stages": (optimising, (2, 10, 100)),
    "judge a rate from a CSV file of so many runs": (judging, (100, 10**5, 10**6)),
    "LaTeX rate table of so many rows": (tabulating, (4, 20, 200)),
    "plot a bound over so many differing stages": (plotting, (3, 30, 300)),
}
