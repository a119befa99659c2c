"""The value of one symbol at which the largest of some monomials is least."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from bounds.asymptotics.terms.dominance import Dominance
from bounds.asymptotics.terms.monomials import Powers, combine, powers, product, tidy
from bounds.asymptotics.terms.split import Unsplittable
from bounds.language.algebra import apply

_MOST_COMPARED = 8
_MOST_MEETINGS = 12


class Slope(NamedTuple):
    """coefficient x^exponent, as a term or as a constraint. One in log x alone still has a direction."""

    coefficient: Powers
    exponent: sp.Expr
    direction: int
    is_term: bool


def best_value(slopes: Sequence[Slope], x: sp.Symbol, known: Dominance) -> sp.Expr:
    """Where the largest falling term meets the largest rising one, or the nearest value that is allowed."""
    falling, rising = ([s for s in slopes if s.is_term and s.direction == way] for way in (-1, 1))
    lows, highs = ([_end(s) for s in slopes if not s.is_term and s.direction == way] for way in (-1, 1))
    if falling and rising:
        # Pruning compares every meeting with every other, which takes long and seldom shortens so many.
        pruning = known if len(falling) * len(rising) <= _MOST_MEETINGS else None
        meetings = [least([_meeting(down, up, x) for up in rising], pruning) for down in falling]
        return least([*highs, greatest([*lows, *meetings], pruning)], pruning)
    if falling or not lows:
        return least(highs, known) if highs else sp.S.One
    return greatest(lows, known)


def _end(constraint: Slope) -> sp.Expr:
    return product(combine((constraint.coefficient, -1 / constraint.exponent)))


def _meeting(falling: Slope, rising: Slope, x: sp.Symbol) -> sp.Expr:
    span = tidy(rising.exponent - falling.exponent)
    if span == 0:
        raise Unsplittable(x, "stands only in logarithms")
    return product(combine((falling.coefficient, 1 / span), (rising.coefficient, -1 / span)))


def least(values: Sequence[sp.Expr], known: Dominance | None) -> sp.Expr:
    """The minimum, without the values that are known not to matter."""
    return _extreme(sp.Min, values, known)


def greatest(values: Sequence[sp.Expr], known: Dominance | None) -> sp.Expr:
    """The maximum, without the values that are known not to matter."""
    return _extreme(sp.Max, values, known)


def _extreme(kind: type[sp.Expr], values: Sequence[sp.Expr], known: Dominance | None) -> sp.Expr:
    kept = list(dict.fromkeys(part for v in values for part in (v.args if isinstance(v, kind) else [v])))
    if known is not None and len(kept) <= _MOST_COMPARED:
        for value in kept[::-1]:
            pairs = [(value, other) if kind is sp.Max else (other, value) for other in kept if other != value]
            if any(_at_most(small, large, known) for small, large in pairs):
                kept.remove(value)
    return kept[0] if len(kept) == 1 else apply(kind, *kept)


def _at_most(small: sp.Expr, large: sp.Expr, known: Dominance) -> bool:
    if isinstance(small, sp.Max):
        return all(_at_most(part, large, known) for part in small.args)
    if isinstance(large, sp.Min):
        return all(_at_most(small, part, known) for part in large.args)
    return known.at_most(powers(small), powers(large))
