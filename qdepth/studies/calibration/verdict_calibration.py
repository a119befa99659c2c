"""How often `judge` is right, on synthetic errors whose law is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import bounds
import verify
from qdepth.studies.calibration._designs import Design, grid, per_cent, scattered, thinning

SIZES = (60 * 3.0 ** np.arange(6)).tolist()
SCATTER = (50, 50_000)


class Case(NamedTuple):
    """A design, a true claim with no room to spare, and a false one."""

    design: Design
    true: str
    false: str
    deterministic: bool = False


def _halving_steps(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame({"h": rng.uniform(0.05, 0.3) / 2.0 ** np.arange(6)})


# Log-normal noise of spread 0.1 has the mean exp(0.005). Exponential noise has the mean 1, and passes
# log(1/delta) with probability delta.
CASES = {
    "level": Case(
        Design("8 seeds at 6 sizes, shared noise", "3/sqrt(n)", grid(8, n=SIZES), "shared"),
        "3 exp(0.005)/sqrt(n)",
        "2.5/sqrt(n)",
    ),
    "level, scattered": Case(
        Design("60 scattered runs", "0.2 + 5/sqrt(n)", scattered(60, n=SCATTER)),
        "exp(0.005) (0.2 + 5/sqrt(n))",
        "0.2 + 5/n^0.6",
    ),
    "unequal runs": Case(
        Design("from 24 seeds down to 4, shared noise", "n^(-0.4)", thinning(24, 4, n=SIZES), "shared"),
        "C n^(-0.4)",
        "C n^(-0.5)",
    ),
    "scattered sizes": Case(
        Design("80 scattered runs, heavy tails", "log(n)/n", scattered(80, n=SCATTER), "heavy-tailed"),
        "C log(n)/n",
        "C log(n)/n^1.1",
    ),
    "floor": Case(
        Design("12 seeds at 6 sizes", "0.5 + 9 n^(-0.3)", grid(12, n=SIZES), spread=0.04),
        "0.5 + C n^(-0.3)",
        "0.5 + C n^(-0.4)",
    ),
    "clip": Case(
        Design("12 seeds at 6 sizes", "min(1, 30/n^0.7)", grid(12, n=SIZES), spread=0.04),
        "min(1, C/n^0.7)",
        "min(1, C/n^0.9)",
    ),
    "geometric decay": Case(
        Design("8 seeds at 10 steps", "4 * 0.8^k", grid(8, k=range(3, 33, 3))), "C 0.8^k", "C 0.78^k"
    ),
    "two variables": Case(
        Design("100 runs scattered in both", "sqrt(d/n)", scattered(100, n=SCATTER, d=(2, 500))),
        "C sqrt(d/n)",
        "C d^0.4/sqrt(n)",
    ),
    "a variable in the exponent": Case(
        Design("10 seeds at 6 sizes, d = 1, 3, 6", "d n^(-2/(2 + d))", grid(10, n=SIZES, d=[1, 3, 6])),
        "C n^(-2/(2 + d))",
        "C n^(-2/(2 + 0.7 d))",
    ),
    "local orders": Case(
        Design("6 halvings of a random step, no noise", "h^3 (1 - 2 h + 5 h^2)", _halving_steps, "none"),
        "C h^3",
        "C h^3.1",
        deterministic=True,
    ),
    "high probability": Case(
        Design("500 trials at 3 sizes", "1/n", grid(500, n=SIZES[:3]), "exponential"),
        "log(1/delta)/n",
        "0.8 log(1/delta)/n",
    ),
    "high probability, a constant": Case(
        Design("500 trials at 6 sizes", "1/n", grid(500, n=SIZES), "exponential"),
        "C log(1/delta)/n",
        "C log(1/delta)/n^1.15",
    ),
    "grid": Case(
        Design("10 seeds on a grid of 5 by 4", "sqrt(d/n)", grid(10, n=SIZES[:5], d=[2, 8, 32, 128])),
        "C sqrt(d/n)",
        "C d^0.4/sqrt(n)",
    ),
}


def trial(case: str, repeats: int, seed: int) -> dict[str, float]:
    """The shares of repeats in which the intervals and the verdicts come out each way."""
    design, *claims, deterministic = CASES[case]
    rng, draw = np.random.default_rng([seed, list(CASES).index(case)]), design.sampler()
    true, false = (claim.subs(**claim.takes({"delta": 0.05})) for claim in map(bounds.parse, claims))
    covered, words = [], []
    for _ in range(repeats):
        runs = draw(rng)
        checks = [verify.judge(claim, runs, deterministic=deterministic) for claim in (true, false)]
        covered += [trend.fit.interval[0] <= 0 <= trend.fit.interval[1] for trend in checks[0].trends]
        words.append([str(check.verdict) for check in checks])
    on_true, on_false = np.array(words).T
    return {
        "interval covers": float(np.mean(covered)) if covered else np.nan,
        "true claim violated": float(np.mean(on_true == "violated")),
        "true claim holds": float(np.mean(on_true == "holds")),
        "false claim caught": float(np.mean(on_false == "violated")),
    }


def measure(run: verify.Run) -> verify.Measurements:
    return {"shares": run.sweep(trial, case=list(CASES), seeds=1, repeats=run.pick(200, 2000))}


def summarise(measurements: verify.Measurements) -> verify.Findings:
    shares = measurements["shares"]
    about = {name: {"runs": c.design.about, "true": c.true, "false": c.false} for name, c in CASES.items()}
    return verify.Findings(
        "Each true claim has no room to spare, which is where a false violation is most likely. So where the "
        "level is judged, the right verdict on it is inconclusive.",
        tables=[per_cent(shares, about)],
    )


STUDY = verify.Study(
    "verdict_calibration", "How often the verdict on a whole formula is right", measure, summarise, long=True
)
