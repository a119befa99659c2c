"""The part that a symbol plays in a statement that is judged."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from bounds import Bound

STEPS = ("h", "dt", "dx", "eps", "epsilon")
"""Symbols that shrink in whatever units they are given."""


def is_constant(name: str, statement: Bound) -> bool:
    """Whether the statement declares the symbol an unknown constant, or is typed and spells it as one."""
    spelled_so = name.rstrip("0123456789_").removesuffix("prime") in ("C", "c")
    return name in statement.constants or (statement.form == "typed" and spelled_so)


def is_lower(statement: Bound) -> bool:
    """Whether the errors are said to lie above the formula."""
    return statement.relation == ">="


def is_two_sided(statement: Bound) -> bool:
    """Whether the statement was written with a Θ, and so bounds the errors from below too."""
    return any(name.startswith("C_Theta") for name in statement.free)


def hides_logarithms(statement: Bound) -> bool:
    """Whether the statement was written with a tilde on its O."""
    return any(name.startswith("C_Otilde") for name in statement.free)


def is_form_of(statement: Bound, judged: Bound) -> bool:
    """Whether the two are one statement, but for the values that were put in."""
    if (statement.name, statement.form) == (judged.name, judged.form) and statement.name != "formula":
        return True
    later = {name: value for name, value in judged.given.items() if name not in statement.given}
    return bool(statement.subs(**statement.takes(later)).expr == judged.expr)


def as_size(values: ArrayLike) -> NDArray[np.float64]:
    """A symbol's values, or their reciprocals if they reach further below 1 than above it."""
    x = np.asarray(values, dtype=float)
    return 1 / x if x.min() * x.max() < 1 else x


class Limit(NamedTuple):
    """Where a symbol goes: up, down to 0, or up to 1 as a discount does."""

    symbol: str
    towards: Literal["infinity", "zero", "one"]

    @classmethod
    def of(cls, symbol: str, values: ArrayLike, statement: Bound) -> Limit:
        """The limit that the symbol's values, its name and its place in the statement point to."""
        x = np.asarray(values, dtype=float)
        x = x[x > 0] if (x > 0).any() else np.ones(1)
        if x.max() < 1 and _has_horizon(statement, symbol):
            return cls(symbol, "one")
        is_small = symbol in STEPS or x.min() * x.max() < 1
        return cls(symbol, "zero" if is_small else "infinity")

    def size(self, values: ArrayLike) -> NDArray[np.float64]:
        """What grows as the symbol goes there."""
        x = np.asarray(values, dtype=float)
        return x if self.towards == "infinity" else 1 / x if self.towards == "zero" else 1 / (1 - x)

    def at(self, size: float) -> str:
        """The symbol's value at this size, in words."""
        value = {"infinity": size, "zero": 1 / size, "one": 1 - 1 / size}[self.towards]
        return f"{self.symbol} = {value:g}"

    @property
    def formula(self) -> sp.Expr:
        """The size, as a formula in the symbol."""
        x = sp.Symbol(self.symbol, positive=True)
        return {"infinity": x, "zero": 1 / x, "one": 1 / (1 - x)}[self.towards]


def _has_horizon(statement: Bound, name: str) -> bool:
    """Whether the statement divides by a power of 1 minus this symbol."""
    below = [part.base for part in statement.expr.atoms(sp.Pow) if part.exp.is_negative]
    return any(base.has(1 - sp.Symbol(name, positive=True)) for base in below)


def going_to_limits(statement: Bound, varying: Mapping[str, ArrayLike]) -> list[str]:
    """The varying symbols, without those that only say which power another one has."""
    symbols = {symbol for symbol in statement.expr.atoms(sp.Symbol) if symbol.name in varying}
    # In gamma^K, with gamma below 1, it is the exponent that goes to its limit. In h^p it is not.
    rates = {s for s in symbols if s.name not in STEPS and np.max(varying[s.name]) < 1}
    powers = [p for p in statement.expr.atoms(sp.Pow) if p.base.has(*symbols) and p.base not in rates]
    bases = statement.expr.xreplace({power: power.base for power in powers})
    in_exponents = {symbol.name for symbol in symbols if not bases.has(symbol)}
    decays = {p.base for p in statement.expr.atoms(sp.Pow) if p.base in rates and p.exp.has(*symbols)}
    return [name for name in varying if name not in in_exponents | {rate.name for rate in decays}]


def is_order(statement: Bound) -> bool:
    """Whether a formula is written as a rate is, such as n^(-1/2) log(n): with no number to set its level."""
    written = statement.before_values or statement
    if statement.left or has_confidence(written) or written.expr.has(sp.Min, sp.Max):
        return False
    if any(is_constant(name, written) for name in statement.given):  # That sets the level.
        return False
    # An order that was derived, as by balancing, remembers the formula that it came from, constants and all.
    written = written if set(statement.free) <= set(written.free) and _is_bare(written) else statement
    return _is_bare(written)


def _is_bare(formula: Bound) -> bool:
    terms = sp.Add.make_args(formula.expr)
    has_number = any(term.is_number or abs(term.as_independent(*term.free_symbols)[0]) != 1 for term in terms)
    return bool(formula.order().expr == formula.expr and not has_number)


def has_confidence(statement: Bound) -> bool:
    """Whether the statement has log(.../delta), as one that holds with probability 1 - delta does."""
    delta = sp.Symbol("delta", positive=True)
    return any(part.has(delta) for part in (statement.before_values or statement).expr.atoms(sp.log))
