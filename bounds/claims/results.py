"""What the checker answers."""

import html
from dataclasses import dataclass, field, replace
from enum import StrEnum

import sympy as sp

from bounds.language import printing


class Status(StrEnum):
    """Each compares equal to its text. Only a step that was never put to the checker is `not checked`."""

    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"
    NOT_CHECKED = "not checked"


@dataclass(frozen=True, repr=False)
class Proof:
    """The answer to a claim.

    Attributes:
        status: `proved`, `refuted`, `unknown` or `not checked`.
        reason: How it was proved, where it fails, or what was tried.
        claim: The claim as text.
        counterexample: Exact values at which a refuted claim fails, by name.
        sides: The values of the two sides there, as text.
        path: Formulas in z, by name, along which a refuted claim fails as z grows.
        constant: A constant with which a claim up to a constant was proved, where one was found.
        repair: A small change that makes a refuted claim true. It has been proved.
        problem: `undefined` or `contradictory`, if that is why the status is `unknown`.
        steps: For a chain, the answer for each link.
        is_suspect: Whether a step from a file has a counterexample, which words that were not read may
            exclude. Its status is then `not checked`.
        line: For a step from a file, the line on which it stands.
        file: The file of that line, if it is one that the given file inputs.
        latex: The claim in LaTeX, with the hypotheses that were passed with it.

    Examples:
        >>> import bounds
        >>> bounds.prove("(a + b)^2 <= a^2 + b^2").counterexample
        {'a': 1, 'b': 1}
    """

    status: Status
    reason: str
    claim: str = ""
    counterexample: dict[str, sp.Expr] | None = None
    sides: tuple[str, str] | None = None
    path: dict[str, sp.Expr] | None = None
    constant: sp.Expr | None = None
    repair: str | None = None
    problem: str | None = None
    steps: tuple["Proof", ...] = ()
    line: int | None = None
    file: str | None = None
    is_suspect: bool = False
    latex: str = field(default="", compare=False)

    @staticmethod
    def of_steps(steps: tuple["Proof", ...], claim: str = "") -> "Proof":
        """The answer for a whole chain.

        Args:
            steps: The answer for each link.
            claim: The chain as text.

        Returns:
            An answer that is refuted if a step is, and proved only if every step is.

        Examples:
            >>> print(Proof.of_steps((bounds.prove("x < 2x"), bounds.prove("2x < x"))).reason)
            Step 2 is refuted.
        """
        for status in (Status.REFUTED, Status.UNKNOWN, Status.NOT_CHECKED):
            for number, step in enumerate(steps, start=1):
                if step.status == status:
                    place = f"Step {number}" if step.line is None else f"The step on line {step.line}"
                    reason = f"{place} is {'undecided' if status == Status.UNKNOWN else status}."
                    if status != Status.REFUTED:
                        return Proof(Status.UNKNOWN, reason, claim, problem=step.problem, steps=steps)
                    return replace(
                        step, reason=reason, claim=claim, steps=steps, line=None, file=None, latex=""
                    )
        return Proof(Status.PROVED, f"All {len(steps)} steps are proved.", claim, steps=steps)

    def __bool__(self) -> bool:
        """True only if proved, so that `assert prove(...)` means what it says."""
        return self.status == Status.PROVED

    def to_dict(self) -> dict[str, object]:
        """The answer as `--json` prints it.

        Returns:
            Plain values by the name of their attribute. Numbers and formulas are text, to keep them exact.

        Examples:
            >>> bounds.prove("x^2 <= x").to_dict()["counterexample"]
            {'x': '2'}
        """
        plain: dict[str, object] = {
            "claim": self.claim,
            "status": str(self.status),
            "reason": self.reason,
            "counterexample": _texts(self.counterexample),
            "sides": self.sides and list(self.sides),
            "path": _texts(self.path),
            "constant": None if self.constant is None else printing.text(self.constant),
            "repair": self.repair,
            "problem": self.problem,
        }
        if self.line is not None:
            plain["line"] = self.line
            plain["is_suspect"] = self.is_suspect
        if self.file is not None:
            plain["file"] = self.file
        if self.steps:
            plain["steps"] = [step.to_dict() for step in self.steps]
        return plain

    @property
    def explanation(self) -> str:
        """The reason, with the repair if there is one."""
        return (
            self.reason if self.repair is None or self.steps else f"{self.reason} It is true {self.repair}."
        )

    @property
    def _label(self) -> str:
        return f"{self.status}, but suspect" if self.is_suspect else self.status

    def __repr__(self) -> str:
        if self.steps:
            return "\n".join([*map(repr, self.steps), f"{self.status}: {self.reason}"])
        place = "" if self.line is None else f"{f'{self.file}, ' if self.file else ''}line {self.line}: "
        return f"{place}{self._label}: {self.claim}\n  {self.explanation}"

    def _repr_html_(self) -> str:
        """Jupyter typesets what stands between the dollar signs."""
        shown = f"${self.latex}$" if self.latex else "" if self.steps else self.claim
        place = "" if self.line is None else f"Line {self.line}: "
        own = f"<p>{place}<b>{self._label}</b> {html.escape(shown)}<br>{html.escape(self.explanation)}</p>"
        return "".join(step._repr_html_() for step in self.steps) + own


def _texts(values: dict[str, sp.Expr] | None) -> dict[str, str] | None:
    return None if values is None else {name: printing.text(value) for name, value in values.items()}
