"""What `qdepth bound` says, as lines for the terminal and as fields for JSON."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path

import sympy as sp

import bounds
from bounds import Bound
from bounds.bound import accepting
from bounds.language import printing
from bounds.language.symbols import canonical
from bounds.values.assignment import show
from bounds.values.evaluation import Real
from bounds.values.formula import Given

_KINDS = {
    "error": "fails on a case that meets its hypotheses",
    "misprint": "has a misprint",
    "edge": "fails at the edge of its range",
    "reading": "needs a repair only as we read it",
    None: "has been corrected",
}


@dataclass(frozen=True)
class Question:
    """The command's options."""

    values: dict[str, Given]
    assume: list[str]
    _: KW_ONLY
    balance: str | None = None
    solve: str | None = None
    epsilon: str | None = None
    order: str | None = None
    against: str | None = None
    entropy: str | None = None
    plot: tuple[str, float, float] | None = None
    out: Path | None = None
    accuracy: str | None = None
    explicit: bool = False
    critical: str | None = None
    versus: tuple[str, float, float] | None = None
    as_json: bool = field(default=False, compare=False)


@dataclass
class Reply:
    """An answer in both shapes."""

    lines: list[str] = field(default_factory=list)
    fields: dict[str, object] = field(default_factory=dict)

    def add(self, *lines: str, **fields: object) -> None:
        self.lines += lines
        self.fields |= fields


def listing() -> Reply:
    """The catalogue, by source, with one statement a line."""
    reply, entries = Reply(), []
    paper = None
    for bound in bounds.catalogue():
        if bound.paper is not None and bound.paper != paper:
            paper = bound.paper
            reply.add(*[""] * bool(reply.lines), ": ".join(filter(None, (paper.short, paper.title))))
        forms = list(bounds.forms(bound.name))
        entries.append({"name": bound.name, "forms": forms, "title": bound.title, "source": bound.source})
        reply.add(f"  {bound.name:<19} {', '.join(forms):<20}{bound.title}")
    reply.add("", "qdepth bound NAME shows one. It also takes a formula: qdepth bound 'm^(-1/3) log(m)'")
    return Reply(reply.lines, {"statements": entries})


def answer(statement: str, form: str | None, question: Question) -> Reply:
    """Each part of the answer works on what the part before it left: values, then balance, then the rest."""
    if question.critical:
        return _critical(statement, question)
    stated, reply = bounds.find(statement, form, question.values), Reply()
    _describe(stated, reply, in_full=question == Question({}, []))
    stated = accepting(stated, question.assume)
    if question.entropy is not None:
        _oracle(stated, question, reply)
        return reply
    other = None if question.against is None else bounds.find(question.against, defined=question.values)
    theirs = other.takes(question.values) if other else {}
    mine = stated.takes(question.values)
    bound = stated.subs(
        **{name: v for name, v in question.values.items() if name in mine or name not in theirs}
    )
    if question.values and bound.free:
        reply.add("", f"With {_settings(bound)}:", f"  {bound}", expression=bound.text(), latex=bound.latex())
    best = None if question.balance is None else _balance(bound, question, reply)
    if best is not None:
        # The result has the assumptions among its conditions, and meets the constraints.
        bound, question = best.attained, replace(question, assume=[])
    reply.add(symbols=bound.free)
    if not bound.free:
        _value(bound, reply)
        if question.balance is None and stated.staged and stated.stages:
            _shares(stated, mine, reply)
    if question.solve is not None and question.epsilon is None:
        _complexity(bound if best is None else best.rate, question, reply)
        if question.explicit:
            _sufficient(bound, question, reply)
    elif question.solve is not None:
        # Values that are not yet in the formula let alike stages be collected, and name a broken condition.
        asked, values = (stated, mine) if question.balance is None else (bound, {})
        least = asked.samples(question.solve, question.epsilon, **values)
        found = f"At or below {question.epsilon} from {question.solve} = {printing.count(least)} on."
        reply.add("", found, samples=least)
    if other is not None:
        other = other.subs(**theirs)
    if other is not None and question.plot is None:
        _compare(bound, other, question, reply)
    elif question.order is not None:
        _leading(bound, question, reply)
    if question.plot is not None and question.out is not None:
        from verify import plot_bounds, plot_regimes

        drawn = [bound] if other is None else [bound, other]
        if question.versus is None:
            figure = plot_bounds(drawn, *question.plot)
        else:
            figure = plot_regimes(best if best and other is None else drawn, question.plot, question.versus)
        figure.save(question.out)
        reply.add("", f"Wrote {question.out}", figure=str(question.out))
    return reply


