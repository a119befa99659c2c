"""The networks of Lin et al., Theorems 2 and 3, as hypothesis spaces: one network for each action."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from io import BytesIO
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import lsmr

import approx
from _qdepth_base.checks import positive_number, whole_number
from approx.export.storage import npz_bytes, read
from approx.targets.grid import cell_of
from qdepth.data.trajectories import States, flat
from qdepth.learn.box import Box, Limits, require_cells
from qdepth.learn.piecewise import PiecewisePolynomial
from qdepth.learn.regression import Arrays, Fit, Regression, prefixed, unprefixed
from qdepth.learn.table import Histogram, TableFit

if TYPE_CHECKING:
    from qdepth.learn.training import Training

THIN_RAMP = 2.0**-40
"""Theorem 2's ramp where only outer weights are fitted. Hardly a state falls in it."""


@dataclass(frozen=True, eq=False)
class StructureFit:
    """`networks` has a network on the unit cube for each action that has data; `table` says where it has."""

    table: TableFit
    networks: dict[int, approx.ReluNetwork]

    def locate(self, states: States) -> NDArray[np.intp]:
        return self.table.locate(states)

    def predict(self, states: States) -> NDArray:
        values, unit = self.table.predict(states), self.table.unit(states)
        for action, network in self.networks.items():
            known = ~np.isnan(values[:, action])
            values[known, action] = network(unit[known])
        return values

    def to_arrays(self) -> dict[str, NDArray]:
        files = {
            str(action): np.frombuffer(npz_bytes(net), np.uint8) for action, net in self.networks.items()
        }
        return prefixed("table", self.table.to_arrays()) | prefixed("networks", files)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        files = unprefixed("networks", arrays).items()
        networks = {
            int(action): approx.ReluNetwork(read(BytesIO(data.tobytes()), "A stored network").layers)
            for action, data in files
        }
        return cls(TableFit.from_arrays(unprefixed("table", arrays)), networks)


@dataclass(frozen=True)
class TwoLayer:
    """Theorem 2: a gate for each cell that holds data, and outer weights by least squares.

    Attributes:
        n_cells: N, the cells on each axis of `box`, which by default is the range of the data.
        ramp: τ, as a share of the box's side. By default it is thin, or 1/(4dN) for training.
        training: If given, all weights then move by gradient, so the faces can leave the grid.

    Examples:
        >>> x = np.linspace(0, 1, 40)
        >>> problem = Regression(x, np.zeros(40, int), 1.0 + (x > 0.5), n_actions=1)
        >>> TwoLayer(2).fit(problem).predict(np.array([0.2, 0.8])).round(2).ravel().tolist()
        [1.0, 2.0]
    """

    n_cells: int
    ramp: float | None = None
    box: Limits = None
    training: Training | None = None

    def __post_init__(self) -> None:
        require_cells(self.n_cells)

    def fit(self, problem: Regression, later: Fit | None = None) -> StructureFit:
        table = Histogram(self.n_cells, self.box).fit(problem)
        unit, networks = table.unit(problem.states), {}
        usual = THIN_RAMP if self.training is None else 1 / (4 * unit.shape[1] * self.n_cells)
        ramp = usual if self.ramp is None else self.ramp
        for action, rows in problem.by_action():
            own = _own_rows(problem, unit, rows)
            cells = dict.fromkeys(map(tuple, table.keys[table.counts[:, action] > 0].tolist()), 1.0)
            gates = approx.two_layer(approx.PiecewiseConstant.from_cells(self.n_cells, cells), ramp)
            outer = approx.Layer(_outer_weights(gates, own)[None, :])
            networks[action] = _trained(
                approx.ReluNetwork((*gates.layers[:-1], outer)), own, ramp, self.training
            )
        return StructureFit(table, networks)


