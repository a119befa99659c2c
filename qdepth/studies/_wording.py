"""How the studies put maths and verdicts on a page."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import verify
from verify.output.terminal_maths import terminal_text
from verify.reporting.quotation import symbol_latex

if TYPE_CHECKING:
    from verify.judging.formulas.bound_check import BoundCheck
    from verify.judging.formulas.trends import Trend

PLUNGE = -2
"""A ratio to the bound that falls faster than this power, and still bends, is told in words."""


def maths(latex: str) -> verify.Formula:
    """A cell or a heading that is typeset."""
    return verify.Formula(latex, terminal_text(f"${latex}$"))


def number(value: float, digits: int = 4) -> str:
    """The LaTeX of a number, with a power of ten in place of 1e+06."""
    if 10**digits <= abs(value) < 10**4:
        return f"{value:.0f}"
    latex = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", f"{value:.{digits}g}")
    return latex.removeprefix(r"1 \times ")


def in_slopes(check: BoundCheck, quantity: str) -> verify.Verdict:
    """The verdict on whether one constant serves, told by the steepest line along each symbol.

    The settings that stay fixed on a line belong in the study's table. An undecided verdict keeps its own
    reason, which says what would settle it.
    """
    fitted = [trend for trend in check.trends if not trend.fit.problem]
    if check.verdict == "inconclusive" or not fitted:
        return check.verdict
    steepest: dict[str, Trend] = {}
    for trend in sorted(fitted, key=lambda trend: -trend.fit.slope):
        steepest.setdefault(trend.symbol, trend)
    # Where the ratio plunges, as below an exponential bound, a slope and its interval mean nothing.
    plunging = [trend for trend in steepest.values() if trend.fit.curved and trend.fit.interval[1] < PLUNGE]
    slopes = "; ".join(_slope(trend) for trend in steepest.values() if trend not in plunging)
    meaning = "No constant serves, since a slope is above 0"
    if check.verdict == "holds":
        meaning = "A slope of 0 means that the power is attained, and a lower one that there is room"
    sentences = []
    if slopes:
        sentences.append(f"Divided by the bound, the {quantity} has a log-log slope of up to {slopes}.")
        sentences.append(f"{meaning}.")
    sentences += [
        f"In ${_size(trend)}$ the bound outgrows the {quantity} ever faster, so their ratio has no one slope."
        for trend in plunging
    ]
    return check.verdict.reworded(" ".join(sentences))


def _slope(trend: Trend) -> str:
    low, high = trend.fit.interval
    return f"{trend.fit.slope:z.2f} [{low:z.2f}, {high:z.2f}] in ${_size(trend)}$"


def _size(trend: Trend) -> str:
    symbol = symbol_latex(trend.symbol)
    return symbol if trend.line.limit.towards == "infinity" else f"1/{symbol}"
