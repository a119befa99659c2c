"""Terms, points and methods in words."""

from collections.abc import Collection, Mapping, Sequence

import sympy as sp
from flint import arb, fmpq

from bounds.claims.basis import balls
from bounds.claims.basis.balls import Point
from bounds.claims.basis.region import precision_at
from bounds.claims.basis.terms import displayed
from bounds.language import printing


def text(expr: sp.Expr) -> str:
    return printing.text(displayed(expr))


def by_name(values: Mapping[sp.Symbol, sp.Expr]) -> dict[str, sp.Expr]:
    return {symbol.name.partition("#")[0]: displayed(values[symbol]) for symbol in sorted(values, key=str)}


def assignments(values: Mapping[str, sp.Expr]) -> str:
    """`a = b = 1, c = 2`."""
    names: dict[sp.Expr, list[str]] = {}
    for name, value in values.items():
        names.setdefault(value, []).append(name)
    return ", ".join(" = ".join([*group, printing.text(value)]) for value, group in names.items())


def beyond(symbols: Collection[sp.Symbol], threshold: int) -> str:
    """`m >= 100 and n >= 100`."""
    return " and ".join(f"{symbol} >= {text(sp.Integer(threshold))}" for symbol in sorted(symbols, key=str))


def sides(left: sp.Expr, right: sp.Expr, point: Point) -> tuple[str, str]:
    """The two values, with enough digits to tell them apart."""
    with precision_at(point):
        values = [balls.value(side, point) for side in (left, right)]
        for digits in (6, 12, 30, 100):
            one, other = (_number(value, digits) for value in values)
            # A fraction is hard to compare with a decimal.
            if "." in one + other and "/" in one + other:
                one, other = (_as_a_decimal(value, digits) for value in values)
            if one != other:
                return one, other
    return _number(values[0], 6), _number(values[1], 6)


def _number(value: balls.Number, digits: int) -> str:
    """Only digits that are certain. A long sum is known only between two bounds."""
    if isinstance(value, fmpq) and value.height_bits() < 20:
        return printing.text(balls.rational(value))
    ball = arb(value)
    if ball.rel_accuracy_bits() < 24:
        return ball.str(digits, more=True).strip("[]").strip().replace("+/-", "±")
    certain = min(digits, int(0.3 * ball.rel_accuracy_bits()) - 1)
    mantissa, e, exponent = ball.mid().str(certain, radius=False).partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + e + exponent.lstrip("+")


def _as_a_decimal(value: balls.Number, digits: int) -> str:
    """With all its digits, if it has few."""
    if not isinstance(value, fmpq) or value.q == 1:
        return _number(value, digits)
    return _number(arb(value), max(digits, 12) if 10**6 % value.q == 0 else digits)


def methods(used: Sequence[str]) -> str:
    named = [method for method in dict.fromkeys(used) if method != "real algebra"] or ["real algebra"]
    if any("exp and log" in method and not method.startswith("the monotonicity") for method in named):
        named = [method for method in named if not method.startswith("the monotonicity")]
    return "By " + "; ".join(named) + "."
