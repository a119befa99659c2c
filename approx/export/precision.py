"""Refuse an export in float32 that would lose what the network was built to achieve."""

import math

import numpy as np

from ..construction import Construction
from ..distances import distance
from ..evaluator.kinks import cut_axes
from ..gates import Gate
from ..layer import Array, Layer
from ..network import ReluNetwork
from ..passes import tile_points

# The share of its own error that a network may gain.
SLACK = 0.05
# For a network with no known error: the change allowed in a value, as a share of the largest value.
DEFAULT_CHANGE = 1e-5
# What a few float32 roundings do to a network that is otherwise exact.
EXACT_CHANGE = 1e-6
# float32 moves a face by up to 2^-25, which is 0.3% of this ramp.
SAFE_RAMP = 1e-5
N_PROBES = 4096
USE_FLOAT64 = "Export with dtype='float64', which changes nothing"


def in_float32(net: ReluNetwork, tol: float | None) -> ReluNetwork:
    """The network with its weights rounded to float32, if that keeps its accuracy.

    With `tol`, no value may change by more than that at the points tried. Without, a construction or a gate
    must keep its error within SLACK, and any other network its values within DEFAULT_CHANGE.
    """
    if tol is not None and not tol > 0:
        raise ValueError(f"tol must be a positive number; got {tol}.")
    rounded = _rounded(net)
    if isinstance(net, Construction) and tol is None:
        _require_same_error(net, rounded)
        return rounded
    points = _probes(net)
    values = net.layerwise(points).reshape(len(points), -1)
    change = float(np.nan_to_num(np.abs(_float32_pass(rounded, points) - values), nan=np.inf).max())
    if tol is not None:
        allowed, why = tol, f"tol={tol:g}"
    elif isinstance(net, Gate) and net.error_bound:
        allowed, why = SLACK * net.error_bound, f"{SLACK:.0%} of its error bound {net.error_bound:.3g}"
    else:
        allowed, why = DEFAULT_CHANGE * np.abs(values).max(), f"{DEFAULT_CHANGE:g} of its largest value"
    if change > allowed:
        raise ValueError(
            f"float32 would change this network's values by up to {change:.2g}, which is more than {why}. "
            f"{USE_FLOAT64}, or accept the change with tol={1.1 * change:.2g}."
        )
    return rounded


def _remedy(net: ReluNetwork) -> str:
    if isinstance(net, Construction) and net.ramp < SAFE_RAMP:
        return f"{USE_FLOAT64}, or build the network with ramp={SAFE_RAMP:g} or wider, and so a larger error."
    return f"{USE_FLOAT64}."


def _rounded(net: ReluNetwork) -> ReluNetwork:
    limits = np.finfo(np.float32)
    largest = max(
        np.abs(part).max(initial=0) for layer in net.layers for part in (layer.weight.data, layer.bias)
    )
    if largest > float(limits.max):
        raise ValueError(f"A weight of size {largest:.2g} would overflow in float32. {_remedy(net)}")
    return ReluNetwork(
        [Layer(layer.weight.astype(np.float32), layer.bias.astype(np.float32)) for layer in net.layers]
    )


def _require_same_error(net: Construction, rounded: ReluNetwork) -> None:
    """Rounded weights move faces and ramps, which `distance` sees. Rounded sums add noise everywhere."""
    before, after = (distance(model, net.target, net.p, rtol=SLACK / 5).value for model in (net, rounded))
    points = _support_probes(net)
    values = rounded.layerwise(points)
    noise = np.nan_to_num(np.abs(_float32_pass(rounded, points)[:, 0] - values), nan=np.inf)
    share = net.target.sparsity / net.target.n_cells**net.target.dimension
    after += _norm(noise, net.p) * share ** (1 / net.p)
    if not after <= (1 + SLACK) * before and not (
        before == 0 and after <= EXACT_CHANGE * np.abs(values).max()
    ):
        raise ValueError(
            f"float32 would raise this network's L^{net.p:g} error from {before:.2g} to about {after:.2g}. "
            + _remedy(net)
        )
    faces = _probes(net)
    values, near = _float32_pass(rounded, faces), np.abs(net.layerwise(np.vstack([faces, points]))).max()
    if (
        net.depth == 2
        and net.ramp < SAFE_RAMP
        and not np.abs(values[:, 0] - net.layerwise(faces)).max() <= SLACK * near
    ):
        raise ValueError(
            f"float32 cannot hold ramps of width {net.ramp:g}: values on the faces would be wrong. {_remedy(net)}"
        )


def _norm(values: Array, p: float) -> float:
    top = float(values.max())
    return (
        top * float(np.mean((values / top) ** p)) ** (1 / p) if 0 < top < math.inf and p < math.inf else top
    )


def _support_probes(net: Construction) -> Array:
    """Uniform float32 points in the cubes where the target is not 0."""
    rng, target = np.random.default_rng(0), net.target
    corners = rng.choice(target.cells, N_PROBES) if target.sparsity else 0
    return (
        ((corners + rng.random((N_PROBES, target.dimension))) / target.n_cells)
        .astype(np.float32)
        .astype(float)
    )


def _probes(net: ReluNetwork) -> Array:
    """float32 points: some uniform, and copies with a coordinate on a kink or between two, as in a ramp."""
    rng = np.random.default_rng(0)
    uniform = (
        _support_probes(net)
        if isinstance(net, Construction)
        else rng.uniform(*net.interval, (N_PROBES, net.n_inputs))
    )
    moved = uniform.copy()
    if net.depth:
        axes, rows = cut_axes(net.layers), np.arange(N_PROBES)
        axis = rng.integers(net.n_inputs, size=N_PROBES)
        interval = rng.integers(axes.counts[axis])
        low, high = axes.edges[axis, interval], axes.edges[axis, interval + 1]
        moved[rows, axis] = low + (high - low) * rng.random(N_PROBES) * (rows % 2)
    return np.vstack([uniform, moved]).astype(np.float32).astype(float)


def _float32_pass(net: ReluNetwork, points: Array) -> Array:
    """Outputs of shape (k, outputs), with every product and sum rounded to float32."""
    layers = [
        (layer.weight.astype(np.float32), layer.bias.astype(np.float32)[:, None]) for layer in net.layers
    ]
    step, parts = tile_points(net.layers), []
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(points), step):
            columns = points[start : start + step].T.astype(np.float32)
            for position, (weight, bias) in enumerate(layers):
                columns = weight @ (np.maximum(columns, 0) if position else columns) + bias
            parts.append(columns.T)
    return np.vstack(parts).astype(float)
