"""A finding on a printed form, as a family of cases whose two sides are known exactly."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import bounds
import verify
from qdepth.studies._wording import maths, number

if TYPE_CHECKING:
    from bounds.bound import Kind

FORMS = ("printed", "corrected")
PRINTED, CORRECTED = FORMS[:1], FORMS[1:]

IN_TABLES = {"printed": "printed", "corrected": "ours"}
"""What tables and files call each form. Under a reading, ours corrects nothing."""

LEVELLED_OFF = 0.02
"""A constant that creeps up to its limit still has a small positive slope on a finite family."""


@dataclass(frozen=True)
class Erratum:
    """A family of cases on which one printed form of the catalogue is judged.

    Attributes:
        statement: The entry's name.
        about: What is claimed, in a sentence that names the case.
        parameter: What varies along the family, in LaTeX.
        values: Its values, rising.
        case: Takes one form of the statement and one value, and gives what happens and what that form
            allows. Where what happens is known only between limits, it gives the lower one for the
            printed form and the upper one for the corrected form.
        described: The case in words, in enough detail to be checked by hand.
        left: What happens, in words.
        right: What the form allows, in words.
        finding: What the case shows, if that is not the statement's own finding.
        unknown_constant: Whether `case` had to set a constant to 1, so that only growth can be judged.
        kind: The kind of this finding, if it is not that of the statement.
        forms: The forms to judge. The corrected one is left out where these cases could not make it fail.
        symbol: The symbol of the statement that `values` stand for, if its power can be sharpened.
    """

    statement: str
    about: str
    parameter: str
    values: Sequence[float]
    case: Callable[[bounds.Bound, Any], tuple[float, float]]
    _: KW_ONLY
    described: str = ""
    left: str = "the regret"
    right: str = "the bound"
    finding: str = ""
    unknown_constant: bool = True
    kind: Kind | None = None
    forms: Sequence[str] = FORMS
    symbol: str | None = None

    def measure(self) -> pd.DataFrame:
        rows = [
            (self.about, IN_TABLES[form], value, *map(float, self.case(self.bound(form), value)))
            for form in self.forms
            for value in self.values
        ]
        return pd.DataFrame(rows, columns=["claim", "form", "parameter", "happens", "allowed"])

    def bound(self, form: str) -> bounds.Bound:
        return bounds.get(self.statement, form=form)

    def rows(self, cases: pd.DataFrame, form: str) -> pd.DataFrame:
        return cases[(cases["claim"] == self.about) & (cases["form"] == IN_TABLES[form])]

    def family(self, cases: pd.DataFrame, form: str) -> Family:
        sizes, happens, allowed = (
            self.rows(cases, form)[["parameter", "happens", "allowed"]].to_numpy(float).T
        )
        return Family(sizes, happens, allowed, self.parameter, self.symbol, self.unknown_constant)

    def judge(self, cases: pd.DataFrame, form: str) -> verify.Verdict:
        """The verdict, whose reason gives both sides under their own names."""
        family = self.family(cases, form)
        verdict, right = (
            family.verdict,
            f"{self.right} (with $C = 1$)" if self.unknown_constant else self.right,
        )
        if family.is_decided_by_growth:
            ends = f"${number(family.sizes[0])}$ to ${number(family.sizes[-1])}$"
            sides = f"{self.left} {_course(family.happens)}, while {right} {_course(family.allowed)}"
            return verdict.reworded(f"As ${self.parameter}$ goes from {ends}, {sides}. {verdict.reason}")
        i = family.hardest
        happens, allowed = (number(side[i], 3) for side in (family.happens, family.allowed))
        reason = f"At ${self.parameter} = {number(family.sizes[i])}$, {self.left} is ${happens}$"
        reason += f" and {right} is ${allowed}$."
        if self.unknown_constant:
            return verdict.reworded(f"{reason} No positive constant makes up for that.")
        return verdict.reworded(f"{reason} That is the hardest of {len(family.sizes)} cases.")

    def claims(self, cases: pd.DataFrame) -> list[verify.Claim]:
        claims = [verify.Claim(self.bound(form), self.about, self.judge(cases, form)) for form in self.forms]
        return [
            replace(claim, kind=self.kind or claim.kind, case=self.described, finding=self.finding)
            if claim.bound.form == "printed"
            else claim
            for claim in claims
        ]


def _course(side: np.ndarray) -> str:
    first, last = number(side[0], 3), number(side[-1], 3)
    return f"stays at ${first}$" if first == last else f"goes from ${first}$ to ${last}$"


@dataclass(frozen=True, eq=False)
class Family:
    """The two sides of one form at rising sizes. It is the evidence that `verify.sharpen` judges again.

    The last three attributes are those of `Erratum`.
    """

    sizes: np.ndarray
    happens: np.ndarray
    allowed: np.ndarray
    parameter: str
    symbol: str | None = None
    unknown_constant: bool = True

    @property
    def verdict(self) -> verify.Verdict:
        if self.unknown_constant:
            return some_constant(self.sizes, self.happens, self.allowed, self.parameter).resting_on(self)
        return verify.at_most(self.happens, self.happens, self.allowed).resting_on(self)

    @property
    def is_decided_by_growth(self) -> bool:
        """Whether no single case settles it, so that the verdict is on how the needed constant grows."""
        return self.unknown_constant and not _hopeless(self.happens, self.allowed).any()

    @property
    def hardest(self) -> int:
        """The first case that no constant could mend, or else that in which the bound allows the least."""
        if (hopeless := _hopeless(self.happens, self.allowed)).any():
            return int(np.argmax(hopeless))
        return int(np.argmin(self.allowed / self.happens))

    @property
    def growth(self) -> float:
        """The log-log slope of the needed constant."""
        return _fit(self.sizes, self.happens / self.allowed).slope

    @property
    def slack(self) -> float | None:
        if self.unknown_constant or not (self.allowed > 0).all():
            return None
        return float(np.min(self.allowed / self.happens))

    def sharpeners(self, statement: bounds.Bound) -> dict[str, Callable[[float], verify.Verdict]]:
        return {} if self.symbol is None else {self.symbol: self._sharpened}

    def _sharpened(self, by: float) -> verify.Verdict:
        # Scaling the sizes keeps a large power within the range of floats, and a constant absorbs it.
        sizes = self.sizes / self.sizes[0] if self.unknown_constant else self.sizes
        return replace(self, allowed=self.allowed / sizes**by).verdict


def _hopeless(happens: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    return (allowed <= 0) & (happens > allowed)


def _fit(sizes: np.ndarray, needed: np.ndarray) -> verify.RateFit:
    return verify.fit_rate(sizes, needed / needed.min(), transient=False, deterministic=True)


def some_constant(
    sizes: np.ndarray, happens: np.ndarray, allowed: np.ndarray, parameter: str
) -> verify.Verdict:
    """Judge `happens <= C * allowed` for one positive C, along a family of exact values with rising sizes."""
    if (hopeless := _hopeless(happens, allowed)).any():
        i = np.argmax(hopeless)
        found = f"{happens[i]:.3g} against a bound of {allowed[i]:.3g} at ${parameter} = {number(sizes[i])}$"
        return verify.check(False, f"No positive constant works: {found}.")
    if not happens.any():
        return verify.Verdict("inconclusive", f"The left side is 0 in all {len(sizes)} cases.")
    needed = happens / allowed
    fit = _fit(sizes, needed)
    reason = (
        f"The constant needed {_course(needed)}, with a log-log slope of {fit.slope:z.2f} in ${parameter}$."
    )
    if np.all(np.diff(needed) <= 0):
        return verify.check(True, reason)
    rate = fit.verdict(LEVELLED_OFF, margin=LEVELLED_OFF)
    if rate == "inconclusive":
        return verify.Verdict("inconclusive", f"{reason} {rate.reason}")
    if rate == "violated":
        return verify.check(False, f"{reason} It keeps growing, so no one constant serves.")
    return verify.check(True, reason)


def table(errata: Sequence[Erratum], cases: pd.DataFrame) -> verify.Table:
    """Both sides of each form, where they decide its verdict, and how they decide it."""
    rows = []
    for erratum in errata:
        for claim in erratum.claims(cases):
            family = erratum.family(cases, claim.bound.form)
            shown = [0, -1] if family.is_decided_by_growth else [family.hardest]
            sizes, left, right = (
                r" \to ".join(dict.fromkeys(number(value, 3) for value in values[shown]))
                for values in (family.sizes, family.happens, family.allowed)
            )
            form = "our reading" if claim.kind == "reading" else IN_TABLES[claim.bound.form]
            numbers = map(maths, (f"{erratum.parameter} = {sizes}", left, right))
            name = claim.bound.cited_as[0].upper() + claim.bound.cited_as[1:]
            rows.append([verify.Latex(f"{name}: {erratum.about}"), form, *numbers, _outcome(claim, family)])
    caption = (
        "The two sides of each form, with an arrow from the first case to the last. An unknown constant is "
        "set to 1, and what counts then is not which side is the larger, but whether their ratio keeps "
        "growing on log-log axes."
    )
    return verify.Table(
        "errata", ["claim", "form", "at", "left side", "right side", "outcome"], rows, caption
    )


def _outcome(claim: verify.Claim, family: Family) -> str:
    if claim.verdict != "violated":
        return str(claim.verdict)
    if family.is_decided_by_growth:
        why = f"no constant serves, as left over right grows with the slope {family.growth:.2f}"
    else:
        why = "the right side is not positive" if family.unknown_constant else "the left side is the larger"
    return f"{claim.kind or claim.verdict}: {why}"


def errata_study(
    name: str, title: str, summary: str, errata: Sequence[Erratum], control: Erratum
) -> verify.Study:
    """The study that runs these errata. The control is a repair that stops half way."""

    def measure(run: verify.Run) -> verify.Measurements:
        return {"cases": pd.concat([erratum.measure() for erratum in (*errata, control)], ignore_index=True)}

    def summarise(measurements: verify.Measurements) -> verify.Findings:
        cases = measurements["cases"]
        return verify.Findings(
            f"{summary}\n\n"
            "Where a constant is unknown, we ask whether one value of it serves along a whole family of "
            "cases. None does if the right side is not positive, or if the value needed grows as a power. A "
            "finding of the kind 'reading' rests on our reading or construction, and refutes nothing that a "
            "paper prints. Each case is stated in its statement's section. The file docs/errata.md, which "
            "comes with qdepth's source, discusses them and the repairs.",
            claims=[claim for erratum in errata for claim in erratum.claims(cases)],
            controls=[verify.Control(control.about, control.judge(cases, "corrected"))],
            tables=[table(errata, cases)],
        )

    return verify.Study(name, title, measure, summarise)
