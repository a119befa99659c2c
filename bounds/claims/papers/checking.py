"""Checking the displayed steps of a LaTeX file: `prove_file`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from bounds.claims.basis import solver
from bounds.claims.opaque import StandIns, is_stand_in
from bounds.claims.papers import prose
from bounds.claims.papers.context import Context
from bounds.claims.papers.displays import Chain, Place
from bounds.claims.papers.document import Paper
from bounds.claims.papers.facts import defined_by, read_step
from bounds.claims.papers.scopes import Scope, Told, scoped
from bounds.claims.papers.verdicts import is_impossible, not_checked, suspect, verdict
from bounds.claims.reading import Names, as_latex
from bounds.claims.results import Proof, Status
from bounds.language import printing
from bounds.language.parsing import LONGEST_TEXT
from bounds.language.syntax.tokens import Unreadable
from bounds.language.syntax.verbatim import RELATIONS

_DECLARING = (r"\in", r"\subset", r"\subseteq", r"\to", r"\rightarrow")


def prove_file(
    path: str | PathLike[str],
    assume: Names = (),
    integers: Names = (),
    constant_may_depend_on: Names = (),
    *,
    reals: Names = (),
    for_large: Names = (),
    strict: bool = False,
) -> Proof:
    r"""Check each step of the displayed chains of a LaTeX file.

    It reads `equation`, `align`, `gather`, `multline`, `eqnarray`, `\[ \]` and `$$`, with `split` and
    `aligned` inside. Each letter is a number. It is positive unless the paper says otherwise, as by
    `x \in \mathbb{R}`, "any real x", `x > -1` or `|x|`.

    A step may use what the paper states beside it, earlier in its lemma, or earlier outside all lemmas. A
    lemma's conclusion is not used in its own proof. "If x < 1" holds within its sentence, and a value such as
    "we set n = 1000" within its lemma or the next ten lines.

    A step that is not proved is `not checked`, and not suspect, if it is a definition or a hypothesis, or
    needs a fact about a symbol of one side. So it is if it holds by a relation elsewhere in the paper, as a
    rate in one symbol, or when d, k, m, n, t, A, H, K, N, S and T count from 1 and α, γ, δ, ε, η and p are
    below 1.

    Args:
        path: The file. Its macros are written out, and the files of its folder that it inputs are read too.
        assume: Hypotheses for every step. A comment such as `% qdepth: assume n >= 2` adds one from there on.
        integers: The symbols that are whole numbers.
        constant_may_depend_on: The symbols on which a hidden constant or a threshold may depend.
        reals: The symbols that may be zero or negative. All others are positive.
        for_large: The symbols that need only be large enough.
        strict: Whether those are all that a step may rest on. Otherwise the paper's own statements count,
            and a false step that may rest on something unread is `not checked`, with `is_suspect` set.

    Returns:
        An answer whose `steps` each have a `line` and a `status`. It is refuted if one of them is.

    Examples:
        >>> _ = Path("slip.tex").write_text(r"\[ (a + b)^2 \le a^2 + b^2 \]")
        >>> [(step.line, str(step.status)) for step in prove_file("slip.tex").steps]
        [(1, 'refuted')]
    """
    solver.warm_up()
    stand_ins, told = StandIns(), Told()
    options = {
        "assume": assume,
        "integer": integers,
        "real": reals,
        "constant": constant_may_depend_on,
        "for": for_large,
    }
    for command, value in options.items():
        told = told.plus(command, value, stand_ins)
    parts = list(scoped(Paper(Path(path)).parts(), told, stand_ins))
    checker = _Checker(Context(parts, stand_ins), stand_ins, strict)
    steps = tuple(
        replace(step, line=place.line, file=None if place.file == Path(path) else str(place.file))
        for chain, scope in parts
        if isinstance(chain, Chain) and chain.is_displayed
        for place, step in checker.steps(chain, scope)
    )
    if not steps:
        raise ValueError(f"{path} has no displayed equation or inequality, so there is nothing to check.")
    return replace(Proof.of_steps(steps, str(path)), reason=_summary(steps))


def _summary(steps: tuple[Proof, ...]) -> str:
    """The tally, and the lines that the author should read."""
    counts = Counter(step.status for step in steps)
    tally = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    sentences = [f"Of {len(steps)} step{'s' * (len(steps) > 1)}: {tally}."]
    refuted = [step for step in steps if step.status == Status.REFUTED]
    for label, chosen in (("Refuted", refuted), ("Suspect", [step for step in steps if step.is_suspect])):
        lines = list(
            dict.fromkeys(f"{step.line}{f' of {step.file}' if step.file else ''}" for step in chosen)
        )
        if lines:
            sentences.append(f"{label}: line{'s' * (len(lines) > 1)} {', '.join(lines)}.")
    return " ".join(sentences)


class _Checker:
    """Goes through the displays. A step that it cannot check becomes a fact that later ones may rest on."""

    def __init__(self, context: Context, stand_ins: StandIns, is_strict: bool) -> None:
        self.context, self.stand_ins, self.is_strict = context, stand_ins, is_strict

    def steps(self, chain: Chain, scope: Scope) -> Iterator[tuple[Place, Proof]]:
        if chain.problem:
            self.context.add_gap(chain, None)
            answer = not_checked(f"It cannot be read: {chain.problem}")
            yield chain.places[0], replace(answer, claim="a display")
        for number, sign in enumerate(chain.signs):
            if sign.text in _DECLARING:
                self.context.add_hypothesis(chain, scope, number)
            else:
                answer = self.step(chain, scope, number)
                yield chain.places[number], replace(answer, claim=chain.text(number, number + 1))

    def step(self, chain: Chain, scope: Scope, number: int) -> Proof:
        def taken_as_given(reason: str) -> Proof:
            self.context.add_hypothesis(chain, scope, number)
            return not_checked(reason)

        sign = chain.signs[number]
        if scope.is_skipped:
            return not_checked("A comment says to skip it.")
        if ":" in sign.text:
            return taken_as_given("It is a definition.")
        if sign.text not in RELATIONS:
            return taken_as_given(f"{chain.source[sign.start : sign.end]} has no exact meaning here.")
        if len(chain.text(number, number + 1)) > 2 * LONGEST_TEXT:
            return not_checked(f"It has over {2 * LONGEST_TEXT:,} characters.")
        try:
            typed = read_step(chain, number)
        except Unreadable as error:
            return taken_as_given(f"It cannot be read: {error.reason}")
        link = self.stand_ins.put_into(typed)
        name = defined_by(link)
        # Once a hypothesis has defined a name, an equation for it is a claim.
        is_new = name and not is_stand_in(name) and all(fact.defined != name for fact in scope.told.facts)
        if is_new and number == 0:
            spelt = printing.text(link.left if link.left.is_Symbol else link.right)
            return taken_as_given(f"It defines {spelt}, or states its value.")
        known = self.context.knowledge(chain, scope, number)
        answer = verdict(link, known, self.stand_ins, self.is_strict)
        if not answer and (scope.is_premise or (prose.supposes(chain.lead) and len(chain.signs) == 1)):
            may_be_a_result = not scope.is_premise and prose.describes(chain.lead)
            if not (may_be_a_result and answer.counterexample and is_impossible(link, known, self.stand_ins)):
                return taken_as_given("It is stated as a hypothesis or a condition.")
            answer = answer if answer.is_suspect else suspect(answer, "it may be meant as a condition")
        if answer.status == Status.NOT_CHECKED:
            # A suspect step excuses no other, or one slip would hide the next.
            self.context.add_gap(chain, None if answer.is_suspect else number)
        return replace(answer, latex=as_latex(typed))
