"""The terms that a regression needs, chosen by leave-one-out cross-validation.

The candidates are least squares and additive splines, each with slopes that the actions share or not. The
best of them is then grown a term at a time, as in multivariate adaptive regression splines. No coefficient
is shrunk: a penalty that helps to predict also erases small effects, and their loss adds up over stages.
"""

from __future__ import annotations

from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from qdepth.learn.span import Span
from qdepth.learn.terms import ANY_ACTION, ONE, Terms, crossed

MOST_ROWS = 8000
"""Terms are chosen on this many rows, evenly spread."""

MOST_TERMS = 400
"""The most terms that a candidate has before it grows."""

MOST_STEPS = 24
SEARCHED_COLUMNS = 8
SEARCHED_ACTIONS = 4

MIDDLE = 2
SQUARE = [(MIDDLE, 0, 2)]
SPLINE = [(MIDDLE, 1, 2), (MIDDLE, -1, 2)]
"""With a straight line, these span the quadratic splines that have a knot at the median."""

OUTWARD = [(0, -1), (1, -1), (2, -1), (2, 1), (3, 1), (4, 1)]
BENDS = [(knot, side, power) for power in (0, 1, 2) for knot, side in OUTWARD]


def select(
    points: NDArray,
    targets: NDArray,
    actions: NDArray,
    levels: Span,
    *,
    n_state: int | None = None,
    n_kept: int = 0,
    sparse: bool = False,
) -> Terms:
    """The terms that best predict `targets` from `points`, shape (n, d), beyond the span of `levels`.

    Args:
        n_state: Only so many leading columns get a slope for each action without proving that they need it.
        n_kept: So many trailing columns always keep their slope.
        sparse: Whether the other columns too must prove that they need a slope. They also may if they are
            more than a tenth as many as the rows.
    """
    if (stride := -(-len(targets) // MOST_ROWS)) > 1:
        points, targets, actions = points[::stride], targets[::stride], actions[::stride]
        levels = Span.of(levels.groups[::stride], len(levels.counts)).with_terms(levels.basis[:, ::stride])
    n, d = points.shape
    terms = Terms.none(points)
    if not d or np.ptp(levels.residuals(targets)) <= 1e-12 * np.abs(targets).max():
        return terms
    ends = points.min(axis=0), points.max(axis=0)
    varying = np.flatnonzero(ends[0] < ends[1])
    graded = np.flatnonzero(((ends[0] < points) & (points < ends[1])).any(axis=0))
    taken = np.bincount(actions)
    others = np.argsort(-taken, kind="stable")[1 : np.count_nonzero(taken)]

    def grown(start: tuple[Terms, Span], products: NDArray) -> tuple[Terms, Span]:
        values = terms.of(products).at(points, actions)
        return terms.of(np.vstack([start[0].products, products])), start[1].with_terms(values)

    def fits(start: tuple[Terms, Span], products: NDArray) -> bool:
        return 0 < len(products) <= min((n - start[1].size) // 2 - len(start[0]), MOST_TERMS - len(start[0]))

    def error(candidate: tuple[Terms, Span]) -> float:
        return candidate[1].errors(targets).sum()

    terms, splines = terms.with_bends(points, graded[: MOST_TERMS // 2], SPLINE)
    bare = grown((terms, levels), crossed(1 + varying[varying >= d - n_kept]))
    lines = crossed(1 + varying[varying < d - n_kept])
    starts = [bare] if sparse or 10 * len(lines) > n or not fits(bare, lines) else []
    if not sparse and fits(bare, lines):
        candidates = [grown(bare, lines)]
        own = crossed(1 + varying[varying < (d if n_state is None else n_state)], others)
        for products in (own, crossed(splines.ravel())):
            candidates += [grown(start, products) for start in candidates if fits(start, products)]
        starts.append(min(candidates, key=error))
    search = (points, targets, actions, graded, others[:SEARCHED_ACTIONS])
    return min((_grow(*start, *search) for start in starts), key=error)[0]


def _grow(
    terms: Terms,
    span: Span,
    points: NDArray,
    targets: NDArray,
    actions: NDArray,
    graded: NDArray,
    others: NDArray,
) -> tuple[Terms, Span]:
    """Add the best term while it is too clear to be chance, and helps on held-out rows."""
    pool, d = _Pool(points, actions, others), points.shape[1]
    terms, squares = terms.with_bends(points, graded, SQUARE)
    pool.add(terms, span, np.append(1 + np.arange(d), squares))
    residuals, error = span.residuals(targets), span.errors(targets).sum()
    # Bends and products are sought in the few columns that matter most, so the work is linear in columns.
    clarity = np.zeros(d)
    np.maximum.at(clarity, terms.pieces[pool.products[:, 1], 0].astype(int), pool.gains(residuals))
    lines = terms.of(crossed(1 + np.arange(d))).shapes(points)
    clarity = clarity / max(residuals.var(), 1e-300) + (lines @ targets) ** 2 / len(targets) / targets.var()
    searched = np.argsort(-clarity)[:SEARCHED_COLUMNS]
    terms, bends = terms.with_bends(points, np.intersect1d(searched, graded), BENDS)
    pool.add(terms, span, bends.ravel())
    pool.add(terms, span, np.array([*combinations(1 + searched, 2)], np.intp).reshape(-1, 2))
    partners = np.append(1 + searched, bends[:, : 2 * len(OUTWARD)])
    if terms.kind:
        # One far value can spoil a product of two lines. A line times a bounded piece then takes its place.
        pool.add(terms, span, np.array([*product(1 + searched[:4], partners)], np.intp), [ANY_ACTION])
    for _ in range(min(MOST_STEPS, (len(targets) - span.size) // 10)):
        if error <= 1e-20 * (targets @ targets):
            break
        for best in pool.clearest(span, residuals):
            wider = span.with_terms(pool.values[best, None])
            if (less := wider.errors(targets).sum()) < error:
                break
        else:
            break
        pool.discount(wider.basis[len(span.basis) :])
        span, error, residuals = wider, less, wider.residuals(targets)
        terms = terms.of(np.vstack([terms.products, added := pool.products[best]]))
        if added[3] == ONE and (added[1] > d or added[2] != ONE) and len(pool.values) < 1200:
            factors = np.tile(added[1:3][added[1:3] != ONE], (len(partners), 1))
            pool.add(terms, span, np.column_stack([factors, partners]), [added[0]])
    return terms, span


class _Pool:
    """The terms that may yet be added, with the squared length of the part of each that would be new."""

    def __init__(self, points: NDArray, actions: NDArray, others: NDArray) -> None:
        self.points, self.actions, self.offered = points, actions, [ANY_ACTION, *others]
        self.products, self.values = np.empty((0, 4), np.intp), np.empty((0, len(points)))
        self.novelty, self.hurdles = np.empty((2, 0))

    def add(self, terms: Terms, span: Span, pieces: NDArray, actions: list[int] | None = None) -> None:
        products = crossed(pieces, actions or self.offered)
        values = terms.of(products).shapes(self.points)
        everywhere, own = np.einsum("pn,pn->p", values, values), products[:, 0] != ANY_ACTION
        values[own] *= products[own, :1] == self.actions
        squares = np.einsum("pn,pn->p", values, values)
        novelty = squares - (values @ span.means) ** 2 @ span.counts
        novelty -= np.sum((values @ span.basis.T) ** 2, axis=1)
        # A term that is large only where its action is not taken would extrapolate, unseen by any residual.
        shares = np.where(own, np.bincount(self.actions)[products[:, 0]] / len(self.actions), 1)
        new = (novelty > 1e-7 * squares) & (2 * squares >= shares * everywhere)
        # The largest of k idle squared t statistics is about 2 log k.
        hurdle = 2 + 2 * np.log(4 + len(self.values) + np.count_nonzero(new))
        self.products, self.values = (
            np.vstack([self.products, products[new]]),
            np.vstack([self.values, values[new]]),
        )
        self.novelty = np.append(self.novelty, novelty[new])
        self.hurdles = np.append(self.hurdles, np.full(np.count_nonzero(new), hurdle))

    def discount(self, basis: NDArray) -> None:
        """Allow for terms that have joined the span."""
        left = self.novelty - np.sum((self.values @ basis.T) ** 2, axis=1)
        self.novelty = np.where(left > 1e-7 * self.novelty, left, np.inf)

    def gains(self, residuals: NDArray) -> NDArray:
        """How much each term would lower the sum of squares."""
        return (self.values @ residuals) ** 2 / self.novelty

    def clearest(self, span: Span, residuals: NDArray) -> NDArray:
        """A few terms that clear their hurdle, best first. One that only fits an outlier does not."""
        noise = residuals @ residuals / (len(residuals) - span.size)
        margins = self.gains(residuals) / noise - self.hurdles
        best = np.argsort(-margins)[:8]
        best = best[margins[best] > 0]
        pulls = span.residuals(self.values[best]) * residuals
        return best[pulls.sum(axis=1) ** 2 > self.hurdles[best] / 2 * np.sum(pulls**2, axis=1)]
