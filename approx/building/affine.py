"""The values that a builder works with: affine functions of its inputs and units, alone or as a vector.

A unit is named by one integer, with its layer in the high bits and its position in the low ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from approx.networks.layer import Array, Indices, real_array

POSITION_BITS = 32
MAX_TERMS_A_ROW = 8
"""A vector may list one unit several times in a row. Past this many terms a row, the repeats are merged."""

Numbers: TypeAlias = Sequence[float] | NDArray[np.number]
_NUMBER = (int, float, np.integer, np.floating)


class _OnlyAffine:
    """Refuses the operations that need units, and names the call that makes them."""

    __slots__ = ()

    def __abs__(self) -> NoReturn:
        raise ValueError("An absolute value is not affine. Write builder.relu(v) + builder.relu(-v).")

    def __pow__(self, _: object) -> NoReturn:
        raise ValueError(
            "A power of a value is not affine. Use a gate, as in builder.apply(approx.square(tol), [v])."
        )

    def __lt__(self, _: object) -> NoReturn:
        raise ValueError(
            "Values depend on the input, so they cannot be compared. For max(a, b) write "
            "a + builder.relu(b - a), or use builder.apply(approx.maximum(n), values)."
        )

    __le__ = __gt__ = __ge__ = __lt__


@dataclass(slots=True, eq=False, repr=False)
class Affine(_OnlyAffine):
    """One value in a network under construction: a weighted sum of inputs and units, plus a constant.

    Values add and subtract, and are multiplied and divided by numbers. With an array in place of a number the
    result is an `AffineVector`. None of this costs a unit.

    Attributes:
        owner: The builder that it belongs to.
        terms: The weight of each unit that it reads.
        bias: The constant.
        layer: The layer of the latest unit, or 0 if it reads only inputs.

    Examples:
        >>> x, y = approx.Builder(2).inputs
        >>> 3 * x - y + 1
        Affine(2 terms, layer 0)
    """

    owner: object
    terms: dict[int, float]
    bias: float
    layer: int

    __array_ufunc__ = None  # So that `array * value` comes here.

    @overload
    def __add__(self, other: Affine | float) -> Affine: ...
    @overload
    def __add__(self, other: AffineVector | Numbers) -> AffineVector: ...
    def __add__(self, other: Affine | float | AffineVector | Numbers) -> Affine | AffineVector:
        if isinstance(other, _NUMBER):
            return Affine(self.owner, self.terms, self.bias + other, self.layer)
        if not isinstance(other, Affine):
            return self + float(_numbers(other)) if _is_one(other) else self.repeated(_length(other)) + other
        require_owner(self.owner, other)
        terms = self.terms.copy()
        for unit, weight in other.terms.items():
            terms[unit] = terms.get(unit, 0.0) + weight
        return Affine(self.owner, terms, self.bias + other.bias, max(self.layer, other.layer))

    @overload
    def __mul__(self, factor: float) -> Affine: ...
    @overload
    def __mul__(self, factor: Numbers) -> AffineVector: ...
    def __mul__(self, factor: float | Numbers) -> Affine | AffineVector:
        if not isinstance(factor, _NUMBER):
            each = _numbers(factor)
            return self.repeated(each.size) * each if each.ndim else self * float(each)
        terms = {unit: factor * weight for unit, weight in self.terms.items()}
        return Affine(self.owner, terms, factor * self.bias, self.layer)

    @overload
    def __sub__(self, other: Affine | float) -> Affine: ...
    @overload
    def __sub__(self, other: AffineVector | Numbers) -> AffineVector: ...
    def __sub__(self, other: Affine | float | AffineVector | Numbers) -> Affine | AffineVector:
        if isinstance(other, (*_NUMBER, Affine)):
            return self + other * -1.0
        return self - float(_numbers(other)) if _is_one(other) else self.repeated(_length(other)) - other

    @overload
    def __rsub__(self, other: float) -> Affine: ...
    @overload
    def __rsub__(self, other: Numbers) -> AffineVector: ...
    def __rsub__(self, other: float | Numbers) -> Affine | AffineVector:
        return -self + other

    @overload
    def __truediv__(self, divisor: float) -> Affine: ...
    @overload
    def __truediv__(self, divisor: Numbers) -> AffineVector: ...
    def __truediv__(self, divisor: float | Numbers) -> Affine | AffineVector:
        if not isinstance(divisor, _NUMBER):
            each = _numbers(divisor)
            return self.repeated(each.size) / each if each.ndim else self / float(each)
        terms = {unit: weight / divisor for unit, weight in self.terms.items()}
        return Affine(self.owner, terms, self.bias / divisor, self.layer)

    def __neg__(self) -> Affine:
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__

    def repeated(self, count: int) -> AffineVector:
        """A vector that holds this value `count` times."""
        size = len(self.terms)
        rows = np.repeat(np.arange(count), size)
        units = np.tile(np.fromiter(self.terms, np.int64, size), count)
        weights = np.tile(np.fromiter(self.terms.values(), float, size), count)
        return AffineVector(self.owner, rows, units, weights, np.full(count, float(self.bias)), self.layer)

    def __repr__(self) -> str:
        return f"Affine({len(self.terms)} terms, layer {self.layer})"


@dataclass(slots=True, eq=False, repr=False)
class AffineVector(_OnlyAffine):
    """Many values at once, with the arithmetic and the indexing of a numpy vector.

    `matrix @ vector` takes a dense or a sparse matrix, and `numbers @ vector` gives one `Affine`.

    Attributes:
        owner: The builder that it belongs to.
        rows: For each term, the value that it is part of.
        units: For each term, the unit that it reads.
        weights: For each term, its weight.
        bias: The constant of each value.
        layer: The layer of the latest unit, or 0 if it reads only inputs.

    Examples:
        >>> builder = approx.Builder(1)
        >>> hinges = builder.relu(builder.inputs[0] - [0, 1, 2])
        >>> hinges, builder.network([1, -2, 1] @ hinges)([0.5, 1.5, 3.0]).tolist()
        (AffineVector(3 values, layer 1), [0.5, 0.5, 0.0])
    """

    owner: object
    rows: Indices
    units: Indices
    weights: Array
    bias: Array
    layer: int

    __array_ufunc__ = None  # So that `array * vector` comes here.

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray[np.object_]:
        # scipy leaves `matrix @ vector` to us only if numpy sees the vector as one opaque object.
        return np.empty((), dtype=object)

    def __len__(self) -> int:
        return len(self.bias)

    def __iter__(self) -> Iterator[Affine]:
        values = [Affine(self.owner, {}, bias, self.layer) for bias in self.bias.tolist()]
        for row, unit, weight in zip(
            self.rows.tolist(), self.units.tolist(), self.weights.tolist(), strict=True
        ):
            terms = values[row].terms
            terms[unit] = terms.get(unit, 0.0) + weight
        return iter(values)

    @overload
    def __getitem__(self, index: int) -> Affine: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[np.integer | np.bool_]) -> AffineVector: ...
    def __getitem__(
        self, index: int | slice | Sequence[int] | NDArray[np.integer | np.bool_]
    ) -> Affine | AffineVector:
        chosen = np.arange(len(self))[index]
        if chosen.ndim > 1:
            raise ValueError(f"A vector of values has one axis; got an index of shape {chosen.shape}.")
        return self._take(chosen) if chosen.ndim else next(iter(self._take(chosen.reshape(1))))

    def __add__(self, other: AffineVector | Affine | float | Numbers) -> AffineVector:
        if isinstance(other, Affine):
            other = other.repeated(len(self))
        if not isinstance(other, AffineVector):
            bias = self.bias + self._one_each(other)
            return AffineVector(self.owner, self.rows, self.units, self.weights, bias, self.layer)
        require_owner(self.owner, other)
        if len(other) != len(self):
            raise ValueError(f"Vectors of {len(self)} and {len(other)} values cannot be added.")
        rows = np.concatenate([self.rows, other.rows])
        units = np.concatenate([self.units, other.units])
        weights = np.concatenate([self.weights, other.weights])
        layer = max(self.layer, other.layer)
        return AffineVector(self.owner, rows, units, weights, self.bias + other.bias, layer)._merged()

    def __mul__(self, factor: float | Numbers) -> AffineVector:
        each = self._one_each(factor)
        weights = self.weights * (each[self.rows] if each.ndim else each)
        return AffineVector(self.owner, self.rows, self.units, weights, self.bias * each, self.layer)

    def __truediv__(self, divisor: float | Numbers) -> AffineVector:
        each = self._one_each(divisor)
        weights = self.weights / (each[self.rows] if each.ndim else each)
        return AffineVector(self.owner, self.rows, self.units, weights, self.bias / each, self.layer)

    def __neg__(self) -> AffineVector:
        return AffineVector(self.owner, self.rows, self.units, -self.weights, -self.bias, self.layer)

    def __sub__(self, other: AffineVector | Affine | float | Numbers) -> AffineVector:
        return self + (-other if isinstance(other, Affine | AffineVector) else -self._one_each(other))

    def __rsub__(self, other: float | Numbers) -> AffineVector:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__

    def __rmatmul__(self, matrix: ArrayLike | sparse.sparray) -> Affine | AffineVector:
        given = sparse.coo_array(matrix) if sparse.issparse(matrix) else _numbers(matrix)
        if given.ndim not in (1, 2) or given.shape[-1] != len(self):
            raise ValueError(f"Weights of shape {given.shape} cannot multiply {len(self)} values.")
        return self.mapped(given) if given.ndim == 2 else self.mapped(given.reshape(1, -1))[0]

    def __matmul__(self, matrix: ArrayLike | sparse.sparray) -> Affine | AffineVector:
        return self.__rmatmul__((sparse.coo_array(matrix) if sparse.issparse(matrix) else _numbers(matrix)).T)

    def mapped(self, matrix: Array | sparse.sparray) -> AffineVector:
        """`matrix @ self`, for a matrix of shape (values wanted, values here)."""
        if isinstance(matrix, np.ndarray):
            rows, columns = np.nonzero(matrix)
            factors = matrix[rows, columns]
        else:
            entries = sparse.coo_array(matrix)
            rows, columns, factors = entries.row, entries.col, entries.data
        product = (self._take(columns) * factors).sum_by(rows, matrix.shape[0])
        # Single units are read once in each row. Sums of units may repeat one.
        return product if len(self.units) <= len(self) else product._merged()

    def sum(self) -> Affine:
        """The sum of all the values."""
        return self.sum_by(np.zeros(len(self), np.int64), 1)[0]

    def sum_by(self, groups: ArrayLike, n_groups: int) -> AffineVector:
        """The sum of the values in each group.

        Args:
            groups: The group of each value, counted from 0.
            n_groups: The number of groups.

        Returns:
            A vector of `n_groups` sums.
        """
        group = np.asarray(groups, dtype=np.int64)
        if group.shape != self.bias.shape or not 0 <= group.min(initial=0) <= group.max(initial=0) < max(
            n_groups, 1
        ):
            raise ValueError(f"Give each of the {len(self)} values a group from 0 to {n_groups - 1}.")
        bias = np.bincount(group, self.bias, n_groups).astype(float, copy=False)
        return AffineVector(self.owner, group[self.rows], self.units, self.weights, bias, self.layer)

    def _take(self, chosen: Indices) -> AffineVector:
        """The values at these positions."""
        rows = np.arange(len(chosen))
        if np.array_equal(self.rows, np.arange(len(self))):
            terms = chosen  # Each value has one term, as fresh units do.
        else:
            by_row = np.argsort(self.rows, kind="stable")
            counts = np.bincount(self.rows, minlength=len(self))
            wanted = counts[chosen]
            # The terms of a value are a run of `by_row`. A run moves as far as its end does.
            places = np.repeat(np.cumsum(counts)[chosen] - np.cumsum(wanted), wanted)
            places += np.arange(len(places))
            rows, terms = np.repeat(rows, wanted), by_row[places]
        return AffineVector(
            self.owner, rows, self.units[terms], self.weights[terms], self.bias[chosen], self.layer
        )

    def _merged(self) -> AffineVector:
        """The same values without repeated terms, if they have many terms."""
        if len(self.units) <= MAX_TERMS_A_ROW * len(self):
            return self
        order = np.lexsort((self.units, self.rows))
        rows, units = self.rows[order], self.units[order]
        firsts = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(units, prepend=-1) != 0))
        weights = np.add.reduceat(self.weights[order], firsts)
        return AffineVector(self.owner, rows[firsts], units[firsts], weights, self.bias, self.layer)

    def _one_each(self, numbers: float | Numbers) -> Array:
        """One number for all the values, or one for each."""
        array = _numbers(numbers)
        if array.shape not in ((), self.bias.shape):
            raise ValueError(f"{len(self)} values need one number, or one each; got shape {array.shape}.")
        return array

    def __repr__(self) -> str:
        return f"AffineVector({len(self)} values, layer {self.layer})"


def require_owner(owner: object, value: object) -> None:
    """Refuse what is no value of this builder."""
    if not isinstance(value, Affine | AffineVector):
        raise ValueError(f"Expected a value made from a builder's inputs; got {type(value).__name__}.")
    if value.owner is not owner:
        raise ValueError("These values come from two builders. One network is made with one builder.")


def _numbers(numbers: object) -> Array:
    if isinstance(numbers, Affine | AffineVector):
        raise ValueError(
            "A product or a quotient of two values is not affine. For a product, use a gate: "
            "builder.apply(approx.product(tol), [a, b])."
        )
    return real_array(np.asarray(numbers), "Weights and biases")


def _is_one(other: AffineVector | Numbers) -> bool:
    """Whether this is a single number of another kind, such as a fraction or a sympy constant."""
    return not isinstance(other, AffineVector) and _numbers(other).ndim == 0


def _length(other: AffineVector | Numbers) -> int:
    return len(other) if isinstance(other, AffineVector) else _numbers(other).size
