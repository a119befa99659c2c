"""A statement as a report quotes it: whole, in each of its forms, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import sympy as sp

import bounds
from bounds.language import printing
from bounds.language.symbols import symbol
from bounds.statements.catalogue import declaration
from bounds.statements.statement import OUR_FORMULA
from bounds.values.formula import Value


@dataclass(frozen=True)
class Paper:
    """Where statements come from. The attributes are those of `bounds.Source`."""

    short: str = "Typed formulas"
    title: str = ""
    authors: str = ""
    reference: str = ""
    sample_size: str = ""
    caveat: str = field(default="", compare=False)


@dataclass(frozen=True)
class QuotedForm:
    """One form of a statement. The inequality and the conditions are LaTeX, and the rest is prose."""

    name: str
    inequality: str
    hypotheses: Sequence[str]
    conditions: Sequence[str]
    note: str


@dataclass(frozen=True)
class Quotation:
    """One entry of the catalogue, or a typed formula. The attributes are those of `bounds.Statement`.

    Attributes:
        notation: The LaTeX and the meaning of each symbol.
        place: Its place in the catalogue, which follows the papers. A typed formula comes last.
        keeps_rate: Whether all its forms depend alike on the paper's sample size.
    """

    name: str
    title: str
    cited_as: str
    paper: Paper
    empirical: bool
    kind: str | None
    finding: str
    difference: str
    forms: Sequence[QuotedForm]
    notation: Sequence[tuple[str, str]]
    place: int = field(compare=False)
    keeps_rate: bool = False
    detail: str = field(default="", compare=False)
    caused_by: str = field(default="", compare=False)
    seen_in_text: bool = field(default=False, compare=False)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        nested: dict[str, Any] = {
            "paper": Paper(**stored["paper"]),
            "forms": tuple(QuotedForm(**_tuples(form)) for form in stored["forms"]),
            "notation": tuple(map(tuple, stored["notation"])),
        }
        return cls(**(stored | nested))

    def label(self, form: str) -> str:
        """The heading of one of its forms. A form that only follows our reading corrects nothing."""
        if form == "corrected":
            return "Our form" if self.kind == "reading" else "Corrected"
        if OUR_FORMULA in self.forms[0].hypotheses:
            return "The text, put as a formula"
        return {"printed": "As printed", "derived": "As we state it", "typed": "As typed"}[form]


def quote(bound: bounds.Bound) -> Quotation:
    """The statement that a bound is a form of, before any values were put in."""
    forms = _forms_of(bound)
    listed = [entry.name for entry in bounds.catalogue()]
    source = bound.paper
    paper = Paper()
    if source is not None:
        paper = Paper(**{item.name: getattr(source, item.name) for item in fields(Paper)})
    declared = declaration(bound)
    used = {name for form in forms for name in form.free}
    meanings = {name: meaning for form in forms for name, meaning in form.notation.items() if name in used}
    return Quotation(
        name=bound.name,
        title=forms[0].title,
        cited_as=forms[0].cited_as,
        paper=paper,
        empirical=bound.empirical,
        kind=forms[0].kind,
        finding=forms[0].finding,
        difference=forms[0].difference,
        forms=tuple(map(_quoted_form, forms)),
        notation=tuple((symbol_latex(name), meanings[name]) for name in sorted(meanings, key=str.lower)),
        place=listed.index(bound.name) if source and bound.name in listed else len(listed),
        keeps_rate=bool(paper.sample_size) and _have_one_rate(forms, paper.sample_size),
        detail=declared.detail if declared else "",
        caused_by=declared.caused_by if declared else "",
        seen_in_text=declared.seen_in_text if declared else False,
    )


def as_judged(bound: bounds.Bound) -> str:
    """How a claim's formula differs from the statement's, in a sentence with maths. Empty if it does not."""
    if any(bound.expr == form.expr and bound.form == form.form for form in _forms_of(bound)):
        return ""
    if not bound.given:
        return f"It was judged in the form ${bound.latex()}$."
    values = ", ".join(
        f"${symbol_latex(name)} = {_value_latex(value)}$" for name, value in bound.given.items()
    )
    return f"With {values} put in, the right side is ${bound.latex()}$."


def symbol_latex(name: str) -> str:
    """A symbol as its formula prints it."""
    return printing.latex(symbol(name))


def _forms_of(bound: bounds.Bound) -> list[bounds.Bound]:
    return list(bounds.forms(bound.name).values()) if declaration(bound) else [bound.before_values or bound]


def _have_one_rate(forms: Sequence[bounds.Bound], size_name: str) -> bool:
    """Whether the first form and the last plainly differ by a factor that is free of this symbol.

    Stages are taken to be alike, and all logarithms of multiples of the size to be one.
    """
    size, logarithm = symbol(size_name), sp.Dummy(positive=True)

    def shape(form: bounds.Bound) -> sp.Expr:
        expr = form.expr.replace(sp.Sum, lambda summand, *limits: summand)
        expr = expr.xreplace({item: symbol(item.base.name) for item in expr.atoms(sp.Indexed)})
        plain = [log for log in expr.atoms(sp.log) if not (log.args[0] / size).has(size)]
        return sp.expand_power_base(expr.xreplace(dict.fromkeys(plain, logarithm)))

    return not (shape(forms[0]) / shape(forms[-1])).has(size, logarithm)


def _quoted_form(form: bounds.Bound) -> QuotedForm:
    conditions = tuple(map(printing.latex, form.conditions))
    stated = getattr(declaration(form), form.form, None)
    if isinstance(stated, bounds.Form) and stated.rewritten:
        form = replace(form, expr=form.expr.xreplace(stated.rewritten))
    return QuotedForm(form.form, form.inequality(), tuple(form.hypotheses), conditions, form.note)


def _value_latex(value: Value) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(printing.latex, value))})"
    return printing.latex(value)


def _tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}
