"""The gap |target - model| at sampled points, or averaged along a chord through each of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from approx.measuring.axes import Axis, place
from approx.measuring.batches import BatchedNetwork
from approx.networks.feedforward import FeedForward
from approx.networks.layer import Array, Indices, Layer, real_array
from approx.targets.target import Target, point_name

Model = Callable[[Array], ArrayLike]

MAX_POINTS = 1 << 22
MAX_TRACED = 800_000_000
BATCH_VALUES = 1 << 20
POINTS_PER_PIECE = 4
DIRECTIONS = 16


class TooManyPieces(Exception):
    """Tracing a network would take too long."""


def model_values(model: Model, x: Array) -> Array:
    """One finite value at each point."""
    return _checked(real_array(model(x.copy()), "The model's values"), x)


def _checked(values: Array, x: Array) -> Array:
    if values.shape not in ((len(x),), (len(x), 1)):
        raise ValueError(f"The model gave shape {values.shape} for {len(x)} points; it must give one each.")
    if (bad := np.flatnonzero(~np.isfinite(values))).size:
        raise ValueError(f"The model is not finite at {point_name(x[bad[0]])}.")
    return values.ravel()


class PointGaps:
    """The gap at single points.

    Attributes:
        spent: The share of the budget of evaluations used so far.
    """

    def __init__(self, model: Model, target: Target, axes: list[Axis]) -> None:
        self.model, self.target, self.axes, self.spent = model, target, axes, 0.0
        self._network = BatchedNetwork(model) if isinstance(model, FeedForward) else None

    def values(self, intervals: Indices, fractions: Array) -> tuple[Array, Array]:
        """The target and the model at these points."""
        anchor, offset, x = place(self.axes, intervals, fractions)
        self.spent += len(x) / MAX_POINTS
        truth = self.target.evaluate(x)
        if self._network:
            return truth, _checked(self._network(anchor, offset), x)
        return truth, model_values(self.model, x)

    def __call__(self, intervals: Indices, fractions: Array, p: float) -> Array:
        """The log of the gap that each point stands for in the L^p norm."""
        truth, values = self.values(intervals, fractions)
        # Halves, so that the difference of two huge values stays finite.
        with np.errstate(divide="ignore"):
            return np.log(np.abs(truth / 2 - values / 2)) + np.log(2)


@dataclass(frozen=True)
class Pieces:
    """Segments of chords, with one layer's pre-activations at both ends: shape (units, segments).

    A length is kept apart from its start, so it may be far below the spacing of floats.
    """

    chord: Indices
    start: Array
    length: Array
    left: Array
    right: Array

    def take(self, rows: slice | Indices) -> "Pieces":
        """Some of the segments."""
        return Pieces(*(part[..., rows] for part in vars(self).values()))


class ChordGaps(PointGaps):
    """The L^p mean of the gap along a chord through each point, in a random direction, across its cell.

    A network is piecewise linear on a line. Every piece is found, so no ramp that the chord crosses is
    lost, however thin or oblique. The mean over the chord has the same expectation as the point's value.
    """

    model: FeedForward

    def __init__(
        self, model: FeedForward, target: Target, axes: list[Axis], rng: np.random.Generator
    ) -> None:
        super().__init__(model, target, axes)
        self.rng = rng

    def __call__(self, intervals: Indices, fractions: Array, p: float) -> Array:
        ends = _chord_ends(fractions, self.rng)
        step = max(1, BATCH_VALUES // max(1, self.model.layers[0].n_outputs))
        totals = np.full(len(intervals), -np.inf)
        for start in range(0, len(intervals), step):
            chords = np.arange(start, min(start + step, len(intervals)))
            left, right = (self._entry(intervals[chords], end[chords]) for end in ends)
            whole = Pieces(chords, np.zeros(len(chords)), np.ones(len(chords)), left, right)
            for pieces in self._linear_pieces(self.model.layers[1:], whole):
                logs = self._log_gaps(pieces, intervals, ends, p)
                if p == np.inf:
                    np.maximum.at(totals, pieces.chord, logs.max(axis=1))
                else:
                    with np.errstate(divide="ignore"):
                        mass = logsumexp(p * logs, axis=1) + np.log(pieces.length / POINTS_PER_PIECE)
                    np.logaddexp.at(totals, pieces.chord, mass)
        return totals if p == np.inf else totals / p

    def _entry(self, intervals: Indices, fractions: Array) -> Array:
        anchor, offset, _ = place(self.axes, intervals, fractions)
        first = self.model.layers[0]
        return first.affine(anchor.T) + first.weight @ offset.T

    def _log_gaps(self, pieces: Pieces, intervals: Indices, ends: Sequence[Array], p: float) -> Array:
        """The log gap at a few points of each piece: one in each quarter or, for the sup, from end to end."""
        steps, count = np.arange(POINTS_PER_PIECE), len(pieces.chord)
        jitter = self.rng.random((count, POINTS_PER_PIECE))
        share = np.tile(steps / steps[-1], (count, 1)) if p == np.inf else (steps + jitter) / len(steps)
        along = (pieces.start[:, None] + share * pieces.length[:, None]).reshape(-1, 1)
        chord = np.repeat(pieces.chord, POINTS_PER_PIECE)
        fractions = np.clip(ends[0][chord] * (1 - along) + ends[1][chord] * along, 0, 1)
        truth = self.target.evaluate(place(self.axes, intervals[chord], fractions)[2]).reshape(share.shape)
        with np.errstate(divide="ignore"):
            return np.log(np.abs(truth - (pieces.left.T + (pieces.right - pieces.left).T * share)))

    def _linear_pieces(self, layers: Sequence[Layer], whole: Pieces) -> Iterator[Pieces]:
        """Cut segments wherever a unit changes sign, layer by layer, in batches of bounded size."""
        pending = [(0, whole)]
        while pending:
            depth, pieces = pending.pop()
            count = len(pieces.chord)
            if depth == len(layers):
                self.spent += count * 20 * POINTS_PER_PIECE / MAX_TRACED
                yield pieces
                continue
            layer, crossing = layers[depth], np.sign(pieces.left) * np.sign(pieces.right) < 0
            if count > 1 and count * max(layer.n_inputs, layer.n_outputs) > BATCH_VALUES:
                pending += [
                    (depth, pieces.take(half)) for half in (slice(count // 2), slice(count // 2, None))
                ]
                continue
            self.spent += (crossing.size + 20 * count + 5000) / MAX_TRACED
            if self.spent > 1:
                raise TooManyPieces
            if crossing.any():
                pending.append((depth, _cut(pieces, crossing, self.rng)))
            else:
                left, right = (layer.affine(np.maximum(end, 0)) for end in (pieces.left, pieces.right))
                pending.append((depth + 1, Pieces(pieces.chord, pieces.start, pieces.length, left, right)))


def _chord_ends(fractions: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Where a random line through each point leaves [0, 1]^d."""
    # Long runs of points share a direction, which keeps the evenness of quasi-random points.
    count, d = fractions.shape
    # None is nearly parallel to an axis, as such a chord would cross a face rarely and with a huge weight.
    directions = rng.choice([-1, 1], (DIRECTIONS, d)) * 4.0 ** -rng.random((DIRECTIONS, d))
    direction = directions[np.arange(count) * DIRECTIONS // count]
    walls = np.stack([-fractions / direction, (1 - fractions) / direction])
    back, forth = walls.min(axis=0).max(axis=1), walls.max(axis=0).min(axis=1)
    ends = fractions + np.stack([back, forth])[:, :, None] * direction
    first, last = np.where(np.abs(ends - np.round(ends)) < 1e-14, np.round(ends), ends)
    return first, last


def _cut(pieces: Pieces, crossing: np.ndarray, rng: np.random.Generator) -> Pieces:
    """Cut each segment in two where one of its units crosses 0. A random one halves the rest, on average."""
    bent = crossing.any(axis=0)
    straight, old = pieces.take(np.flatnonzero(~bent)), pieces.take(np.flatnonzero(bent))
    priority = 1 + rng.random((len(crossing), 1), dtype=np.float32)
    entry = np.argmax(crossing[:, bent] * priority, axis=0), np.arange(len(old.chord))
    a, b = np.abs(old.left[entry]), np.abs(old.right[entry])
    # Each share is its own quotient: 1 - before would lose a thin second part.
    before, after = a / (a + b), b / (a + b)
    middle = np.where(old.left == old.right, old.left, old.left * after + old.right * before)
    # Every unit that crosses here to within rounding is set to 0, so twin hinges stay together.
    middle[np.abs(middle) <= 2.0**-50 * np.abs(old.left) * after] = 0
    middle[entry] = 0
    first = Pieces(old.chord, old.start, old.length * before, old.left, middle)
    second = Pieces(old.chord, old.start + first.length, old.length * after, middle, old.right)
    parts = zip(*(vars(part).values() for part in (straight, first, second)), strict=True)
    return Pieces(*(np.concatenate(part, axis=-1) for part in parts))
