"""Build a network from a description of its units. A unit lands one layer after its latest input."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from _qdepth_base.checks import whole_number
from approx.building.affine import POSITION_BITS, Affine, AffineVector, require_owner
from approx.building.network import ReluNetwork
from approx.networks.feedforward import MAX_LAYERS
from approx.networks.layer import MAX_SIZE, Array, Indices, Layer, require_size
from approx.targets.box import Box, Domain

POSITION = (1 << POSITION_BITS) - 1

Values: TypeAlias = Affine | AffineVector | Sequence[Affine | AffineVector | float]


class Builder:
    """Makes the layers of a network from arithmetic on its inputs and on `relu`.

    Sums and multiples are free: they become the weights of the next unit that reads them. A unit that is
    needed later than the next layer is carried there, at one weight a layer. Every unit that is made stays
    in the network, unless it lies beyond the layers that the output needs.

    Args:
        inputs: The number of inputs, or their domain. An input that the domain keeps from being negative is
            carried by one unit, and any other by two. So the network is right only on that domain.

    Attributes:
        inputs: The coordinates of a point, as a vector.

    Examples:
        >>> builder = approx.Builder(2)
        >>> x, y = builder.inputs
        >>> distance = builder.network(builder.relu(x - y) + builder.relu(y - x))
        >>> distance([[0.25, 1.0]]).tolist(), distance.nonzeros
        ([0.75], 6)
    """

    def __init__(self, inputs: int | Domain) -> None:
        self._domain: Box | None
        if isinstance(inputs, int | float | np.number):
            self._domain = None
            box = Box.cube(whole_number(inputs, "The number of inputs", 1, MAX_SIZE), -np.inf, np.inf)
        else:
            box = self._domain = Box.of(inputs)
        self._lowest = box.low
        # Values hold this token, not the builder, so that its arrays are freed as soon as it is dropped.
        self._owner = object()
        self._drafts: list[_Draft] = []
        self._copies: dict[int, list[int]] = {}
        self._halves: dict[int, tuple[int, int]] = {}
        self.inputs = self._units(0, 0, box.dimension)

    @overload
    def relu(self, value: Affine, layer: int = 1) -> Affine: ...
    @overload
    def relu(self, value: AffineVector | Sequence[Affine], layer: int = 1) -> AffineVector: ...
    def relu(self, value: Affine | AffineVector | Sequence[Affine], layer: int = 1) -> Affine | AffineVector:
        """A new unit, max(value, 0), or one for each value of a vector.

        Args:
            value: What the unit reads.
            layer: The earliest hidden layer in which it may lie, counted from 1.

        Returns:
            The unit, or a vector of units.
        """
        if not isinstance(value, Affine):
            vector = self.join(value)
            layer = max(layer, vector.layer + 1)
            terms = self._terms(vector, layer - 1)
            return self._units(layer, self._draft(layer).add_many(*terms, vector.bias), len(vector))
        require_owner(self._owner, value)
        layer = max(layer, value.layer + 1)
        columns, weights = [], []
        for unit, weight in value.terms.items():
            if unit >> POSITION_BITS == layer - 1:
                columns.append(unit & POSITION)
                weights.append(weight)
            elif weight:
                copies = self._carried(unit, layer - 1)
                columns += copies
                weights += [weight, -weight][: len(copies)]
        position = self._draft(layer).add(columns, weights, value.bias)
        return Affine(self._owner, {layer << POSITION_BITS | position: 1.0}, 0.0, layer)

    def constant(self, number: float) -> Affine:
        """A value that reads nothing."""
        return Affine(self._owner, {}, float(number), 0)

    def dot(self, factors: Iterable[float], values: Iterable[Affine]) -> Affine:
        """Σ factor · value, in time proportional to the number of terms."""
        total = self.constant(0)
        for factor, value in zip(factors, values, strict=True):
            require_owner(self._owner, value)
            for unit, weight in value.terms.items():
                total.terms[unit] = total.terms.get(unit, 0.0) + factor * weight
            total.bias += factor * value.bias
            total.layer = max(total.layer, value.layer)
        return total

    def join(self, values: Values) -> AffineVector:
        """Values, vectors and numbers, end to end, as one vector."""
        if isinstance(values, Sequence):
            listed = [self.constant(v) if isinstance(v, int | float | np.number) else v for v in values]
        else:
            listed = [values]
        if not listed:
            raise ValueError("Give at least one value.")
        for part in listed:
            require_owner(self._owner, part)
        parts = [part.repeated(1) if isinstance(part, Affine) else part for part in listed]
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *map(len, parts)])
        return AffineVector(
            self._owner,
            rows=np.concatenate([part.rows + start for part, start in zip(parts, starts, strict=False)]),
            units=np.concatenate([part.units for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            bias=np.concatenate([part.bias for part in parts]),
            layer=max(part.layer for part in parts),
        )

    def apply(self, net: ReluNetwork, inputs: Values) -> Affine | AffineVector:
        """Run a finished network, such as a gate, on values of this one.

        Args:
            net: The network to run.
            inputs: A value for each of its inputs. In a list, a number serves as a value.

        Returns:
            Its output, or a vector if it has several. Its first weights are multiplied into the inputs',
            which may round them.

        Examples:
            >>> builder = approx.Builder(1)
            >>> (x,) = builder.inputs
            >>> builder.network(builder.apply(approx.maximum(), [x, 2]))([1.0, 3.0]).tolist()
            [2.0, 3.0]
        """
        values = self.join(inputs)
        if len(values) != net.n_inputs:
            raise ValueError(f"The network reads {net.n_inputs} values; got {len(values)}.")
        for position, layer in enumerate(net.layers):
            values = (self.relu(values) if position else values).mapped(layer.weight) + layer.bias
        return values[0] if net.n_outputs == 1 else values

    def layers(self, output: Values) -> list[Layer]:
        """The hidden layers that `output` needs, and then the linear one that gives it.

        Args:
            output: One value, or a vector or a list of them.

        Returns:
            The layers, as `Construction` and `ReluNetwork` take them.
        """
        vector, last = self.join(output), _Draft()
        last.add_many(*self._terms(vector, vector.layer), vector.bias)
        layers, n_inputs = [], len(self.inputs)
        for draft in [*self._drafts[: vector.layer], last]:
            layers.append(draft.finished(n_inputs))
            n_inputs = draft.n_units
        return layers

    def network(self, output: Values) -> ReluNetwork:
        """The network that gives `output`.

        Args:
            output: One value, or a vector or a list of them.

        Returns:
            A network with an output for each value. It is drawn, measured and checked for export on the
            builder's domain.
        """
        return ReluNetwork(self.layers(output), built_for=self._domain)

    def _units(self, layer: int, first: int, count: int) -> AffineVector:
        rows = np.arange(count)
        units = rows + (layer << POSITION_BITS | first)
        return AffineVector(self._owner, rows, units, np.ones(count), np.zeros(count), layer)

    def _draft(self, layer: int) -> _Draft:
        if layer > len(self._drafts):
            whole_number(layer, "The number of hidden layers", 1, MAX_LAYERS - 1)
            self._drafts += [_Draft() for _ in range(layer - len(self._drafts))]
        return self._drafts[layer - 1]

    def _terms(self, vector: AffineVector, layer: int) -> tuple[Indices, NDArray[np.integer], Array]:
        """The rows, columns and weights with which the vector reads `layer` alone."""
        # A cast to 32 bits keeps the position, in the type that sparse matrices want.
        rows, columns, weights = vector.rows, vector.units.astype(np.int32), vector.weights
        early = vector.units < layer << POSITION_BITS
        if not early.any():
            return rows, columns, weights
        needed = np.flatnonzero(early & (weights != 0))
        units, which = np.unique(vector.units[needed], return_inverse=True)
        # The position of each unit's copy, and of its negative part or else -1.
        copies = [[*self._carried(unit, layer), -1][:2] for unit in units.tolist()]
        plus, minus = np.array(copies, dtype=np.int64).reshape(-1, 2)[which].T
        signed = needed[minus >= 0]
        return (
            np.concatenate([rows[~early], rows[needed], rows[signed]]),
            np.concatenate([columns[~early], plus, minus[minus >= 0]]),
            np.concatenate([weights[~early], weights[needed], -weights[signed]]),
        )

    def _carried(self, unit: int, layer: int) -> list[int]:
        """Where a later layer holds the unit: in one position, or as its positive and its negative part."""
        if unit > POSITION or self._lowest[unit] >= 0:
            return [self._copy(unit, layer)]
        if unit not in self._halves:
            first = self._draft(1)
            self._halves[unit] = first.add([unit], [1.0], 0.0), first.add([unit], [-1.0], 0.0)
        return [self._copy(1 << POSITION_BITS | half, layer) for half in self._halves[unit]]

    def _copy(self, unit: int, layer: int) -> int:
        """The position of a nonnegative unit's value in a layer at or after its own."""
        born = unit >> POSITION_BITS
        copies = self._copies.setdefault(unit, [unit & POSITION])
        for later in range(born + len(copies), layer + 1):
            copies.append(self._draft(later).add([copies[-1]], [1.0], 0.0))
        return copies[layer - born]


