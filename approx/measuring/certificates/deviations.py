"""How far the units of a layer may lie from their planes, in a form that lets paths cancel.

Bounds by absolute values grow by a factor in each layer, even where the true deviations cancel, as in
relu(z + t) - relu(z). After some dozens of layers they turn one rounding into an error of 1. Here each unit's
deviation is instead

    factors · η + rest,    |η_k| ≤ 1,    |rest| ≤ loose,

with unknowns η that all the units share. That is affine arithmetic. Every few layers each unit's rest becomes
a new unknown, so it has no time to grow. The price is a column for each of those unknowns.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from approx.measuring.certificates.rounding import EPS, padded
from approx.networks.layer import Array


@dataclass(frozen=True)
class Deviations:
    """`factors` has shape (units, unknowns, n), and `loose` has shape (units, n)."""

    factors: Array
    loose: Array

    @classmethod
    def none(cls, units: int, n: int) -> Deviations:
        """Those of units that lie on their planes."""
        return cls(np.zeros((units, 0, n)), np.zeros((units, n)))

    @cached_property
    def _shared(self) -> Array:
        """A bound on |factors · η|."""
        return padded(np.abs(self.factors).sum(axis=1))

    @property
    def most(self) -> Array:
        """A bound on the size of each deviation."""
        return padded(self._shared + self.loose)

    def mapped(self, weight: Array | sparse.csr_array, loss: Array, rounding: Array) -> Deviations:
        """Those of W h + r, where |r| ≤ `rounding`. A product with W loses a share `loss` of its terms."""
        count, unknowns, n = self.factors.shape
        factors = (weight @ self.factors.reshape(count, unknowns * n)).reshape(len(rounding), unknowns, n)
        magnitude = abs(weight)
        lost = loss * (magnitude @ self._shared)
        return Deviations(factors, padded(magnitude @ self.loose + lost + rounding))

    def scaled(self, slope: Array, relaxation: Array) -> Deviations:
        """Those of slope · z + s, where 0 ≤ slope ≤ 1 and |s| ≤ `relaxation`."""
        lost = EPS * self._shared
        return Deviations(slope[:, None] * self.factors, padded(slope * (self.loose + lost) + relaxation))

    def named(self) -> Deviations:
        """The same deviations, with each unit's rest as an unknown of its own."""
        count, n = self.loose.shape
        fresh = np.zeros((count, count, n))
        fresh[np.arange(count), np.arange(count)] = self.loose
        return Deviations(np.concatenate([self.factors, fresh], axis=1), np.zeros((count, n)))
