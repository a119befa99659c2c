"""What a statement declares. Nothing is inferred from how a name or a symbol is spelt."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import get_args

import sympy as sp

from bounds.bound import Bound, Kind, Relation, Source
from bounds.language.algebra import substitute
from bounds.language.symbols import canonical, free_symbols, j, names, staged, symbol, t
from bounds.values.assignment import expression, inequalities
from bounds.values.formula import FormName

OUR_FORMULA = "The paper prints no such formula. It is our reading of the text."
"""A hypothesis for a printed form that stands for prose. A report then does not head it "As printed"."""


@dataclass(frozen=True)
class Form:
    """One form of a statement: as printed, corrected, or derived.

    Attributes:
        right: The right side, as text or from sympy.
        note: Remarks, such as whether it is proved.
        conditions: Inequalities, on top of those that the forms share.
        hypotheses: Hypotheses in words, on top of those that the forms share.
        left: The left side, if it is not the statement's.
        summand: If given, the right side is `right` times the sum of this over the stages t.
        rewritten: Parts of the right side, each with an equal formula that a report shows in its place. A
            corrected form can then be laid out like the printed one, and still be computed in a simpler way.

    Examples:
        >>> form = Form("2", summand="gamma^t e", conditions=["gamma <= 1"])
        >>> total = Statement(source="Notes", left="R", derived=form, stages="H", per_stage=["e"])
        >>> total.forms("total")["derived"].evaluate(gamma=0.5, e=[1, 2])
        2.0
    """

    right: str | float | sp.Expr = 1
    note: str = ""
    conditions: Sequence[str | sp.Rel] = ()
    _: KW_ONLY
    hypotheses: Sequence[str] = ()
    left: str = ""
    summand: str | None = None
    rewritten: Mapping[sp.Expr, sp.Expr] = field(default_factory=dict)


@dataclass(frozen=True)
class Statement:
    r"""A statement of some source, in each of its forms. `register` gives it a name in the catalogue.

    Attributes:
        title: What it says, in a few words.
        quantity: What it bounds, in words.
        source: The paper, or just a short citation.
        left: The left side, in LaTeX.
        label: The source's own name for it, such as "Theorem 2".
        detail: Where in that, such as "eq. (22)".
        relation: How the left side stands to the right: "<=", ">=" or "=".
        big_o: Whether the source writes `left = O(...)`. The `constants` then stand for the O.
        printed: The form in the source. A formula serves where a `Form` would hold nothing else.
        corrected: The printed form with repairs. It needs a `kind` and a `difference`.
        derived: The only form of a statement that no source prints.
        kind: What is the matter with the printed form; see `Bound`.
        finding: What was found about the printed form, in a sentence.
        difference: How the corrected form differs, in a sentence.
        caused_by: The name of the statement from which it inherits its fault. A report counts the two as
            having one cause.
        seen_in_text: Whether the fault is plain from the text, and leaves nothing that a run could check.
        conditions: Inequalities under which every form is stated. They are checked against values.
        hypotheses: Its other hypotheses, in words, with maths between dollar signs.
        constants: The symbols that stand for unknown constants.
        stages: The symbol that counts the stages, if there are any.
        per_stage: The symbols of a `summand` that take one value for each stage.
        notation: What symbols mean, where the source's notation does not say or differs.
        other_symbols: Symbols of the hypotheses that no formula holds, but that may be given a value.
        empirical: Whether it is a conclusion from experiments.

    Examples:
        >>> mean = Statement("The sample mean", "mean error", source="Notes", left=r"E|\bar X|",
        ...                  printed="C/sqrt(n)", constants=["C"])
        >>> print(mean.forms("mean")["printed"].inequality())
        E|\bar X| \le \frac{C}{\sqrt{n}}
    """

    title: str = ""
    quantity: str = ""
    _: KW_ONLY
    source: Source | str
    left: str
    label: str = ""
    detail: str = ""
    relation: Relation = "<="
    big_o: bool = False
    printed: Form | str | None = None
    corrected: Form | str | None = None
    derived: Form | str | None = None
    kind: Kind | None = None
    finding: str = ""
    difference: str = ""
    caused_by: str = ""
    seen_in_text: bool = False
    conditions: Sequence[str | sp.Rel] = ()
    hypotheses: Sequence[str] = ()
    constants: Sequence[str] = ()
    stages: str | None = None
    per_stage: Sequence[str] = ()
    notation: Mapping[str, str] = field(default_factory=dict)
    other_symbols: Sequence[str] = ()
    empirical: bool = False

    def __post_init__(self) -> None:
        if (self.printed is None) == (self.derived is None):
            raise ValueError("A statement has either a printed form or a derived one.")
        if self.corrected is not None and (self.printed is None or not self.kind or not self.difference):
            raise ValueError(
                "A corrected form needs the printed one, a kind and the difference between them."
            )
        if self.kind not in (None, *get_args(Kind)):
            raise ValueError(f"kind is one of {', '.join(get_args(Kind))}; got {self.kind!r}.")
        if self.relation not in get_args(Relation):
            raise ValueError(f"relation is one of {', '.join(get_args(Relation))}; got {self.relation!r}.")
        if self.big_o and self.relation != "<=":
            raise ValueError(
                f'An O bounds from above, so big_o needs the relation "<="; got {self.relation!r}.'
            )
        if not self.left.strip():
            raise ValueError("A statement needs its left side, in LaTeX.")

    @property
    def paper(self) -> Source:
        """The source, also where only a citation was given."""
        return Source(self.source) if isinstance(self.source, str) else self.source

    def forms(self, name: str) -> dict[FormName, Bound]:
        """Each form as a bound called `name`. The last is the one that is held to be right."""
        stated: dict[FormName, Form | str | None] = {
            "printed": self.printed,
            "corrected": self.corrected,
            "derived": self.derived,
        }
        forms = {
            form_name: form if isinstance(form, Form) else Form(form)
            for form_name, form in stated.items()
            if form is not None
        }
        spelling: dict[str, str] = {}
        formulas = {form_name: self._formulas(form, spelling) for form_name, form in forms.items()}
        for declared in (*_listed(self.constants), *_listed(self.per_stage)):
            if canonical(declared) not in spelling:
                raise ValueError(f"{name} declares {declared}, but none of its formulas has that symbol.")

        stages = self.stages and spelling.setdefault(canonical(self.stages), self.stages)
        used = set(_listed(self.other_symbols)).union(*map(names, formulas.values()))
        used -= {j.name} if stages else set()
        meanings = {canonical(key): text for key, text in {**self.paper.notation, **self.notation}.items()}
        ordered = sorted(used, key=lambda key: (key.lower(), key))
        constants = [spelling[canonical(constant)] for constant in _listed(self.constants)]
        shared = Bound(
            sp.S.One,
            source=", ".join(part for part in (self.paper.short, self.label, self.detail) if part),
            name=name,
            title=self.title,
            quantity=self.quantity,
            empirical=self.empirical,
            stages=stages,
            notation={key: meanings.get(canonical(key), "") for key in ordered},
            paper=self.paper,
            cited_as=self.label,
            relation=self.relation,
            kind=self.kind,
            finding=self.finding,
            difference=self.difference,
            big_o=self.big_o,
        )
        return {
            form_name: replace(
                shared,
                expr=right,
                conditions=tuple(conditions),
                form=form_name,
                note=forms[form_name].note,
                constants=tuple(constant for constant in constants if constant in names(right)),
                superseded=form_name == "printed" and "corrected" in forms,
                left=forms[form_name].left or self.left,
                hypotheses=(*_listed(self.hypotheses), *_listed(forms[form_name].hypotheses)),
            )
            for form_name, (right, *conditions) in formulas.items()
        }

    def _formulas(self, form: Form, spelling: dict[str, str]) -> sp.Tuple:
        """The right side, then the conditions. `spelling` keeps the first spelling of each name."""

        def respelled(expr: sp.Basic, stage: sp.Symbol | None = None) -> sp.Basic:
            per_stage = set(map(canonical, _listed(self.per_stage))) if stage is not None else set()
            changes: dict[sp.Basic, sp.Basic] = {}
            for found in sorted(free_symbols(expr), key=str):
                kept = spelling.setdefault(canonical(found.name), found.name)
                if canonical(kept) in per_stage:
                    changes[found] = staged(kept)[stage]
                elif kept != found.name:
                    changes[found] = symbol(kept)
            return substitute(expr, changes) if changes else expr

        right = respelled(expression(form.right))
        if outside := sorted(set(_listed(self.per_stage)) & names(right)):
            raise ValueError(f"{outside[0]} has a value at each stage, so it belongs in the summand.")
        if form.summand is not None:
            if self.stages is None:
                raise ValueError("A summand needs `stages`, the symbol that counts its terms.")
            last = respelled(symbol(self.stages))
            right *= sp.Sum(respelled(expression(form.summand), t), (t, 1, last))
        conditions = (*inequalities(self.conditions), *inequalities(form.conditions))
        return sp.Tuple(right, *_without_implied([respelled(condition, j) for condition in conditions]))


def _without_implied(conditions: Sequence[sp.Basic]) -> list[sp.Basic]:
    """Each condition once, and p >= 1 not at all beside p >= 2."""

    def implies(strong: sp.Basic, weak: sp.Basic) -> bool:
        if not isinstance(strong, sp.GreaterThan | sp.LessThan) or type(strong) is not type(weak):
            return False
        surplus = (weak.gts - weak.lts) - (strong.gts - strong.lts)
        return bool(surplus.is_Number and surplus > 0)

    return [weak for weak in dict.fromkeys(conditions) if not any(implies(c, weak) for c in conditions)]


def _listed(items: Sequence[str]) -> tuple[str, ...]:
    """One text is one item, not a list of its letters."""
    return (items,) if isinstance(items, str) else tuple(items)
