"""Verdicts, and the false-alarm budget that the verdicts of one report share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from bounds import Bound

Array = NDArray[np.float64]
Word = Literal["holds", "violated", "inconclusive"]
Sharpeners = Mapping[str, Callable[[float], "Verdict"]]
"""For each symbol that can be tested, the verdict once its power is sharpened by a given amount."""

REPORT_BUDGET = 0.01
"""The chance that a report calls any true statement violated."""

ONE_SEED = "One seed gives no estimate of the noise. Add seeds, or declare the errors deterministic."


class Evidence(Protocol):
    """The measurements behind a verdict, which can be judged again against a stronger statement."""

    @property
    def slack(self) -> float | None:
        """The bound over the measurement where they are closest, or None if only a rate was judged."""

    def sharpeners(self, statement: Bound) -> Sharpeners:
        """The ways to judge the measurements against a sharper form of this statement."""


class Verdict(str):
    """`holds`, `violated` or `inconclusive`. It compares equal to that word.

    Attributes:
        reason: The numbers behind the word, as a sentence.
        p_value: The chance of evidence this bad if the claim is true. None when nothing is random.
        attained: For a rate, whether the measured slope agrees with the predicted one.
        evidence: What `verify.sharpen` judges again, or None if the verdict keeps no measurements.

    Examples:
        >>> verdict = Verdict("holds", "The gap is 0.")
        >>> verdict == "holds", verdict.reason
        (True, 'The gap is 0.')
    """

    reason: str
    p_value: float | None
    attained: bool | None
    evidence: Evidence | None

    def __new__(
        cls,
        word: Word,
        reason: str = "",
        p_value: float | None = None,
        attained: bool | None = None,
        evidence: Evidence | None = None,
    ) -> Self:
        verdict = super().__new__(cls, word)
        verdict.reason, verdict.p_value, verdict.attained = reason, p_value, attained
        verdict.evidence = evidence
        return verdict

    def reworded(self, reason: str) -> Verdict:
        """The same verdict, on the same evidence, with another sentence for its reason."""
        return Verdict(cast(Word, str(self)), reason, self.p_value, self.attained, self.evidence)

    def resting_on(self, evidence: Evidence) -> Verdict:
        """The same verdict, with the measurements that it came from."""
        return Verdict(cast(Word, str(self)), self.reason, self.p_value, self.attained, evidence)


def check(holds: bool, reason: str) -> Verdict:
    """The verdict on a claim that was decided by computation, with no chance in it.

    Args:
        holds: Whether the claim is true.
        reason: The numbers behind that, as a sentence.

    Returns:
        `holds` or `violated`.

    Examples:
        >>> print(check(2**10 > 1000, "2^10 is 1024."))
        holds
    """
    return Verdict("holds" if holds else "violated", reason)


def share_budget(verdicts: Sequence[Verdict], budget: float = REPORT_BUDGET) -> list[Verdict]:
    """Keep only the statistical violations that survive Holm's step-down test at `budget`.

    The others become `inconclusive`. Verdicts without a p-value pass unchanged.
    """
    tested = sorted((v.p_value, i) for i, v in enumerate(verdicts) if v.p_value is not None)
    shared, rejecting = list(verdicts), True
    for rank, (p_value, i) in enumerate(tested):
        rejecting = rejecting and p_value <= budget / (len(tested) - rank)
        if shared[i] == "violated" and not rejecting:
            note = f" Chance can explain this among {len(tested)} tests (p = {p_value:.2g})."
            was = shared[i]
            shared[i] = Verdict("inconclusive", was.reason + note, p_value, was.attained, was.evidence)
    return shared
