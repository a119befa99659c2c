"""Opening the brackets of an order, so that D sqrt((G^2 + 4 G^2 T)/T) reads as D G/sqrt(T) + D G."""

from collections.abc import Sequence

import sympy as sp

from bounds.asymptotics.terms.dominance import Dominance
from bounds.asymptotics.terms.monomials import Powers, powers, replaced, without_numbers
from bounds.language.symbols import free_symbols

_MOST_TERMS = 12


def opened(terms: Sequence[Powers], known: Dominance) -> list[Powers]:
    """Terms whose sum has the same order. A bracket is opened only if that lets some symbol combine.

    For p > 0 and a, b >= 0, (a + b)^p is within a factor 2^max(p, 1) of a^p + b^p.
    """
    pieces = [piece for term in terms for piece in _pieces(term, known)]
    if not len(terms) < len(pieces) <= _MOST_TERMS:
        return list(terms)
    return [pieces[place] for place in known.largest(pieces)]


def _pieces(term: Powers, known: Dominance) -> list[Powers]:
    for base, exponent in term.items():
        if not (base.is_Add and exponent.is_Rational and exponent > 0):
            continue
        rest = {other: a for other, a in term.items() if other != base}
        mentions = [x for part in (*base.args, sp.Tuple(*rest)) for x in free_symbols(part)]
        parts = [powers(part) for part in base.args]
        if len(set(mentions)) < len(mentions) and all(_is_never_negative(part, known) for part in parts):
            return [
                piece
                for part in parts
                for piece in _pieces(replaced(term, {base: without_numbers(part)}), known)
            ]
    return [term]


def _is_never_negative(monomial: Powers, known: Dominance) -> bool:
    return all(
        known.sign(base) == 1 or (isinstance(base, sp.log) and known.at_most({}, powers(base.args[0])))
        for base in monomial
    )
