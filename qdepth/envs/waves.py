"""Trigonometric sums on the flat torus [0, 1)^d, with a chosen smoothness."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_DIMENSION = 16


@dataclass(frozen=True, eq=False)
class Waves:
    """The real part of the sum of `amplitudes[j] * exp(2πi frequencies[j] · s)`.

    Attributes:
        frequencies: Whole numbers, shape (waves, d), with no row of zeros.
        amplitudes: Real or complex, shape (waves,).

    Examples:
        >>> cosine = Waves(np.array([[1]]), np.array([2.0]))
        >>> cosine(np.array([[0.0], [0.5]])).tolist()
        [2.0, -2.0]
    """

    frequencies: NDArray
    amplitudes: NDArray

    def __call__(self, points: NDArray) -> NDArray:
        """The values at points of shape (n, d)."""
        sizes, phases = np.abs(self.amplitudes), np.angle(self.amplitudes)
        blocks = np.array_split(points, 1 + len(points) * len(sizes) // 2**18)
        return np.concatenate([np.cos(2 * np.pi * b @ self.frequencies.T + phases) @ sizes for b in blocks])


def weierstrass(d: int, smoothness: float, size: float = 0.1, octaves: int = 16) -> Waves:
    """The mean over the axes of the sum of `size * 2^(-j smoothness) * cos(2π 2^j s_i)`.

    It is a sum of functions of one coordinate each, so a learner that notices can escape the cost of d.

    Args:
        d: The dimension, at most 16.
        smoothness: The Besov smoothness.
        size: The amplitude of the slowest wave.
        octaves: How many values j takes, from 0.

    Returns:
        The function.

    Examples:
        >>> weierstrass(1, smoothness=1, size=1, octaves=3)(np.zeros((1, 1))).tolist()
        [1.75]
    """
    require_family(d, smoothness)
    if octaves not in range(1, 41):
        raise ValueError(f"octaves must be from 1 to 40, past which rounding hides the phase; got {octaves}.")
    scales = 2 ** np.arange(octaves)
    amplitudes = size * scales ** -float(smoothness) / d
    return Waves(np.kron(np.eye(d, dtype=int), scales[:, None]), np.tile(amplitudes, d))


def random_field(d: int, smoothness: float, rng: np.random.Generator, size: float = 0.2) -> Waves:
    """Waves in all directions with random phases, whose root mean square is `size` whatever d is.

    Octave j, the frequencies with 2^j <= max |k_i| < 2^(j+1), has size of order 2^(-j smoothness), which
    puts the sum in the Besov space of that smoothness. Each octave keeps up to 24 of its frequencies.

    Args:
        d: The dimension, at most 16.
        smoothness: The Besov smoothness.
        rng: The source of the frequencies and phases.
        size: The root mean square.

    Returns:
        The function.

    Examples:
        >>> field = random_field(2, 0.5, np.random.default_rng(0))
        >>> field(np.zeros((3, 2))).shape
        (3,)
    """
    require_family(d, smoothness)
    frequencies, sizes = [], []
    for octave in range(12):
        low = 2**octave
        drawn = rng.integers(1 - 2 * low, 2 * low, size=(400, d))
        drawn = drawn[np.abs(drawn).max(axis=1) >= low]
        drawn *= np.sign(drawn[np.arange(len(drawn)), (drawn != 0).argmax(axis=1)])[:, None]  # -k is k again.
        kept = rng.permutation(np.unique(drawn, axis=0))[:24]
        frequencies.append(kept)
        sizes.append(np.full(len(kept), low ** -float(smoothness) / np.sqrt(len(kept))))
    heights = np.concatenate(sizes)
    phases = np.exp(2j * np.pi * rng.random(len(heights)))
    return Waves(np.vstack(frequencies), size * np.sqrt(2) * heights / np.linalg.norm(heights) * phases)


def require_family(d: int, smoothness: float) -> None:
    """Refuse a dimension or smoothness that no test function has."""
    if not (d in range(1, MAX_DIMENSION + 1) and smoothness > 0):
        raise ValueError(
            f"Give d from 1 to {MAX_DIMENSION} and a positive smoothness; got {d} and {smoothness}."
        )
