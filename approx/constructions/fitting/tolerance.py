"""The smallest network found for a target on a grid, from its values alone."""

import math
from collections.abc import Sequence

import numpy as np

from approx.building.construction import Construction
from approx.building.guarantee import Evidence, Guarantee
from approx.building.network import ReluNetwork
from approx.constructions.fitting.design import Design
from approx.constructions.fitting.jumps import refuse_jumps, refuse_steps
from approx.constructions.fitting.medians import hide_ramps
from approx.constructions.fitting.search import HARMLESS_JUMP, MAX_SAMPLES, Unresolved, smallest_design
from approx.constructions.lookup import THINNEST_EXPONENT, cell_constants, invisible_ramp
from approx.constructions.polynomials import Mesh
from approx.constructions.two_layer import THINNEST_RAMP, two_layer
from approx.measuring.distances import distance
from approx.networks.layer import Layer, require_size
from approx.targets.piecewise import GridTarget, PiecewiseConstant

ATTEMPTS = 12
ROUNDING_FLOOR = 1e-13
CLOSE_ENOUGH = 0.95
HOPELESS = 1.5
"""Correcting the budget changes a size by a few percent, so a design this many times a rival's has lost."""


def fit_grid(target: GridTarget, tol: float, p: float, rival: Construction | None = None) -> Construction:
    """The smallest network found whose L^p distance from the target is at most `tol`.

    It chooses the grid on each axis, the monomials, the accuracy of each gate and the ramp width. A network
    is accepted when the upper end of its measured error is within `tol`, and declares `tol` as its guarantee.
    A piece that cannot be resolved, as at an undeclared jump or a pole, is refused with the name of its cell.
    For p = infinity the target must be continuous across faces too.

    A `rival` is a network that is known to be within `tol`. It is returned, with no measuring, if the search
    has no hope of a smaller one.
    """
    zero = declaring_tolerance([Layer(np.zeros((1, target.dimension)))], target, tol, p, 1.0)
    if isinstance(target, PiecewiseConstant) and (p < math.inf or target.n_cells == 1):
        return _fit_constant(target, tol, p) if _norms(target, p)[-1] > tol else zero
    if tol < ROUNDING_FLOOR and target.sparsity:
        # Half the support lies above the median, which bounds the norm without the slower measurement.
        median = float(np.median(np.abs(target(_random_points(target, 1 << 12)))))
        _refuse_rounding(target, tol, median * math.exp((target.log_volume - math.log(2)) / p))
    if (norm := distance(zero, target, p, rtol=0.02)).upper <= tol:
        return zero
    if p == math.inf:
        refuse_steps(target, tol)
    _refuse_rounding(target, tol, norm.value)
    return _fit_smooth(target, tol, p, rival)


def declaring_tolerance(
    layers: Sequence[Layer],
    target: GridTarget,
    tol: float,
    p: float,
    ramp: float,
    method: Evidence = "sampled",
) -> Construction:
    """A network that declares the tolerance. `fit` returns it only if a measurement or a proof agrees."""
    return Construction(layers, target=target, declares=Guarantee(tol, p, method, "the tolerance"), ramp=ramp)


def _refuse_rounding(target: GridTarget, tol: float, norm: float) -> None:
    if tol < ROUNDING_FLOOR * norm:
        message = (
            f"The tolerance {tol:g} is below what float64 can resolve: the target's norm is at least about "
            f"{norm:.2g}, and the least tolerance is {ROUNDING_FLOOR:g} times the norm."
        )
        if tol > ROUNDING_FLOOR:
            message += f" If a piece has a pole, look at {target.cell_name(_worst_cube(target, None))}."
        raise ValueError(message)


def _norms(target: PiecewiseConstant, p: float) -> np.ndarray:
    """The L^p norm of the k smallest cells, for k = 0, ..., s."""
    sizes = np.sort(np.abs(target.values))
    if p < math.inf:
        sizes = np.exp(
            (np.logaddexp.accumulate(p * np.log(sizes)) - target.dimension * math.log(target.n_cells)) / p
        )
    return np.append(0, sizes)


def _fit_constant(target: PiecewiseConstant, tol: float, p: float) -> Construction:
    """Leave out the smallest cells, and take the widest ramp that Theorem 2's bound allows for the rest."""
    N, d, norms = target.n_cells, target.dimension, _norms(target, p)
    dropped = int(np.searchsorted(norms, 0.9 * tol, side="right")) - 1
    rows = np.argsort(np.abs(target.values), kind="stable")[dropped:]
    kept = target.restricted(rows) if dropped else target
    if N == 1:
        return declaring_tolerance(two_layer(kept, 2.0**-7).layers, target, tol, p, 2.0**-7, "proved")
    mesh = Mesh(kept, (1,) * d)
    exponent = ramp_exponent(mesh, 2 * kept.sup, tol - norms[dropped], p)
    ramp = 2.0 ** math.floor(min(exponent, -math.log2(d * N)))
    require_size((d + 2) * kept.sparsity, f"A network for {kept.sparsity:,} cells", "Raise the tolerance.")
    # The bound is loose by a modest factor, so the thinnest ramp that two layers allow may still do.
    if math.log2(ramp / THINNEST_RAMP) > -10 * p:
        width = max(ramp, THINNEST_RAMP)
        net = declaring_tolerance(
            two_layer(kept, width).layers, target, tol, p, width, "proved" if ramp == width else "sampled"
        )
        if ramp == width or _measured_error(net, tol) <= tol:
            return net
    return declaring_tolerance(cell_constants(mesh, ramp, kept.values), target, tol, p, ramp, "proved")


