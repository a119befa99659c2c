"""An explicit bound on the error of `approx.deep`. docs/constructions.md derives all of it but the rounding.

Here L is the manual's ℓ. The constant κ = Σ_α 2^(ν(α)/2) ‖T_α‖, where the norm sums absolute coefficients,
gives A_0 ≤ κB, and Σ_(α≠0) A_α ≤ u A_0. The default ramp is at most M^(-1-rp) (1 + κ)^(-p) / 3d, and
n^(1/d) ≤ 2m, which gives the manual's sharp form. In float64, k stops at k^(2L) = 2^54 and τ at 2^-1022.

Rounding. Let ε = 2^-53 and q = u + 1, and let K count the monomials. Let η bound the error in a computed
value of a piece, taking each operation and library function to be right to 4 units in the last place. Let H
be the sum of B, η and the fit's term, so that it bounds the Taylor polynomials. To first order:

    the values of the piece, in the fit and in the comparison          (1 + Λ) η, and Λ ≤ κ
    nodes move by 16Mε in y, and by Markov's inequality a
      polynomial's slope is at most u² times its size                  16 Λ d u² M H ε
    d Chebyshev transforms, and the change to monomials                κ (20 d q² + K + d) H ε
    faces and M x_i are rounded, which moves y by 10Mε                 12 Λ d q² M H ε
    a sawtooth stage sums k hinges of size k, which acts as a shift
      of 4kε in z; a gate has 2L stages, each k times weaker than
      the last, and a factor 4 A_α                                     (128k + 32d + 8L + 352) A_α ε a gate
    the output's sum                                                   12 d A_0 ε

So the bracket of the bound gains (1 + κ) η + 256 ε [κ (d q² M + K) H + (k + L + d) Σ_(α≠0) A_α]. That covers
the stored weights and the float64 pass alike.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from _qdepth_base.checks import positive_number
from approx.constructions.blueprint import Blueprint, blueprint
from approx.constructions.fitting.medians import SHIFT
from approx.targets.grid import lattice
from approx.targets.piecewise import GridTarget

INSIDE = 1 - 1e-9
MAX_PROBES = 256
ROUNDINGS = 256 * 2.0**-53
"""256 ε, which leaves room for the products of the first-order effects in the table above."""
LEAST_HEIGHT = 1e-280
"""Covers underflow, and gates whose scale is too small to invert."""
LEAST_JUMP = 1e-12
"""In the sup norm, a step across a face that is no more than this share of the values counts as rounding."""


@dataclass(frozen=True)
class DeepBound:
    """A bound on the L^p error, as the sum of four parts.

    Attributes:
        fit: From replacing each piece by local polynomials.
        gates: From multiplying with ReLU gates.
        ramps: From the strips below the faces.
        rounding: From float64, in the values of the pieces, in the weights and in running them.
        method: `proved` if c0 and the sup were given or enclosed, and `sampled` if one was estimated
            or p is infinite.
        c0: The Hölder constant used. None if the residual of the fit was sampled instead.
        sup: The bound on |f| used.

    Examples:
        >>> target = approx.PiecewiseSmooth(2, {(0,): sympy.Symbol("x1") ** 2})
        >>> bound = approx.deep_bound(target, smoothness=2, n=8)
        >>> bound.method, bound.fit > bound.rounding
        ('proved', True)
    """

    fit: float
    gates: float
    ramps: float
    rounding: float
    method: Literal["proved", "sampled"]
    c0: float | None
    sup: float

    @property
    def value(self) -> float:
        """The bound."""
        return self.fit + self.gates + self.ramps + self.rounding

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.value:.3g}, {self.method}"


def deep_bound(
    target: GridTarget,
    smoothness: float,
    n: float,
    p: float = 2,
    *,
    ramp: float | None = None,
    c0: float | None = None,
    sup: float | None = None,
) -> DeepBound:
    """A bound on the L^p error of `deep` with the same arguments, without building the network.

    A constant that is not given is enclosed by interval arithmetic if the pieces are formulas whose
    derivatives take at most 5,000 operations, and is otherwise estimated from samples. A given one that the
    samples contradict is refused. A piece that cannot be enclosed is taken to be computed to within 2^-47 of
    `sup`.

    Args:
        target: The function to approximate.
        smoothness: r.
        n: As in `deep`.
        p: The norm.
        ramp: As in `deep`.
        c0: The Hölder constant of Lin et al., eq. (15).
        sup: A bound on |f|.

    Returns:
        The bound, with its four parts and the constants that it used.

    Examples:
        >>> target = approx.PiecewiseSmooth(2, {(0,): sympy.Symbol("x1") ** 2})
        >>> coarse, fine = (approx.deep_bound(target, smoothness=2, n=n) for n in (8, 80))
        >>> round(coarse.fit / fine.fit)
        100
    """
    from approx.targets.derivative_bounds import enclose_holder, enclose_rounding, enclose_sup

    plan = blueprint(target, smoothness, n, p, ramp)
    for name, value in (("c0", c0), ("sup", sup)):
        if value is not None and value != 0:
            positive_number(value, name)

    # The constants of the target: given, enclosed, or else estimated from samples.
    both_given = c0 is not None and sup is not None
    c0 = enclose_holder(target, plan.r) if c0 is None else float(c0)
    sup = enclose_sup(target) if sup is None else float(sup)
    eta = enclose_rounding(target)
    all_enclosed = c0 is not None and sup is not None and eta is not None
    seen_residual, seen_size = _sampled(plan)
    B = seen_size if sup is None else sup

    # The four terms, each as a bound on the L^p mean of its error over the support.
    fit = seen_residual if c0 is None else _fit_term(plan, c0)
    gates = _gate_term(plan)
    ramps = _ramp_term(plan, B) if plan.p < math.inf else _median_term(plan, c0)
    rounding = _rounding_term(plan, B, fit, eta or 0.0)

    if seen_size > B + rounding:
        raise ValueError(f"sup = {B:g} is no bound on the target, which reaches {seen_size:g}.")
    if seen_residual > fit + rounding:
        raise ValueError(
            f"The target is not ({plan.r:g}, {c0:g})-smooth: local polynomials miss it by "
            f"{seen_residual:.3g}, where that would allow {fit:.3g}. Raise c0 or lower the smoothness."
        )

    # The support has the volume ρ = s/N^d, so a mean over it becomes a norm by the factor ρ^(1/p).
    share = math.exp(target.log_volume / plan.p) if target.sparsity else 0.0
    return DeepBound(
        fit=share * fit,
        gates=share * gates,
        ramps=share * ramps,
        rounding=share * rounding,
        method="proved" if (both_given or all_enclosed) and plan.p < math.inf else "sampled",
        c0=c0,
        sup=B,
    )


def _fit_term(plan: Blueprint, c0: float) -> float:
    """Step 1: |f - P| ≤ D c0 (2M)^(-r) on each cell."""
    d = len(plan.mesh.splits)
    u = plan.degree
    v = plan.r - u
    # A point is within h of its cell's centre on each axis.
    h = 1 / (2 * plan.side)
    # Taylor's remainder at the centre is at most c0 (d h)^u (√d h)^v / ((v + 1)···(v + u)).
    remainder = c0 * d ** (u + v / 2) * h**plan.r / math.prod(v + j for j in range(1, u + 1))
    # The fit keeps the Taylor polynomial, and magnifies the remainder by at most Λ = (Σ 2^ν(α))^(1/2).
    nu = np.count_nonzero(plan.indices, axis=1)
    Lambda = math.sqrt(np.sum(2.0**nu))
    return (1 + Lambda) * remainder


def _gate_term(plan: Blueprint) -> float:
    """Step 2: the gate of α ≠ 0 errs by at most A_α k^(-2L), and later gates multiply that by |y| ≤ 1."""
    A = plan.scales
    k = float(plan.teeth)
    L = plan.stages
    return float(A[1:].sum()) * k ** (-2 * L)


def _ramp_term(plan: Blueprint, B: float) -> float:
    """Step 3: in the strips below the faces, |f - net| ≤ |f| + |net| ≤ B + A_0."""
    d = len(plan.mesh.splits)
    M = plan.side
    A0 = float(plan.scales[0])
    # The strips that touch a cube take up at most this share of its volume, as M τ ≤ 1/4d.
    strips = 3 * d * M * plan.ramp
    return (B + A0) * strips ** (1 / plan.p)


def _median_term(plan: Blueprint, c0: float | None) -> float:
    """In the sup norm, a median lies between values from outside the strips, within SHIFT on each axis.

    This estimates how far the target moves over that distance, so the bound is never called proved.
    """
    d = len(plan.mesh.splits)
    A0 = float(plan.scales[0])
    # A polynomial whose coefficients sum to A_0 has a slope of at most A_0 · degree in y, and y = 2M x.
    smooth = A0 * (plan.degree + 1) * 2 * plan.side * d * SHIFT
    rough = (c0 or 0.0) * (d * SHIFT) ** min(plan.r, 1)
    return smooth + rough + d * LEAST_JUMP * A0


def _rounding_term(plan: Blueprint, B: float, fit: float, eta: float) -> float:
    """What float64 adds, if each computed value of a piece is off by at most `eta`."""
    K, d = plan.indices.shape
    q = plan.degree + 1
    M = plan.side
    # H bounds the Taylor polynomials, as they are computed.
    H = max(B + fit + eta, LEAST_HEIGHT)
    # The values' own error enters through the fit, whose norm is at most κ, and again in the comparison.
    from_values = (1 + plan.kappa) * eta
    # Rounded nodes, faces and transforms move the polynomial.
    from_fitting = plan.kappa * (d * q**2 * M + K) * H
    # Each gate sums k hinges in each of its 2L stages.
    from_gates = (plan.teeth + plan.stages + d) * float(plan.scales[1:].sum())
    return from_values + ROUNDINGS * (from_fitting + from_gates)


def _sampled(plan: Blueprint) -> tuple[float, float]:
    """The largest |f - polynomial| and |f| at the extrema of a Chebyshev polynomial, corners included."""
    d = len(plan.mesh.splits)
    q = plan.degree + 2
    if q**d <= MAX_PROBES:
        picks = lattice([q] * d)
    else:
        picks = np.random.default_rng(0).integers(q, size=(MAX_PROBES, d))
    y = INSIDE * np.cos(np.pi * picks / (q - 1))
    monomials = np.prod(y ** plan.indices[:, None], axis=2)
    residual, largest, start = 0.0, 0.0, 0
    for block in plan.mesh.values(y):
        fitted = plan.coefficients[start : start + len(block)] @ monomials
        residual = max(residual, np.abs(block - fitted).max())
        largest = max(largest, np.abs(block).max())
        start += len(block)
    return float(residual), float(largest)