def _describe(bound: Bound, reply: Reply, in_full: bool) -> None:
    conditions = [printing.text(condition) for condition in bound.conditions]
    reply.add(
        name=bound.name, form=bound.form, source=bound.source, formula=bound.text(), conditions=conditions
    )
    reply.add(expression=bound.text(), latex=bound.latex(), constants=bound.constants)
    if bound.form == "typed":
        numbers = [name for name in bound.free if name not in bound.functions]
        reply.add(f"Read as: {bound}", f"Symbols: {', '.join(numbers) or 'none'}", functions=bound.functions)
        reply.add(*[f"Functions: {', '.join(bound.functions)}"] * bool(bound.functions))
        reply.add(*(f"{name} is {bound.notation[name]}." for name in bound.constants if not in_full))
    else:
        quantity = bound.quantity or "bound"
        reply.add(": ".join(filter(None, (bound.label, bound.title))), bound.source, note=bound.note)
        reply.add("", f"{quantity[0].upper()}{quantity[1:]}:", f"  {bound}")
        reply.add(left=bound.left, relation=bound.relation, inequality=bound.inequality())
        reply.add(hypotheses=bound.hypotheses, kind=bound.kind)
        reply.add(finding=bound.finding, difference=bound.difference)
    if bound.superseded:
        reply.add(f"This printed form {_KINDS[bound.kind]}. Leave out --printed for the corrected one.")
    if not in_full:
        return
    reply.add(*[f"Provided that: {', '.join(conditions)}"] * bool(conditions), f"LaTeX: {bound.inequality()}")
    from verify.output.terminal_maths import terminal_text  # Only this view pays for loading it.

    if bound.hypotheses:
        reply.add("", "Hypotheses:", *(f"  {terminal_text(hypothesis)}" for hypothesis in bound.hypotheses))
    if bound.difference:
        found = " ".join(filter(None, (bound.finding, bound.difference)))
        reply.add("", *textwrap.wrap(f"Finding ({bound.kind}): {terminal_text(found)}", 100))
    if bound.note:
        reply.add("", *textwrap.wrap(terminal_text(bound.note), 100))
    shown = [
        name for name in bound.notation if name in bound.free or any(name in c for c in bound.condition_names)
    ]
    labels = {name: name + "[j]" * (name in bound.staged) for name in shown}
    reply.add(
        *[""] * bool(labels),
        *(f"  {label:<8} {bound.notation[name]}".rstrip() for name, label in labels.items()),
    )


def _settings(bound: Bound) -> str:
    return ", ".join(f"{name} = {show(value)}" for name, value in bound.given.items())


def _json_number(value: Real) -> float | str:
    """Text where the value is beyond floats, which is all that most JSON readers hold."""
    return value if isinstance(value, float) else printing.number(value, 15)


def _value(bound: Bound, reply: Reply) -> None:
    value = bound.evaluate()
    reply.add("", f"Value: {printing.number(value)}", value=_json_number(value))


def _shares(bound: Bound, values: dict[str, Given], reply: Reply) -> None:
    try:
        shares = bound.shares(**values)
    except ValueError:
        return  # Not a plain sum over stages, or 0: there are no shares to show.
    if 1 < len(shares) <= 50:
        reply.add(f"Share of each stage: {', '.join(f'{share:.1%}' for share in shares)}")
    reply.add(shares=shares)


def _relations(relations: Iterable[sp.Rel]) -> list[str]:
    return [printing.text(relation) for relation in relations]


def _texts(formulas: Mapping[str, Bound]) -> dict[str, str]:
    return {name: formula.text() for name, formula in formulas.items()}


