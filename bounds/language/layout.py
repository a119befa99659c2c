"""What plain text and LaTeX share: the digits of numbers, and which factors go where in a product."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal

import mpmath as mp
import sympy as sp

from bounds.language import constants
from bounds.language.constants import Held
from bounds.language.operators import OPERATORS, Call
from bounds.language.spelling import is_plain
from bounds.language.symbols import names


def number(value: float | mp.mpf | sp.Expr, digits: int = 6) -> str:
    """A float, an mpf or a sympy constant, to so many significant digits, however large."""
    if isinstance(value, sp.Basic):
        value = constants.digits(value, max(4 * digits + 4, 64))
    if isinstance(value, mp.mpf) and value and (abs(mp.mag(value)) >= 1000 or digits > 15):
        return mp.nstr(value, digits)
    return f"{float(value):.{digits}g}"


def looks_exact(digits: str) -> bool:
    """Whether a rounded number has so few figures left that a reader would take it for exact."""
    return len(digits.partition("e")[0].replace(".", "").strip("-0")) <= 4


def in_full(held: Held) -> bool:
    """Whether to print a held constant as its formula. Its digits would pass off exp(-1e-30) as 1."""
    looks_round = len(Decimal(number(held, 15).partition("e")[0]).normalize(Context()).as_tuple().digits) < 9
    numbers = held.formula.atoms(sp.Rational)
    return looks_round and not held.formula.has(*OPERATORS) and all(max(n.p, n.q) < 10**200 for n in numbers)


def decimal(value: sp.Rational) -> str | None:
    """1.37 for 137/100 and 1e-7 for a ten-millionth. None where a fraction or an integer reads better."""
    if value.q < 10 and abs(value.p) < 10**7:
        return None
    context = Context(prec=12)
    shown = context.divide(value.p, value.q).normalize(context)
    if shown.as_integer_ratio() != (value.p, value.q) or (value.q == 1 and len(shown.as_tuple().digits) > 4):
        return None
    # 1/32 has no more figures than 0.03125, and is how a proof writes it.
    if len(f"{abs(value.p)}{value.q}") <= len(shown.as_tuple().digits):
        return None
    return f"{shown:f}" if -4 <= shown.adjusted() < 7 else f"{shown:e}".replace("e+", "e")


def ordered_terms(total: sp.Add) -> list[sp.Expr]:
    """The terms in sympy's order, but led by a positive one."""
    terms = total.as_ordered_terms()
    return sorted(terms, key=lambda term: bool(term.as_coeff_Mul()[0] < 0))


def joined(terms: list[str]) -> str:
    """The terms as a sum."""
    return terms[0] + "".join(f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms[1:])


class Root(sp.Function):
    """A square root that sympy does not take apart. It stands only in what is being printed."""


def in_digits(value: sp.Expr) -> str:
    """A number as plain text writes it."""
    if value.is_Rational:
        return decimal(value) or str(value)
    return number(value, 15).replace("e+", "e")


def exponent_digits(value: sp.Rational) -> str:
    """-1/10 beside -1/4, although as a coefficient it would be -0.1."""
    return str(value) if 1 < value.q <= 20 else in_digits(value)


def _rank(factor: sp.Expr) -> int:
    """Numbers, constants, powers of symbols, then roots, functions, brackets and sums."""
    base = factor.as_base_exp()[0]
    if factor.has(*OPERATORS):
        return 7
    if isinstance(factor, Root):
        return 4
    if factor.is_number:
        return 0 if factor.is_Number or isinstance(factor, Held) else 1
    if isinstance(base, sp.Symbol | sp.Indexed):
        return 2 if str(base).startswith("C") else 3
    return 6 if base.is_Add else 5 if base.is_Function else 4


def is_divisor(factor: sp.Expr) -> bool:
    """1/m and 1/(1 - gamma)^2 go below the line. m^(-2) and m^(-1/2) stay powers, as rates are written."""
    return _has_negative_whole_power(factor) and (factor.exp == -1 or factor.base.is_Add)


def _has_negative_whole_power(factor: sp.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Integer and factor.exp < 0)


def _is_rooted(factor: sp.Expr) -> bool:
    return bool(
        factor.is_Pow and factor.exp.is_Rational and factor.exp.q == 2 and not isinstance(factor.base, Held)
    )