@dataclass(frozen=True)
class Deep:
    """Theorem 3: each of N^d cubes is cut into n cells, with a polynomial of degree ⌈r⌉ - 1 in each.

    The weights that hold the polynomials' coefficients come from least squares. The gates that multiply
    them are those of the theorem, so they add an error of order (N n^(1/d))^(-r).

    Args:
        n_cells: N, the cubes on each axis of `box`.
        smoothness: r.
        n: The cells in each cube.
        box: The lower and upper corner. A state outside counts as the nearest point inside.
        training: If given, all weights then move by gradient.

    Examples:
        >>> x = np.linspace(0, 1, 40)
        >>> problem = Regression(x, np.zeros(40, int), 1.0 + (x > 0.5), n_actions=1)
        >>> Deep(2, 1).fit(problem).predict(np.array([0.2, 0.8])).round(2).ravel().tolist()
        [1.0, 2.0]
    """

    n_cells: int
    smoothness: float
    n: int = 1
    box: Limits = None
    training: Training | None = None

    def __post_init__(self) -> None:
        require_cells(self.n_cells)
        positive_number(self.smoothness, "The smoothness")
        whole_number(self.n, "n", 1, 2**31)

    def fit(self, problem: Regression, later: Fit | None = None) -> StructureFit:
        box = Box.around(points := flat(problem.states), self.box)
        unit, d = box.unit(points), points.shape[1]
        side = self.n_cells * math.floor(self.n ** (1 / d) + 1e-9)
        ramp = None if self.training is None else 1 / (16 * d * side)
        pieces, networks = PiecewisePolynomial(side, math.ceil(self.smoothness) - 1, (0, 1), empty=0.0), {}
        for action, rows in problem.by_action():
            own = _own_rows(problem, unit, rows)
            fit = pieces.fit(own)
            cubes = map(tuple, np.unique(fit.table.keys // (side // self.n_cells), axis=0).tolist())
            target = approx.PiecewiseSmooth(self.n_cells, dict.fromkeys(cubes, fit.predict))
            network = approx.deep(target, self.smoothness, self.n, ramp=ramp)
            networks[action] = _trained(network, own, network.ramp, self.training)
        return StructureFit(Histogram(side, self.box).fit(problem), networks)


def _own_rows(problem: Regression, unit: NDArray, rows: NDArray) -> Regression:
    """One action's share of the problem, on the unit cube."""
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]
    return Regression(unit[rows], 0 * rows, problem.targets[rows], 1, weights, seed=problem.seed)


def _outer_weights(gates: approx.Construction, own: Regression) -> NDArray:
    """The least squares weights of the gates. Off the ramps a gate is its cell's indicator."""
    assert own.weights is not None and gates.ramp is not None and isinstance(gates.target, approx.GridTarget)
    points, N, s = flat(own.states), gates.target.n_cells, gates.target.sparsity
    on_ramp = (cell_of(points + 2 * gates.ramp, N) != cell_of(points, N)).any(axis=1)
    cells = gates.target.locate(points)
    inside, ramps = np.flatnonzero(~on_ramp), np.flatnonzero(on_ramp)
    hidden = approx.ReluNetwork((*gates.layers[:-1], approx.Layer.identity(s)))
    blocks = [
        sparse.csr_array((np.ones(len(inside)), (np.arange(len(inside)), cells[inside])), (len(inside), s))
    ]
    for block in np.array_split(points[ramps], 1 + len(ramps) * s // 2**22):
        blocks.append(sparse.csr_array(hidden.layerwise(block).reshape(len(block), s)))
    order = np.concatenate([inside, ramps])
    roots = np.sqrt(own.weights[order])
    design = sparse.diags_array(roots) @ sparse.vstack(blocks)
    norms = np.maximum(sparse.linalg.norm(design, axis=0), 1e-300)
    scaled = design @ sparse.diags_array(1 / norms)
    return lsmr(scaled, roots * own.targets[order], atol=1e-12, btol=1e-12, maxiter=1000)[0] / norms


def _trained(
    network: approx.ReluNetwork, own: Regression, ramp: float, training: Training | None
) -> approx.ReluNetwork:
    """The network after gradient steps on all its weights, none of its zeros among them."""
    if training is None or not np.ptp(own.targets):
        return network
    from approx.export.torch_module import SparseLinear
    from qdepth.learn.training import train

    size = float(np.abs(own.targets).max())
    module = approx.scale(network, 1 / size).to_torch(sparse=True)
    # A step moves a face by about the rate, and must keep it well within its ramp.
    steps = replace(training, rate=training.rate * ramp)
    train(module, own.states, own.targets / size, weights=own.weights, training=steps, seed=own.seed)
    layers = []
    for linear in module.cpu():
        if isinstance(linear, SparseLinear):
            entries = linear.weight.detach().numpy(), (linear.rows, linear.columns)
            weight = sparse.coo_array(entries, (linear.out_features, linear.in_features))
            layers.append(approx.Layer(weight, linear.bias.detach().numpy()))
    return approx.scale(approx.ReluNetwork(layers), size)