def _balance(bound: Bound, question: Question, reply: Reply) -> "bounds.Balance[Bound]":
    best = bound.balance(str(question.balance), question.assume)
    formulas = {"rate": best.rate, "attained": best.attained}
    if len(best.choices) == 1:
        formulas |= {"choice": best.choice, "minimiser": best.minimiser}
    fields: dict[str, object] = {
        **_texts(formulas),
        "choices": _texts(best.choices),
        "minimisers": _texts(best.minimisers),
    }
    fields |= {f"{name}_latex": formula.latex() for name, formula in formulas.items()}
    fields |= {"conditions": _relations(best.conditions), "steps": list(map(str, best.steps))}
    fields["regimes"] = [
        {
            "conditions": _relations(regime.conditions),
            "rate": regime.rate.text(),
            "choices": _texts(regime.choices),
        }
        # Dozens of regimes take longer to print than to find, and the terminal shows only the steps.
        for regime in (best.regimes if question.as_json else ())
    ]
    reply.add("", f"Balancing {best.tuned}", *(f"  {step}" for step in best.steps), balance=fields)
    for name, value in best.minimisers.items():
        if not value.free:
            reply.add(f"  Taking {name} = {printing.number(value.evaluate())}.")
    return best


def _add_sizes(heading: str, sizes: Mapping[str, Bound], reply: Reply, key: str) -> None:
    conditions = _relations(
        dict.fromkeys(condition for size in sizes.values() for condition in size.conditions)
    )
    reply.add("", heading, *(f"  {name} = {size}" for name, size in sizes.items()))
    reply.add(*[f"  Provided that: {';  '.join(conditions)}"] * bool(conditions))
    latex = {name: size.latex() for name, size in sizes.items()}
    reply.fields[key] = {"sizes": _texts(sizes), "latex": latex, "conditions": conditions}


def _complexity(bound: Bound, question: Question, reply: Reply) -> None:
    sizes = bound.complexity([str(question.solve)], question.assume, question.accuracy)
    _add_sizes("Sample complexity, up to a constant factor:", sizes, reply, "complexity")


def _sufficient(bound: Bound, question: Question, reply: Reply) -> None:
    found = bound.sufficient(str(question.solve), question.assume, question.accuracy)
    fields = {"size": found.size.text(), "latex": found.size.latex(), "status": found.status}
    reply.add("", repr(found), sufficient={**fields, "conditions": _relations(found.size.conditions)})


def _critical(inequality: str, question: Question) -> Reply:
    name, reply = str(question.critical), Reply()
    if question != Question(question.values, question.assume, critical=name):
        raise ValueError("--critical goes with no other option but --set and --assume.")
    least = bounds.critical(inequality, name, question.assume, **question.values)
    _add_sizes("The least solution, up to a constant factor:", {name: least}, reply, "critical")
    return Reply(reply.lines[1:], reply.fields)


def _leading(bound: Bound, question: Question, reply: Reply) -> None:
    from bounds.asymptotics.orders import leading_term

    size = str(question.order)
    leading, limit = bound.leading(size, question.assume), leading_term(bound, size, question.assume)[1]
    reply.add("", f"Leading term {limit}:", f"  {leading}", leading=leading.text())


def _compare(bound: Bound, other: Bound, question: Question, reply: Reply) -> None:
    def fields(found: bounds.Comparison) -> dict[str, object]:
        winner = found.winner and (
            found.winner.text() if found.winner.name == "formula" else found.winner.name
        )
        return {
            "size": found.size,
            "winner": winner,
            "reason": found.reason,
            "ratio": found.ratio.text(),
            "start": found.start,
            "threshold": found.threshold and found.threshold.text(),
            "exact": found.exact,
            "conditions": _relations(found.conditions),
            "cases": list(map(fields, found.cases)),
        }

    found = bounds.compare(bound, other, question.order, question.assume)
    reply.add("", repr(found), comparison=fields(found))


def _oracle(bound: Bound, question: Question, reply: Reply) -> None:
    if bound.name not in ("theorem1", "G") or question != Question(
        question.values, [], entropy=question.entropy
    ):
        raise ValueError(
            "--entropy goes with theorem1 or G, and with no other option but --set and --printed."
        )
    values = {name: value for name, value in question.values.items() if canonical(name) != "a"}
    if len(values) == len(question.values):
        raise ValueError("Set a, the approximation error: a number, a formula, or one for each stage.")
    found = bounds.oracle(question.values["a"], question.entropy, form=bound.form, **values)
    reply.add("", repr(found), value=_json_number(found.value), shares=found.shares, betas=found.betas)
