"""Questions about a bound, asked of `bounds` and of plain sympy. Each starts with sympy's cache empty."""

import resource
import signal
import subprocess
import sys
import time

import numpy as np
import sympy as sp
from sympy.core.cache import clear_cache
from sympy.parsing import sympy_parser

import bounds
import verify

PATIENCE = 10
TEXT = "n^(-2r/d) s^2 N^(-2d/p) + n N^d/m"
NAMES = {name: sp.Symbol(name, positive=True) for name in "nrdsNpm"}
n, m = NAMES["n"], NAMES["m"]
TRADE_OFF, LOGGED = bounds.parse(TEXT), bounds.parse("m^(-1/3) log(m)")
FLOATS = {"r": 1.37, "d": 3, "s": 12, "N": 7, "p": 2}
POINT = FLOATS | {"n": 50, "m": 1e6}
SIZES = np.geomspace(10, 1e12, 10**6)
SMOOTH = {"C": 1, "J": 1, "mu": 2, "T": 5, "N": 4, "d": 2, "s": 3, "r": 2}


class TooSlow(BaseException):
    pass


def give_up(*_):
    raise TooSlow


def by_symbol(values):
    return {sp.Symbol(name, positive=True): value for name, value in values.items()}


def sympy_balance(values):
    total = TRADE_OFF.expr.subs(by_symbol(values))
    (best,) = sp.solve(total.diff(n), n)
    return sp.simplify(total.subs(n, best))


def sympy_samples(epsilon):
    roots = sp.solve(LOGGED.expr - epsilon, m)
    return max(sp.ceiling(root) for root in roots)


QUESTIONS = {
    "read a formula": (
        lambda: bounds.parse(TEXT),
        lambda: sympy_parser.parse_expr(TEXT, dict(NAMES), transformations="all"),
    ),
    "one value": (lambda: TRADE_OFF.evaluate(**POINT), lambda: TRADE_OFF.expr.evalf(subs=by_symbol(POINT))),
    "a million values": (
        lambda: LOGGED.evaluate(m=SIZES),
        lambda: sp.lambdify(m, LOGGED.expr, "numpy")(SIZES),
    ),
    "the double sum at T = 300": (
        lambda: bounds.get("double_sum").evaluate(mu=2, T=300),
        lambda: bounds.get("double_sum").expr.subs(by_symbol({"mu": 2, "T": 300})).doit(),
    ),
    "balance, symbolic exponents": (lambda: TRADE_OFF.balance("n"), lambda: sympy_balance({})),
    "balance, r = 1.37": (lambda: TRADE_OFF.balance("n", **FLOATS), lambda: sympy_balance(FLOATS)),
    "samples, m^(-1/3) log m down to 0.01": (
        lambda: LOGGED.samples("m", epsilon=0.01),
        lambda: sympy_samples(sp.Rational(1, 100)),
    ),
    "the same, an answer near 1e300": (
        lambda: LOGGED.samples("m", epsilon=1e-98),
        lambda: sympy_samples(sp.Rational(1, 10**98)),
    ),
    "samples, Corollary 3": (
        lambda: bounds.get("corollary3").samples("m", epsilon=0.1, **SMOOTH),
        lambda: sp.solve(bounds.get("corollary3").expr.subs(by_symbol(SMOOTH)) - sp.Rational(1, 10), m),
    ),
    "which is smaller for large m": (
        lambda: bounds.compare("stone", "fqe", "m", K="m", alpha="2r"),
        lambda: sp.limit(bounds.get("fqe").subs(K="m", alpha="2r").expr / bounds.get("stone").expr, m, sp.oo),
    ),
}


def milliseconds(work):
    """The best of five runs, or why there was no answer."""
    best = np.inf
    for _ in range(5):
        clear_cache()
        signal.setitimer(signal.ITIMER_REAL, PATIENCE)
        start = time.process_time()
        try:
            work()
        except TooSlow:
            return f"over {PATIENCE} s"
        except Exception as error:
            return type(error).__name__
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        best = min(best, time.process_time() - start)
    return float(f"{1000 * best:.2g}")


def cold_start(script):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    return float(f"{1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before):.2g}")


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, give_up)
    rows = [[question, *map(milliseconds, pair)] for question, pair in QUESTIONS.items()]
    command = f"from qdepth.cli.main import main; main(['bound', {TEXT!r}, '--balance', 'n'])"
    rows.append(["a balance from a cold start; importing sympy", *map(cold_start, (command, "import sympy"))])
    rows = [
        [question, *(int(x) if isinstance(x, float) and x >= 10 else x for x in times)]
        for question, *times in rows
    ]
    print(verify.Table("formulas", ["question", "bounds, CPU ms", "sympy, CPU ms"], rows).markdown())
