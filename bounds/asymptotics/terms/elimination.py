"""Minimising the largest of some monomials, under constraints that are monomials too.

In logarithms this is a linear programme, and Fourier-Motzkin elimination solves it with symbolic exponents.
A row that rises with a symbol and one that falls have a weighted geometric mean that is free of it. Once all
the chosen symbols are gone, the largest remaining term is the minimum, and the remaining constraints say
when there is a feasible point.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import sympy as sp

from bounds.asymptotics.terms.monomials import Powers, combine, tidy

MOST_PAIRS = 64


class TooManyPairs(ValueError):
    """The elimination would take long."""


class Row(NamedTuple):
    """A term, which is to be small, or else a constraint: the monomial is at most 1.

    `weights` has the power of each of the first rows, by its number, in this one.
    """

    monomial: Powers
    is_term: bool
    weights: Powers


def numbered(terms: Sequence[Powers], constraints: Sequence[Powers]) -> list[Row]:
    """The first rows."""
    return [
        Row(monomial, number < len(terms), {sp.Integer(number): sp.S.One})
        for number, monomial in enumerate((*terms, *constraints))
    ]


def eliminate(
    rows: Sequence[Row], x: sp.Expr, sign: Callable[[sp.Expr], int | None], weighted: bool = True
) -> list[Row]:
    """The rows that remain at the best value of x. A row whose exponent has no known sign is left out.

    Unless `weighted`, the weights only say which of the first rows a row draws on, which is much quicker.
    """
    signs = [sign(row.monomial[x]) if x in row.monomial else 0 for row in rows]
    flat, rising, falling = (
        [row for row, s in zip(rows, signs, strict=True) if s == way] for way in (0, 1, -1)
    )
    if len(rising) * len(falling) > MOST_PAIRS:
        raise TooManyPairs(f"its falling and rising terms make over {MOST_PAIRS} pairs")
    pairs = {frozenset((*up.weights, *down.weights)): (up, down) for down in falling for up in rising}
    # A row that draws on more of the first rows than another does is a mean of others, and adds nothing.
    older = [frozenset(row.weights) for row in flat]
    needed = [
        pair
        for drawn, pair in pairs.items()
        if not any(other <= drawn for other in older) and not any(other < drawn for other in pairs)
    ]
    return flat + [_mean(up, down, x, weighted) for up, down in needed]


def _mean(up: Row, down: Row, x: sp.Expr, weighted: bool) -> Row:
    is_term = up.is_term or down.is_term
    drawn = dict.fromkeys((*up.weights, *down.weights), sp.S.One)
    # The weights are chosen to cancel x, so its power need not be worked out.
    rest_up, rest_down = ({base: a for base, a in row.monomial.items() if base != x} for row in (up, down))
    if not (rest_up or rest_down or weighted):
        return Row({}, is_term, drawn)
    of_up, of_down = -down.monomial[x], up.monomial[x]
    # The weights of the terms add up to 1, so that the mean is a term of the same size.
    whole = of_up * int(up.is_term) + of_down * int(down.is_term) or of_down
    of_up, of_down = tidy(of_up / whole), tidy(of_down / whole)
    weights = combine((up.weights, of_up), (down.weights, of_down)) if weighted else drawn
    return Row(combine((rest_up, of_up), (rest_down, of_down)), is_term, weights)
