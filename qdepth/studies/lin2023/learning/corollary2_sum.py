"""Corollary 2: the closed form in eq. (29) beside the double sum of Theorem 4 that it stands for."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import bounds
import verify
from qdepth.studies._wording import maths, number
from qdepth.studies.lin2023.learning._errata import FORMS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Both sides pass through float64.
ROUNDING = 1e-12
SETTING = {"C": 1, "J": 1, "m": 10**6, "N": 6, "d": 2}
SUMMED = "We add up the double sum term by term, in whole numbers, and compare it with the closed form."


def trial(mu: int, T: int) -> dict[str, float]:
    """The sum term by term, in integers, and the same without its terms j = t."""
    stages = range(1, T + 1)
    return {
        "sum": float(sum((3 * mu) ** (j - t) for t in stages for j in stages if j >= t)),
        "one_short": float(sum((3 * mu) ** (j - t) for t in stages for j in stages if j > t)),
    }


def measure(run: verify.Run) -> verify.Measurements:
    return {"sums": run.sweep(trial, mu=[1, 2, 4], T=list(range(1, 9)))}


def _values(bound: bounds.Bound, rows: pd.DataFrame) -> list[float]:
    settings = rows[["T", "mu"]].to_dict("records")
    return [float(bound.evaluate(**bound.takes(SETTING | setting))) for setting in settings]


def _equal(rows: pd.DataFrame, found: str, wanted: str) -> verify.Verdict:
    same = np.isclose(rows[found], rows[wanted], rtol=ROUNDING, atol=0)
    shown = rows.iloc[-1] if same.all() else rows[~same].iloc[0]
    sides = f"${number(shown[found], 6)}$ against ${number(shown[wanted], 6)}$"
    example = rf"at $\mu = {shown['mu']:g}$ and $T = {shown['T']:g}$, {sides}"
    return verify.check(bool(same.all()), f"Equal in {same.sum()} of {len(rows)} cases; {example}.")


def summarise(measurements: verify.Measurements) -> verify.Findings:
    closed, whole = bounds.forms("horizon_sum"), bounds.forms("corollary2")
    columns: dict[str, bounds.Bound] = {
        "printed": closed["printed"],
        "corrected": closed["corrected"],
        "as_printed": whole["printed"],
        "corollary2": whole["corrected"],
        "theorem4": bounds.get("theorem4"),
    }
    rows = measurements["sums"]
    rows = rows.assign(**{name: _values(bound, rows) for name, bound in columns.items()})
    negative = int((rows["as_printed"] < 0).sum())
    claims = [
        *(
            verify.Claim(
                bound,
                "The closed form equals the double sum",
                _equal(rows, form, "sum"),
                case=SUMMED if bound.superseded else "",
            )
            for form, bound in closed.items()
        ),
        verify.Claim(
            whole["printed"],
            "The bound is at least 0, as every regret is",
            verify.check(not negative, f"It is negative in {negative} of {len(rows)} cases."),
            case=r"We evaluate the right side at several $\mu$ and $T$. At $T = 1$ its last factor is "
            r"$1/(1 - 3\mu) - 3\mu$, which is negative for every $\mu \ge 1$.",
        ),
        verify.Claim(
            whole["corrected"],
            "The bound equals that of Theorem 4 when the stages are alike",
            _equal(rows, "corollary2", "theorem4"),
            supporting=True,
        ),
    ]
    summary = (
        "Corollary 2 is Theorem 4 with all stages alike, so its last factor must equal "
        "$\\sum_{t=1}^T \\sum_{j=t}^T (3\\mu)^{j-t}$. The corrected form squares the second denominator. "
        f"Without the square the factor was negative in {(rows['printed'] < 0).sum()} of {len(rows)} cases, "
        "so the square was surely meant. The rate in the sample size is not touched."
    )
    shown = rows.query("mu == 2")[["T", "sum", *FORMS]].astype({"sum": int})
    caption = "The double sum and the two closed forms at $\\mu = 2$."
    return verify.Findings(
        summary,
        claims,
        [verify.Control("The double sum without its terms $j = t$", _equal(rows, "corrected", "one_short"))],
        [verify.Figure("sum", caption, partial(_draw, shown), (4.6, 3.0))],
        [
            verify.Table.from_frame(
                "sum", shown.rename(columns={"T": maths("T"), "sum": "double sum"}), caption
            )
        ],
    )


def _draw(rows: pd.DataFrame, canvas: Figure) -> None:
    ax = canvas.subplots()
    ax.axhline(0, color="0.7", linewidth=0.6)
    ax.plot(rows["T"], rows["sum"], "o", color="black", zorder=3, label="double sum")
    ax.plot(rows["T"], rows["corrected"], label="corrected closed form")
    ax.plot(rows["T"], rows["printed"], "--", label="printed closed form")
    ax.set(yscale="symlog", xlabel="stages T", ylabel="factor", yticks=[-1e6, -1e4, -1e2, 0, 1e2, 1e4, 1e6])
    ax.legend()


STUDY = verify.Study(
    "corollary2_sum", "Corollary 2: the closed form beside its double sum", measure, summarise
)