class _Draft:
    """The units of one layer so far. Single ones gather in lists, which is far quicker than in arrays."""

    def __init__(self) -> None:
        self.n_units = 0
        self._blocks: list[tuple[ArrayLike, ArrayLike, ArrayLike, ArrayLike]] = []
        self._singles: tuple[list[int], list[int], list[float], list[float]] | None = None

    def add(self, columns: list[int], weights: list[float], bias: float) -> int:
        """Add a unit, and return its position."""
        if self._singles is None:
            self._singles = [], [], [], []
            self._blocks.append(self._singles)
        all_rows, all_columns, all_weights, biases = self._singles
        all_rows += [self.n_units] * len(columns)
        all_columns += columns
        all_weights += weights
        biases.append(bias)
        self.n_units += 1
        return self.n_units - 1

    def add_many(self, rows: Indices, columns: NDArray[np.integer], weights: Array, biases: Array) -> int:
        """Add a unit for each bias, and return the position of the first."""
        first = self.n_units
        require_size(first + len(biases), "This layer")
        self._blocks.append((rows + first if first else rows, columns, weights, biases))
        self._singles = None
        self.n_units += len(biases)
        return first

    def finished(self, n_inputs: int) -> Layer:
        """The layer. It is empty if it was passed over."""
        parts = zip(*self._blocks or [([], [], [], [])], strict=True)
        rows, columns, weights, biases = (
            np.concatenate(part, dtype=kind, casting="unsafe") if part[1:] else np.asarray(part[0], kind)
            for part, kind in zip(parts, (np.int64, np.int32, float, float), strict=True)
        )
        if np.any(rows[1:] < rows[:-1]):
            by_row = np.argsort(rows, kind="stable")
            columns, weights = columns[by_row], weights[by_row]
        starts = np.zeros(self.n_units + 1, np.int32)
        np.cumsum(np.bincount(rows, minlength=self.n_units), out=starts[1:])
        # Adding 0 turns a bias of -0.0 into 0.0.
        return Layer(sparse.csr_array((weights, columns, starts), (self.n_units, n_inputs)), biases + 0.0)
