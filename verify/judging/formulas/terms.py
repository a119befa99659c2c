"""A formula with a sharper power of one symbol, in the terms that have the symbol."""

from __future__ import annotations

import sympy as sp


def in_every_term(expr: sp.Expr, symbol: sp.Symbol) -> bool:
    """Whether a factor on the symbol's own terms is a factor on the whole formula."""
    if not expr.has(symbol):
        return False
    if isinstance(expr, sp.Add | sp.Min | sp.Max):
        # A term that is taken away belongs to the others, as the 1 does in (n - 1)/m.
        return all(in_every_term(term, symbol) for term in expr.args if not term.is_negative)
    if expr.is_Mul:
        return any(in_every_term(factor, symbol) for factor in expr.args)
    return in_every_term(expr.base, symbol) if _is_positive_power(expr) else True


def scaled_terms(expr: sp.Expr, symbol: sp.Symbol, factor: sp.Expr) -> sp.Expr:
    """The formula with this factor on each term that has the symbol. The other terms stay as they are."""
    if not expr.has(symbol):
        return expr
    if in_every_term(expr, symbol):
        return expr * factor
    if expr.is_Mul:
        first = next(part for part in expr.args if part.has(symbol))
        others = [part for part in expr.args if part is not first]
        return sp.Mul(scaled_terms(first, symbol, factor), *others)
    if _is_positive_power(expr):
        return scaled_terms(expr.base, symbol, factor ** (1 / expr.exp)) ** expr.exp
    return expr.func(
        *(term if term.is_negative else scaled_terms(term, symbol, factor) for term in expr.args)
    )


def _is_positive_power(expr: sp.Expr) -> bool:
    return bool(expr.is_Pow and expr.exp.is_number and expr.exp.is_positive)
