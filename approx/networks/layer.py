"""One affine map with sparse float64 weights."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from _qdepth_base.checks import whole_number

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scalar = TypeVar("Scalar", bound=np.generic)
FLOAT = np.dtype(np.float64)

MAX_SIZE = 20_000_000
"""The most nonzero weights and biases, and the most units, that one network may have."""


def require_size(count: float, what: str, remedy: str = "") -> None:
    """Refuse a network of `count` weights or units past the limit. Call it before allocating."""
    if not count <= MAX_SIZE:
        shown = f"{int(count):,}" if count < 1e15 else "more than 10^15"
        raise ValueError(
            f"{what} needs {shown} weights or units; the limit is {MAX_SIZE:,}. {remedy}".rstrip()
        )


def real_array(values: ArrayLike, what: str) -> Array:
    """`values` as float64, refusing what a cast would silently change."""
    array = np.asarray(values)
    if array.dtype is FLOAT:
        return array
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{what} must be real numbers; got values of type {array.dtype}.")
    try:
        return array.astype(FLOAT, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{what} must be real numbers ({error}).") from error


def as_points(x: ArrayLike, d: int) -> Array:
    """`x` as float64 points of shape (k, d). In one dimension a number or a flat list will do."""
    points = real_array(x, "Points")
    if d == 1 and points.ndim < 2:
        return points.reshape(-1, 1)
    if points.ndim != 2 or points.shape[1] != d:
        hint = " For one point, pass [point]." if points.shape == (d,) else ""
        raise ValueError(f"Points must have shape (k, {d}), one a row; got {points.shape}.{hint}")
    return points


class Layer:
    """The map `x -> weight @ x + bias`.

    A layer copies its arguments and never changes afterwards: writing to its arrays raises an error.
    To alter a weight, build a new layer from `layer.weight.copy()`.

    Args:
        weight: A dense or sparse matrix of shape (outputs, inputs).
        bias: A number for each output, by default 0.

    Examples:
        >>> layer = approx.Layer([[1, 0], [0, -2]], [0, 3])
        >>> layer.n_inputs, layer.n_outputs, layer.nonzeros
        (2, 2, 3)
    """

    def __init__(self, weight: ArrayLike | sparse.sparray, bias: ArrayLike | None = None) -> None:
        matrix = _canonical(weight)
        offsets = np.zeros(matrix.shape[0]) if bias is None else real_array(bias, "Biases")
        if offsets.shape != matrix.shape[:1]:
            raise ValueError(
                f"A weight of shape {matrix.shape} needs a bias of shape ({matrix.shape[0]},); "
                f"got {offsets.shape}."
            )
        if not (np.isfinite(matrix.data).all() and np.isfinite(offsets).all()):
            raise ValueError("Weights and biases must be finite; found NaN or infinity.")
        matrix.indptr, matrix.indices, matrix.data = map(
            _immutable, (matrix.indptr, matrix.indices, matrix.data)
        )
        self._n_inputs = int(matrix.shape[1])
        self._weight = matrix
        self._bias = _immutable(offsets)
        self._homogeneous = _homogeneous(matrix, offsets)
        self._nonzeros = len(matrix.data) + int(np.count_nonzero(offsets))

    @classmethod
    def identity(cls, size: int) -> Layer:
        """The layer that copies `size` values."""
        return cls(sparse.eye_array(whole_number(size, "size", 1, MAX_SIZE)))

    @property
    def weight(self) -> sparse.csr_array:
        """A read-only sparse matrix of shape (outputs, inputs), with sorted indices and no stored zero."""
        # A new wrapper each time, so that rebinding its attributes cannot reach the layer.
        return copy.copy(self._weight)

    @property
    def bias(self) -> Array:
        """A read-only array of shape (outputs,)."""
        return self._bias.view()

    @property
    def n_inputs(self) -> int:
        """The number of values that the layer reads."""
        return self._n_inputs

    @property
    def n_outputs(self) -> int:
        """The number of units."""
        return len(self._bias)

    @property
    def nonzeros(self) -> int:
        """The number of nonzero weights and biases."""
        return self._nonzeros

    def affine(self, columns: Array) -> Array:
        """Map points held as columns, shape (inputs, k), to pre-activations of shape (outputs, k)."""
        result: Array = self._weight @ columns
        result += self._bias[:, None]
        return result

    @cached_property
    def _with_offsets(self) -> sparse.csr_array:
        """The matrix that takes (x, 1, offset) to ((W x + b) + W offset, 1)."""
        padded = self.weight.copy()
        padded.resize((self.n_outputs + 1, self.n_inputs))
        return sparse.hstack([self._homogeneous, padded], format="csr")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Layer):
            return NotImplemented
        return (
            self._weight.shape == other._weight.shape
            and np.array_equal(self._bias, other._bias)
            and (self._weight != other._weight).nnz == 0
        )

    def __hash__(self) -> int:
        return hash((self._weight.shape, self.nonzeros))

    def __reduce__(self) -> tuple[type, tuple[sparse.csr_array, Array]]:
        # Copies go through the constructor, and so are read-only too.
        return Layer, (self.weight, self.bias)

    def __repr__(self) -> str:
        return f"Layer({self.n_inputs} -> {self.n_outputs}, nonzeros={self.nonzeros})"


def _canonical(given: ArrayLike | sparse.sparray) -> sparse.csr_array:
    """A float64 CSR copy with sorted indices, no duplicates and no stored zeros."""
    weight = cast("sparse.sparray", given) if sparse.issparse(given) else real_array(given, "Weights")
    if weight.ndim != 2 or weight.dtype.kind == "c":
        raise ValueError(
            f"A weight must be a real matrix of shape (outputs, inputs); got {weight.dtype} "
            f"of shape {weight.shape}."
        )
    require_size(max(weight.shape), "This layer")
    matrix = sparse.csr_array(weight, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    require_size(matrix.nnz, "This layer")
    matrix.indices, matrix.indptr = (
        part.astype(np.int32, copy=False) for part in (matrix.indices, matrix.indptr)
    )
    return matrix


def _homogeneous(weight: sparse.csr_array, bias: Array) -> sparse.csr_array:
    """The matrix that takes (x, 1) to (W x + b, 1), so that a layer costs one product and no sum after it.

    Each unit adds its products in the order of their columns, then its bias. No row is empty: a unit with no
    weight stores its bias even if that is 0.
    """
    (n_outputs, n_inputs), ends = weight.shape, np.append(weight.indptr[1:], weight.indptr[-1:])
    column = np.append(bias, 1)
    biased = (column != 0) | (ends == weight.indptr)
    starts = np.zeros(n_outputs + 2, np.int32)
    starts[1:] = ends + np.cumsum(biased)
    is_bias = np.zeros(starts[-1], bool)
    is_bias[starts[1:][biased] - 1] = True
    is_weight = ~is_bias
    data, indices = np.empty(len(is_bias)), np.full(len(is_bias), n_inputs, np.int32)
    data[is_bias], data[is_weight], indices[is_weight] = column[biased], weight.data, weight.indices
    return sparse.csr_array((data, indices, starts), shape=(n_outputs + 1, n_inputs + 1))


def _immutable(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """A copy held in a bytes object, which not even `setflags` can make writable."""
    return np.frombuffer(array.tobytes(), dtype=array.dtype)
