"""States brought to the size that a freshly drawn network expects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import LazyStates, States, flat
from qdepth.learn.regression import Arrays

IMAGE_SAMPLE = 64


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map `(state - centre) / size` on states of one shape. Both have that shape, or are scalars."""

    shape: tuple[int, ...]
    centre: NDArray
    size: NDArray

    @classmethod
    def identity(cls, states: States) -> Self:
        return cls(states.shape[1:], np.zeros(()), np.ones(()))

    @classmethod
    def by_column(cls, states: States) -> Self:
        """Each coordinate to mean 0 and variance 1. One that never varies is ignored."""
        columns = flat(states).T.copy()
        size = np.where(np.ptp(columns, axis=1) > 0, columns.std(axis=1), np.inf)
        shape = states.shape[1:]
        return cls(shape, columns.mean(axis=1).reshape(shape), size.reshape(shape))

    @classmethod
    def for_images(cls, states: States) -> Self:
        """The background to 0 and the range to about 1, alike for all pixels, whatever the type."""
        sample = states[:: max(1, len(states) // IMAGE_SAMPLE)]
        background = float(np.median(sample[:4]))
        size = max(float(sample.max()) - background, background - float(sample.min())) or 1.0
        # A power of two, so that frames which already lie in [0, 1] are left alone.
        return cls(states.shape[1:], np.array(background), np.exp2(np.round(np.log2(size))))

    def suits(self, other: Scaling) -> bool:
        """Whether this map is near enough to `other` to serve for its states."""
        if self.shape != other.shape:
            return False
        near = (self.size <= 2 * other.size) & (other.size <= 2 * self.size)
        return bool(np.all(near & (np.abs(self.centre - other.centre) <= other.size)))

    def __call__(self, states: States) -> States:
        """The scaled states. Images are scaled a batch at a time, as they may not fit in memory as floats."""
        if np.prod(states.shape[1:]) != np.prod(self.shape) or (
            states.ndim > 2 and states.shape[1:] != self.shape
        ):
            raise ValueError(f"This network takes states of shape {self.shape}; got {states.shape[1:]}.")
        if not self.centre.any() and (self.size == 1).all():
            return states
        if isinstance(states, LazyStates):
            return LazyStates(states.source, lambda source: self._apply(states.draw(source)), self.shape)
        return LazyStates(states, self._apply, self.shape) if states.ndim > 2 else self._apply(states)

    def _apply(self, states: NDArray) -> NDArray[np.float32]:
        # Centre first: a large offset would swallow the differences in single precision.
        precision = np.float32 if states.dtype == np.uint8 else np.float64
        centred = states.reshape(len(states), *self.shape) - self.centre.astype(precision)
        return (centred / self.size.astype(precision)).astype(np.float32, copy=False)

    def to_arrays(self) -> dict[str, NDArray]:
        return {"shape": np.array(self.shape, int), "centre": self.centre, "size": np.asarray(self.size)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(tuple(arrays["shape"].tolist()), arrays["centre"], arrays["size"])
