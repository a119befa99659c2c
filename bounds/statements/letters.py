"""Letters and short forms for writing statements in sympy, which spares a command the parser's start."""

from collections.abc import Callable

import sympy as sp

from bounds.language.symbols import symbol
from bounds.statements.statement import Statement

Entry = Callable[[], Statement]
"""Building formulas takes time, so each of our statements is built when it is first asked for."""

C, T, U, J, N, m, d, s, r, p, n, k = map(symbol, "CTUJNmdsrpnk")
mu, tau, eps = map(symbol, ("mu", "tau", "eps"))


def each(
    *values: sp.Expr, at_least: sp.Expr | int | None = None, at_most: sp.Expr | int | None = None
) -> tuple[sp.Rel, ...]:
    """The conditions `value >= at_least` and `value <= at_most`, without sympy's slow attempt at them."""
    ends = [(relation, end) for relation, end in ((sp.Ge, at_least), (sp.Le, at_most)) if end is not None]
    return tuple(relation(value, end, evaluate=False) for relation, end in ends for value in values)


def larger(*values: sp.Expr | int) -> sp.Expr:
    """The maximum, without sympy's slow attempt to find which it is."""
    return sp.Max(*values, evaluate=False)