def _raised(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    return base if exponent == 1 else sp.Pow(base, exponent, evaluate=False)


def _under_one_root(size: sp.Expr, factors: list[sp.Expr], is_a_rate: bool) -> tuple[sp.Expr, list[sp.Expr]]:
    """sympy takes sqrt(L/(2n)) apart into sqrt(2) sqrt(L) n^(-1/2)/2. This puts it together again."""
    rooted = [factor for factor in factors if _is_rooted(factor)]
    surds = [factor for factor in rooted if factor.base.is_Integer and factor.exp > 0]
    if len(rooted) < 2 or (is_a_rate and not surds):
        return size, factors
    radicand = math.prod(int(surd.base) for surd in surds)
    shared = math.gcd(radicand, size.q) if size.is_Rational else 1
    inside = [_raised(factor.base, 2 * factor.exp) for factor in rooted if factor not in surds]
    others = [factor for factor in factors if factor not in rooted]
    scale = sp.Rational(radicand, shared**2)
    if all(factor.exp < 0 for factor in rooted if factor not in surds) and scale.p == 1:
        inverse = [_raised(factor.base, -2 * factor.exp) for factor in rooted if factor not in surds]
        return size * shared, [*others, _raised(_root(1 / scale, inverse), sp.S.NegativeOne)]
    return size * shared, [*others, _root(scale, inside)]


def _root(scale: sp.Expr, factors: list[sp.Expr]) -> sp.Expr:
    return Root(scale, *factors, evaluate=False)


def fraction(
    factors: Sequence[sp.Expr], typed: Sequence[str] = (), is_set: bool = False, is_radicand: bool = False
) -> tuple[str, list[sp.Expr], list[sp.Expr]]:
    """The sign of a product, and its factors above and below the line.

    A product in one symbol is written as a rate, with powers. One in several has a single square root.

    Args:
        factors: The product's factors.
        typed: The names in the order in which their factors should stand.
        is_set: Whether it is set in type, where a fraction reads better than in a line of text.
        is_radicand: Whether it stands under a root.
    """
    flat = [part for factor in factors for part in sp.Mul.make_args(factor)]
    coefficient = sp.Mul(*(factor for factor in flat if factor.is_Number))
    size, rest = abs(coefficient), [factor for factor in flat if not factor.is_Number]
    if as_digits := [factor for factor in rest if isinstance(factor, Held) and not in_full(factor)]:
        size = sp.Float(constants.digits(sp.Mul(size, *as_digits)), 20)
        rest = [factor for factor in rest if factor not in as_digits]
    if not is_radicand:
        in_roots = names(sp.Tuple(*(rest if is_set else filter(_is_rooted, rest))))
        size, rest = _under_one_root(size, rest, is_a_rate=len(in_roots) < 2)

    powers = [factor.exp for factor in rest if factor.is_Pow and factor.exp.could_extract_minus_sign()]
    is_a_rate = len(names(sp.Tuple(*rest))) < 2 or any(
        not (power.is_Integer or power == -sp.S.Half) for power in powers
    )
    all_below = is_radicand or (not is_a_rate and (is_set or any(map(is_divisor, rest))))

    def place(factor: sp.Expr) -> tuple[object, ...]:
        first = min((typed.index(name) for name in names(factor) if name in typed), default=len(typed))
        is_a_root = is_set and factor.is_Pow and factor.exp == sp.S.Half and not factor.is_number
        return max(_rank(factor), 4 * bool(is_a_root)), first, sp.default_sort_key(factor)

    split = size.is_Rational and decimal(size) is None
    above, below = ([sp.Integer(size.p)], [sp.Integer(size.q)]) if split else ([size], [])
    for factor in rest:
        goes_below = _has_negative_whole_power(factor) or (
            is_set and factor.is_Pow and factor.exp == -sp.S.Half
        )
        if is_divisor(factor) or (all_below and goes_below):
            below.append(_raised(factor.base, -factor.exp))
        else:
            above.append(factor)
    above, below = (sorted((factor for factor in side if factor != 1), key=place) for side in (above, below))
    return "-" if coefficient < 0 else "", above or [sp.S.One], below


def evident_functions(expr: sp.Basic) -> set[str]:
    """The undefined functions that a reader sees to be functions, as in N(x), but not in N(x/2) alone."""

    def is_evident(call: sp.Expr) -> bool:
        first, *others = call.args
        return bool(others) or (first.is_Symbol and is_plain(first.name)) or (first.is_Integer and first >= 0)

    return {call.name for call in expr.atoms(Call) if is_evident(call)}


def is_word(expr: sp.Expr) -> bool:
    """Whether `expr` needs no brackets as the base or the exponent of a power."""
    if isinstance(expr, Held) and in_full(expr):
        return False
    if expr.is_Number or isinstance(expr, Held):
        return in_digits(expr).replace(".", "").isdigit()
    return bool(expr.is_Atom) or isinstance(expr, sp.Indexed)
