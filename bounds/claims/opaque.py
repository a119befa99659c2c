"""Parts of a claim whose meaning the checker does not know: expectations, norms, undefined functions."""

import re
from dataclasses import replace

import sympy as sp

from bounds.claims.results import Proof
from bounds.language import printing
from bounds.language.operators import OPERATORS, Call, Where, rebuilt
from bounds.language.parsing import BigO, Link, SoftO
from bounds.language.syntax.brackets import BARS, grouped
from bounds.language.syntax.tokens import Unreadable, split, tokens

UNCHECKED = "It rests on what an expectation, a norm, a sum or a function means."
_OPAQUE_NAME = re.compile(r"\||\\(mathbb|mathbf|boldsymbol|vec|langle|nabla|partial|Pr|det|dim|deg)|\[")
# Answers show a name up to its #, which no typed name has.
_STAND_IN = re.compile(r"\$?(unknown\d+)#?\$?")


def is_opaque(part: sp.Basic) -> bool:
    """Whether the checker knows nothing of what this stands for."""
    if part.is_Symbol:
        return _OPAQUE_NAME.search(part.name) is not None
    if isinstance(part, sp.Sum):
        return part.has(sp.oo, Where) or any(map(is_opaque, sp.preorder_traversal(part.function)))
    return isinstance(part, (Call, sp.Indexed, *OPERATORS)) and not isinstance(part, BigO | SoftO)


class StandIns:
    """A real symbol for each opaque part. A step that holds for all their values is true."""

    def __init__(self) -> None:
        self.names: dict[sp.Basic, str] = {}
        self._parts: dict[str, sp.Expr] = {}

    def put_into(self, link: Link) -> Link:
        return link._replace(left=self._replaced(link.left), right=self._replaced(link.right))

    def _replaced(self, expr: sp.Expr) -> sp.Expr:
        if not is_opaque(expr):
            parts = tuple(map(self._replaced, expr.args))
            return expr if parts == expr.args else rebuilt(expr, parts)
        name = self.names.setdefault(expr, f"unknown{len(self.names)}#")
        self._parts[name] = expr
        return sp.Abs(sp.Symbol(name), evaluate=False) if self.is_a_size(name) else sp.Symbol(name)

    def original(self, symbol: sp.Symbol) -> sp.Expr:
        """The part that a stand-in stands for. Any other symbol is itself."""
        return self._parts.get(symbol.name, symbol)

    def is_a_size(self, name: str) -> bool:
        """Whether it is never negative: a norm, a probability, a variance, or the mean of a size."""
        if isinstance(part := self._parts[name], Call):
            return part.name == "Var" and len(part.args) == 1
        if self._is_spelt(name, r"\\mathbb\{E\}"):
            return _is_the_mean_of_a_size(part.name)
        return self._is_spelt(name, r"\\?\||\\Pr|\\mathbb\{P|\\mathrm\{Var\}")

    def is_bold(self, name: str) -> bool:
        """Whether it stands for a bold letter, which is a vector or a matrix."""
        return self._is_spelt(name, r"\\(mathbf|boldsymbol|vec)")

    def _is_spelt(self, name: str, start: str) -> bool:
        part = self._parts[name]
        return part.is_Symbol and re.match(start, part.name) is not None

    def written_out(self, answer: Proof) -> Proof:
        """The answer with each stand-in shown as the part that it stands for."""

        def shown(text: str) -> str:
            return _STAND_IN.sub(lambda found: printing.text(self._parts[f"{found[1]}#"]), text)

        def by_part(values: dict[str, sp.Expr] | None) -> dict[str, sp.Expr] | None:
            return values and {shown(name): value for name, value in values.items()}

        return replace(
            answer,
            reason=shown(answer.reason),
            repair=answer.repair and shown(answer.repair),
            counterexample=by_part(answer.counterexample),
            path=by_part(answer.path),
        )


def _is_the_mean_of_a_size(expectation: str) -> bool:
    """Whether it acts on one norm, absolute value or square, perhaps under a condition."""
    try:
        bracket = grouped(tokens(expectation, latex=True), len(expectation))[-1]
    except Unreadable:
        return False
    operand = split(bracket.items, r"\mid", "|")[0][0]
    if not operand or not bracket.is_group("(", "[", r"\{"):
        return False
    base, *scripts = operand
    marks, values = scripts[::2], scripts[1::2]
    if len(marks) != len(values) or not all(mark.is_sign("^", "_") for mark in marks):
        return False
    is_squared = any(
        mark.is_sign("^") and value.text == "2" for mark, value in zip(marks, values, strict=True)
    )
    return base.is_group(*BARS) or is_squared


def is_stand_in(name: str) -> bool:
    """Whether a symbol of this name stands for an opaque part."""
    return name.endswith("#") and name.startswith("unknown")
