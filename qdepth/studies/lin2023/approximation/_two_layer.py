"""What the studies of Theorem 2 share: one measurement, and both forms of eq. (22) beside it."""

import pandas as pd

import approx
import bounds
import verify
from qdepth.studies.lin2023.learning._errata import FORMS

SYMBOLS = ["C0", "d", "s", "N", "tau", "p"]
NARROWER = r"The paper does not say that $\tau$ is this width, and narrower ramps meet its bound."
"""For the caption of a table in which the error is above the printed form."""


def measure_error(target: approx.PiecewiseConstant, tau: float, p: float, ramp: float | None = None) -> dict:
    """The symbols of (22) and the error of the network. Its ramps have width `ramp`, or else `tau`."""
    net = approx.two_layer(target, ramp=ramp or tau)
    error = verify.lp_error(net, target, p=p)
    symbols = {
        "C0": target.sup,
        "d": target.dimension,
        "s": target.sparsity,
        "N": target.n_cells,
        "tau": tau,
        "p": p,
    }
    found = {"error": error.value, "lower": error.lower, "upper": error.upper, "method": error.method}
    return symbols | found | {"nonzeros": net.nonzeros}


def narrow_ramp(target: approx.PiecewiseConstant, tau: float, p: float) -> float:
    """The width of ramp with which our network meets eq. (22) as printed. It is τ at p = 1."""
    d, N = target.dimension, target.n_cells
    # The error is the p-th root of the ramps' volume, so that volume is raised to the power p.
    return tau * (d * target.sparsity * tau * N ** (1 - d)) ** (p - 1)


def with_bounds(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, with a column for each form of (22)."""
    values = {symbol: rows[symbol].to_numpy() for symbol in SYMBOLS}
    return rows.assign(**{form: bounds.get("theorem2", form=form).evaluate(**values) for form in FORMS})


def judged(form: str, rows: pd.DataFrame) -> verify.Verdict:
    """The verdict on one form of (22) over all of `rows`."""
    return verify.judge(bounds.get("theorem2", form=form), rows, y=("lower", "upper")).verdict


def claims(
    rows: pd.DataFrame, narrowed: pd.DataFrame, where: str, supporting: bool = False
) -> list[verify.Claim]:
    """The theorem itself, our reading of it, and the form that holds under that reading.

    `rows` have ramps of width τ, and `narrowed` those of `narrow_ramp` for p > 1. The claims are only
    `supporting` if the rows have a single target, which can test no power.
    """
    witnesses = pd.concat([rows.query("p == 1"), narrowed])

    def claim(form: str, about: str, frame: pd.DataFrame, case: str = "") -> verify.Claim:
        bound = bounds.get("theorem2", form=form)
        return verify.Claim(bound, f"{where}, {about}", judged(form, frame), case=case, supporting=supporting)

    case = (
        r"Our network is exact but on ramps of width $\tau$ along the faces of the cells. Its $L^p$ error is "
        "therefore of the order of the $p$-th root of their volume."
    )
    reading = r"if $\tau$ is read as the width of our ramps, the bound covers $p > 1$"
    return [
        claim("printed", "our network with narrow enough ramps is within the bound", witnesses),
        claim("printed", reading, rows.query("p > 1"), case),
        claim("corrected", r"our network with ramps of width $\tau$ is within the bound", rows),
    ]
