"""A strip that holds the output of a ReLU network on each of n boxes.

Going forwards, every unit gets a plane, a slack and a range, as in `strips`. The *deviation* of a unit is
its true value less its plane. With z before a ReLU and h after it,

    deviation(z) = W deviation(previous h) + r,    |r| ≤ rounding,
    deviation(h) = slope · deviation(z) + s,       |s| ≤ relaxation.

The forward slack bounds these by absolute values, layer by layer. Going backwards then finds how much the
output depends on each r and s, so that paths of opposite sign cancel. In a deep network the forward
slack can grow until no unit has a known sign. `deviations` then lets paths cancel going forwards too.

The allowance for rounding is doubled. So the strip holds the exact function of the stored weights, and also
what any float64 pass computes, in whatever order it adds a unit's terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from approx.measuring.certificates.deviations import Deviations
from approx.measuring.certificates.rounding import EPS, padded
from approx.measuring.certificates.strips import Strip, checked, relu_line
from approx.networks.feedforward import FeedForward
from approx.networks.layer import Array, Layer

DENSE_SHARE = 0.1
"""A layer with more than this share of nonzero weights is multiplied as a dense matrix."""
NAMING_STEP = 3
"""Deviations get new unknowns in every so many layers."""


class _Affine:
    """A layer, and the share of the summed sizes of its terms that rounding can take from a product."""

    def __init__(self, layer: Layer) -> None:
        weight = layer.weight
        is_dense = weight.nnz > DENSE_SHARE * layer.n_inputs * layer.n_outputs
        self.weight = weight.toarray() if is_dense else weight
        self.magnitude = abs(self.weight)
        self.bias = layer.bias[:, None]
        # A sum of k products and a bias loses at most (k + 1) EPS / 2. Terms that are 0 lose nothing.
        self.row_loss = (np.diff(weight.indptr)[:, None] + 2) * EPS
        self.column_loss = (np.bincount(weight.indices, minlength=layer.n_inputs)[:, None] + 2) * EPS


@dataclass(frozen=True)
class _Units:
    """Planes of shape (units, 1 + d, n), and slacks and ranges of shape (units, n)."""

    planes: Array
    slack: Array
    low: Array
    high: Array
    deviations: Deviations | None


@dataclass(frozen=True)
class _Relaxed:
    """What the backward pass needs of a hidden layer. `slack` is that after the ReLU.

    `rises` and `cost` serve only the blame: how far z moves along each axis, and the lift for each such move.
    """

    rounding: Array
    slope: Array
    relaxation: Array
    slack: Array
    rises: Array
    cost: Array


class NetworkStrips:
    """Encloses a network that has one output.

    Attributes:
        cancels: Whether paths cancel going forwards, which is tighter and slower.
        unknowns: How many more columns each unit may then have.
    """

    def __init__(self, net: FeedForward, cancels: bool = False) -> None:
        self.cancels = cancels
        self.unknowns = sum(net.widths[::NAMING_STEP]) if cancels else 0
        self.layers = [_Affine(layer) for layer in net.layers]

    def __call__(self, inputs: Sequence[Strip]) -> Strip:
        """The output, from the strips of the coordinates, which have no slack."""
        low, high = np.stack([x.low for x in inputs]), np.stack([x.high for x in inputs])
        deviations = Deviations.none(*low.shape) if self.cancels else None
        units = _Units(np.stack([x.plane for x in inputs]), np.zeros(low.shape), low, high, deviations)
        hidden = []
        for position, layer in enumerate(self.layers[:-1]):
            units, relaxed = _after_relu(*_after_affine(layer, units))
            hidden.append(relaxed)
            if units.deviations is not None and position % NAMING_STEP == 0:
                units = replace(units, deviations=units.deviations.named())
        output, rounding = _after_affine(self.layers[-1], units)

        # At each step, |deviation(output)| ≤ slack + |influence · deviation(z)|, less z's own rounding.
        influence, slack = np.ones(rounding.shape), rounding[0]
        blame, pressure = np.zeros(inputs[0].blame.shape), np.zeros(rounding.shape)
        for reader, relaxed in zip(self.layers[:0:-1], hidden[::-1], strict=True):
            on_outputs = reader.weight.T @ influence
            # Influences are rounded too. What they lose is multiplied by the forward bound on the deviation.
            lost = padded(reader.column_loss * (reader.magnitude.T @ np.abs(influence)))
            influence = relaxed.slope * on_outputs
            terms = np.abs(on_outputs) * relaxed.relaxation
            terms += np.abs(influence) * relaxed.rounding
            terms += lost * relaxed.slack
            slack = padded(slack + terms.sum(axis=0))

            # A lift is blamed on the axes that move its unit. The part due to slack presses on earlier units.
            pressure = reader.magnitude.T @ pressure
            weight = (np.abs(on_outputs) + pressure) * relaxed.cost
            blame += np.einsum("un,udn->dn", weight, relaxed.rises)
            pressure = relaxed.slope * pressure + weight
        return checked(Strip(output.planes[0], slack, output.low[0], output.high[0], blame))


def _after_affine(layer: _Affine, units: _Units) -> tuple[_Units, Array]:
    """W h + b, and the bound on its rounding."""
    count, rows, n = units.planes.shape
    planes = (layer.weight @ units.planes.reshape(count, rows * n)).reshape(-1, rows, n)
    planes[:, 0] += layer.bias

    # `size` bounds the summed entries of a plane, and every value in the range.
    extent = np.maximum(-units.low, units.high)
    size = np.maximum(np.abs(units.planes).sum(axis=1), extent)
    rounding = padded(layer.row_loss * (layer.magnitude @ size + np.abs(layer.bias)))
    slack = padded(layer.magnitude @ units.slack + rounding)
    deviations = units.deviations
    if deviations is not None:
        deviations = deviations.mapped(layer.weight, layer.row_loss, rounding)
        slack = np.fmin(slack, deviations.most)

    # One range comes from the planes. The term in EPS pays for rounding centre ± reach.
    centre = planes[:, 0]
    reach = padded(np.abs(planes[:, 1:]).sum(axis=1) + slack + EPS * np.abs(centre))

    # Another comes from the ranges before. It knows that the output of a ReLU is not negative.
    middle = units.low / 2 + units.high / 2
    radius = padded(np.maximum(units.high - middle, middle - units.low))
    image = layer.weight @ middle + layer.bias
    spread = padded(layer.magnitude @ radius + rounding + EPS * np.abs(image))

    low = np.fmax(centre - reach, image - spread)
    high = np.fmin(centre + reach, image + spread)
    return _Units(planes, slack, low, high, deviations), rounding


def _after_relu(units: _Units, rounding: Array) -> tuple[_Units, _Relaxed]:
    slope, lift = relu_line(units.low, units.high)
    planes = slope[:, None] * units.planes
    planes[:, 0] += lift

    # A unit that keeps its sign has no lift, and is multiplied by 0 or 1, which is exact.
    sizes = np.abs(units.planes)
    rises = sizes[:, 1:].sum(axis=1)
    relaxation = np.where(lift == 0, 0.0, padded(lift + 2 * EPS * (sizes[:, 0] + rises + lift)))
    slack = padded(slope * units.slack + relaxation)

    cost = lift / (rises + units.slack)
    deviations = None if units.deviations is None else units.deviations.scaled(slope, relaxation)
    after = _Units(planes, slack, np.maximum(units.low, 0), np.maximum(units.high, 0), deviations)
    return after, _Relaxed(rounding, slope, relaxation, slack, sizes[:, 1:], cost)