def ramp_exponent(mesh: Mesh, height: float, allowance: float, p: float) -> float:
    """log2 of a ramp width at which strips of error `height` have an L^p norm of at most `allowance`."""
    volume = math.log2(3 * mesh.sides.sum(dtype=float)) + mesh.target.log_volume / math.log(2)
    exponent = p * (math.log2(allowance) - math.log2(height)) - volume
    if exponent < THINNEST_EXPONENT:
        raise ValueError(
            f"At p = {p:g} this tolerance needs ramps thinner than 2^-1022, which float64 cannot hold. "
            "Raise the tolerance or lower p."
        )
    return exponent


def _fit_smooth(target: GridTarget, tol: float, p: float, rival: Construction | None) -> Construction:
    """Search within a budget of predicted error, measure the result, and correct the budget."""
    mesh = cubes = Mesh(target, (1,) * target.dimension)
    budget = first_budget = math.exp(math.log(tol) - target.log_volume / p)
    passed: list[Construction] = []
    safe, unsafe, previous = 0.0, math.inf, math.inf
    for _ in range(ATTEMPTS):
        try:
            chosen = smallest_design(mesh, budget, copies=1 if p < math.inf else 3)
        except Unresolved as failure:
            if passed:
                break
            raise _refusal(target, failure.row, tol) from None
        if rival and not passed and chosen.size > HOPELESS * rival.nonzeros:
            return rival
        net = _build(chosen, tol, p)
        ratio = _measured_error(net, tol) / tol
        if ratio <= 1:
            passed.append(net)
            safe = budget
        elif not passed and ratio > min(10, max(2, 0.8 * previous)) and p < math.inf:
            # The prediction is far off, so the nodes missed a feature. Start again from a finer grid.
            refuse_jumps(cubes, _worst_cube(target, net), HARMLESS_JUMP * first_budget)
            mesh = Mesh(target, tuple(2 * m + 1 for m in chosen.mesh.splits))
            budget, unsafe, previous = first_budget, math.inf, ratio
            continue
        else:
            unsafe, previous = budget, ratio
        if CLOSE_ENOUGH <= ratio <= 1 or len(passed) >= 3 or unsafe < safe / CLOSE_ENOUGH:
            break
        budget *= min(max(0.98 / max(ratio, 1e-9), 0.01), 30)
        budget = budget if safe < budget < unsafe else math.sqrt(safe) * math.sqrt(unsafe)
    if not passed:
        raise _refusal(target, _worst_cube(target, net), tol)
    return min(passed, key=lambda candidate: candidate.nonzeros)


def _build(chosen: Design, tol: float, p: float) -> Construction:
    """The network, with ramps that take a small part of the tolerance, or are hidden if p is infinite."""
    mesh, height = chosen.mesh, 32 * float(np.sum(np.abs(chosen.low) + 2 * chosen.radius))
    wanted = ramp_exponent(mesh, max(height, tol), tol / 10, p) if mesh.cut_axes and p < math.inf else 0
    ramp = invisible_ramp(mesh, wanted)
    net = ReluNetwork(chosen.layers(ramp))
    net = net if p < math.inf else hide_ramps(net, mesh.cut_axes)
    return declaring_tolerance(net.layers, mesh.target, tol, p, ramp)


def _measured_error(net: Construction, tol: float) -> float:
    """The error: roughly where that settles the matter, and the upper end of a close look otherwise."""
    rough = distance(net, net.target, net.p, rtol=0.03)
    if math.isfinite(rough.upper) and (rough.lower > tol or rough.upper < 0.9 * tol):
        return rough.value
    return distance(net, net.target, net.p).upper


def _worst_cube(target: GridTarget, net: Construction | None) -> int:
    """The row of the cube with the largest gap from `net`, or the largest value, at some random points."""
    x = _random_points(target, 1 << 19)
    return int(np.argmax(np.abs(target(x) - (net(x) if net else 0)))) // (len(x) // target.sparsity)


def _random_points(target: GridTarget, numbers: int) -> np.ndarray:
    """Equally many points in each cube, cube by cube, of about that many numbers in all."""
    d, rng = target.dimension, np.random.default_rng(0)
    shape = target.sparsity, max(4, numbers // (d * target.sparsity)), d
    return ((target.cells[:, None] + rng.random(shape)) / target.n_cells).reshape(-1, d)


def _refusal(target: GridTarget, row: int, tol: float) -> ValueError:
    return ValueError(
        f"The piece on {target.cell_name(row)} cannot be resolved to {tol:g}. It may have a jump or a pole "
        f"inside the cube, or vary too fast for {MAX_SAMPLES:,} values in dimension {target.dimension}. "
        "Put jumps on faces of the grid, or raise the tolerance."
    )
