"""What a `holds` is worth: would the same measurements have refuted a stronger statement?"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from verify.judging.symbols import is_constant
from verify.judging.verdict import REPORT_BUDGET, Verdict

if TYPE_CHECKING:
    from bounds import Bound

AMOUNTS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4, 6, 10, 20, 50)
"""The sharpenings that are tried."""

TESTED_WITHIN = 2
"""A symbol is tested if a sharpening by at most this much is caught."""

CATCH_LEVEL = REPORT_BUDGET / 100
"""A false form counts as caught if it would be called violated even in a report of a hundred claims."""


@runtime_checkable
class ManySymbols(Protocol):
    """Evidence in which several symbols may vary together."""

    def moved_with(self, name: str) -> list[str]:
        """The other symbols from which this one cannot be told."""


@dataclass(frozen=True)
class Sharpening:
    """What the measurements say of the power of one symbol.

    Attributes:
        symbol: Its name.
        tested: Whether a power that is sharper by 2 or less was refuted.
        caught_at: The smallest sharpening that was refuted, or None. Above 2, the power is slack.
        slack: The bound over the measurement where they are closest. None if only a rate was judged.
        reason: The same, as a sentence.
        moved_with: The symbols that never varied apart from it. Only their combined power was then tested.

    Examples:
        >>> claim = bounds.parse("C/m")
        >>> runs = {"m": [10, 100, 1000], "error": [1, 0.1, 0.01]}
        >>> sharpen(claim, verify.judge(claim, runs, deterministic=True).verdict)["m"].reason
        'A power of m that is sharper by 0.02 is refuted.'
    """

    symbol: str
    tested: bool
    caught_at: float | None
    slack: float | None
    reason: str
    moved_with: tuple[str, ...] = ()


def sharpen(statement: Bound, verdict: Verdict, level: float = CATCH_LEVEL) -> dict[str, Sharpening]:
    """Sharpen the power of each symbol in turn, and judge the verdict's measurements again.

    To sharpen a symbol x by an amount a is to divide each term that has x by x^a, or by (1/x)^a where x lies
    below 1. A lower bound is multiplied instead. A symbol is tested if a sharpening by 2 or less is refuted.

    - `judge` tests every symbol that varies. Against a level, it leaves out those that stand in an exponent.
    - `RateCheck.against` tests the size.
    - `fit_rate(...).verdict(exponent)` tests the one symbol to which the statement gives that exponent.
    - `at_most` and `mean_at_most` see only numbers, so they give the slack alone.

    A verdict that is built anew keeps no evidence. To change its sentence, use `Verdict.reworded`.

    Args:
        statement: What the verdict is about.
        verdict: From `judge`, `RateCheck`, `RateFit.verdict`, `at_most` or `mean_at_most`.
        level: The p-value at which a false form counts as caught.

    Returns:
        The outcome for each symbol of the statement, set or not, but for its unknown constants.

    Examples:
        >>> import bounds, verify
        >>> claim = bounds.parse("C sqrt(d/m)")
        >>> runs = {"m": [16, 64, 256, 1024], "d": [4] * 4, "error": [1 / 2, 1 / 4, 1 / 8, 1 / 16]}
        >>> found = sharpen(claim, verify.judge(claim, runs, deterministic=True).verdict)
        >>> [(name, outcome.tested, outcome.caught_at) for name, outcome in found.items()]
        [('d', False, None), ('m', True, 0.02)]
    """
    evidence = verdict.evidence
    slack = None if evidence is None else evidence.slack
    sharpeners = {} if evidence is None or verdict == "violated" else evidence.sharpeners(statement)
    named = {*statement.free, *statement.given, *sharpeners}
    symbols = sorted(name for name in named if name in sharpeners or not is_constant(name, statement))

    outcomes = {}
    for name in symbols:
        caught_at = _least_caught(sharpeners[name], level) if name in sharpeners else None
        tested = caught_at is not None and caught_at <= TESTED_WITHIN
        if caught_at is not None:
            reason = f"A power of {name} that is sharper by {caught_at:g} is refuted."
            reason = reason if tested else f"The bound is slack in {name}. {reason}"
        elif name in sharpeners:
            reason = f"These measurements refute no sharper power of {name}."
        else:
            reason = _why_untested(name, verdict, slack)
        together: list[str] = []
        if tested and isinstance(evidence, ManySymbols):
            together = evidence.moved_with(name)
        if together:
            reason += f" It moved with {' and '.join(together)}, so only their combined power was tested."
        outcomes[name] = Sharpening(name, tested, caught_at, slack, reason, tuple(together))
    return outcomes


def _least_caught(judged: Callable[[float], Verdict], level: float) -> float | None:
    def is_caught(amount: float) -> bool:
        verdict = judged(amount)
        return verdict == "violated" and (verdict.p_value is None or verdict.p_value <= level)

    first = bisect_left(AMOUNTS, True, key=is_caught)
    return AMOUNTS[first] if first < len(AMOUNTS) else None


def _why_untested(name: str, verdict: Verdict, slack: float | None) -> str:
    if verdict == "violated":
        return "The statement is violated as it stands, so nothing was sharpened."
    if verdict.evidence is None:
        return "The verdict keeps no measurements that could be judged again."
    if slack is None:
        return f"The measurements do not follow the statement along {name}, so a constant absorbs its power."
    return f"The measurements vary no power of {name}; the slack tells how far the bound could shrink."
