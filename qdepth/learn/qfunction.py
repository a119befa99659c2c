"""The fitted Q-functions of all stages, and their form as plain arrays."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdepth.data.trajectories import LazyStates, States, flat
from qdepth.learn.backup import NO_ACTION, back_up, best, filled
from qdepth.learn.regression import Arrays, Fit, Model, prefixed, unprefixed

__all__ = ["NO_ACTION", "QFunction", "inputs", "weighed"]

VERSION = 1

FITS = {
    "TableFit": "qdepth.learn.table",
    "PolynomialFit": "qdepth.learn.linear",
    "SplineFit": "qdepth.learn.splines",
    "PiecewiseFit": "qdepth.learn.piecewise",
    "StructureFit": "qdepth.learn.structures",
    "NeuralFit": "qdepth.learn.neural",
    "ForeignFit": "qdepth.learn.foreign",
}
"""The only classes that a saved file can name, and their modules."""


def inputs(states: States, actions: NDArray) -> NDArray:
    """What a model sees when actions are continuous: the state, and then the action."""
    return np.hstack([flat(states), flat(actions)])


def q_values(fit: Fit, bound: float, states: States, draws: NDArray | None = None) -> NDArray:
    """Clipped values (Lin et al., eq. 11) of each action, or of each of `draws`, shape (n, draws, k)."""
    if draws is None:
        return np.clip(fit.predict(states), -bound, bound)
    return np.hstack([q_values(fit, bound, inputs(states, drawn)) for drawn in draws.swapaxes(0, 1)])


def weighed(
    fit: Fit, bound: float, states: States, choice: NDArray | None, continuous: bool
) -> tuple[NDArray, NDArray | None]:
    """Q-values, and the chance that a policy's `choice` gives each of them."""
    q = q_values(fit, bound, states, choice if continuous else None)
    return q, np.full(q.shape, 1 / q.shape[1]) if continuous else choice


@dataclass(frozen=True, eq=False)
class QFunction:
    """What `fit_q` returns. Stages are counted from t = 0.

    Attributes:
        fits: The fitted function of each stage.
        bounds: The size at which each is clipped.
        labels: The actions of each stage, or None where they are continuous.
        value: The mean value of the logged first states.
        uncovered: The estimated chance that the policy needs a Q-value for which there are no data.
        reason: Which model was fitted and, if it was chosen automatically, why.
        model: That model. It is not saved.

    Examples:
        >>> from qdepth.data.trajectories import Trajectories
        >>> from qdepth.learn.recursion import fit_q
        >>> logs = Trajectories.from_arrays([[0], [0]], [["a"], ["b"]], [[1], [3]])
        >>> QFunction.from_arrays(fit_q(logs, "table").to_arrays()).values(0, [0])
        array([[1., 3.]])
    """

    fits: Sequence[Fit] = field(repr=False)
    bounds: Sequence[float] = field(repr=False)
    labels: Sequence[tuple[Any, ...] | None] = field(repr=False)
    value: float
    uncovered: float
    discount: float
    reason: str
    model: Model | None = field(default=None, repr=False)

    @property
    def horizon(self) -> int:
        """The number of stages that the logs reached."""
        return len(self.fits)

    def values(self, t: int, states: ArrayLike | States, actions: ArrayLike | None = None) -> NDArray:
        """Q-values of shape (n, n_actions), with NaN where there are no data.

        Continuous `actions` have shape (n, k) or (n, draws, k), and give a column for each draw.
        """
        if not 0 <= t < self.horizon:
            raise ValueError(f"t must be from 0 to {self.horizon - 1}; got {t}.")
        if (actions is None) == (self.labels[t] is None):
            raise ValueError("Give actions with the states if, and only if, actions are continuous.")
        points = states if isinstance(states, LazyStates) else np.atleast_1d(np.asarray(states))
        if isinstance(points, np.ndarray) and (
            points.dtype.kind not in "biuf" or not np.isfinite(points).all()
        ):
            raise ValueError("States must be numbers, none of them missing or infinite.")
        draws = None if actions is None else np.asarray(actions, dtype=float)
        if draws is not None and draws.ndim < 3:
            draws = draws.reshape(len(points), 1, -1)
        return q_values(self.fits[t], self.bounds[t], points, draws)

    def greedy(self, t: int, states: ArrayLike | States) -> NDArray[np.intp]:
        """The index of the best action among those with data, or `NO_ACTION`. The first wins a tie."""
        return best(self.values(t, states))

    def state_values(self, t: int, states: ArrayLike | States, choice: NDArray | None = None) -> NDArray:
        """The value of each state under the greedy policy, or under a `choice` from `backup.choice_at`."""
        if self.labels[t] is None:
            return filled(self.values(t, states, choice).mean(axis=1))
        return filled(back_up(self.values(t, states), choice))

    def to_arrays(self) -> dict[str, NDArray]:
        """Arrays for `numpy.savez`, none of which holds a Python object."""
        kinds = [type(fit).__name__ for fit in self.fits]
        for fit, kind in zip(self.fits, kinds, strict=True):
            if FITS.get(kind) != type(fit).__module__:
                raise ValueError(f"A {kind} holds code of your own, so it cannot be saved as plain arrays.")
        facts = {
            name: getattr(self, name)
            for name in ("bounds", "labels", "value", "uncovered", "discount", "reason")
        }
        text = json.dumps({"version": VERSION, "kinds": kinds, **facts}, default=np.generic.item)
        arrays = {"q": np.array(text)}
        for t, fit in enumerate(self.fits):
            arrays |= prefixed(f"q{t}", fit.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """The Q-function that `to_arrays` described."""
        try:
            facts = json.loads(str(arrays["q"]))
            if (version := facts.pop("version")) != VERSION:
                raise ValueError(
                    f"These Q-functions are in format {version}; this qdepth reads format {VERSION}."
                )
            fits = [
                resolve_name(f"{FITS[kind]}:{kind}").from_arrays(unprefixed(f"q{t}", arrays))
                for t, kind in enumerate(facts.pop("kinds"))
            ]
            labels = [None if names is None else tuple(names) for names in facts.pop("labels")]
            return cls(fits, labels=labels, **facts)
        except (KeyError, TypeError, json.JSONDecodeError) as error:
            raise ValueError(f"These arrays are not Q-functions saved by qdepth: {error} is amiss.") from None
