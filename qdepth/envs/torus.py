"""An MDP on a d-dimensional torus inside R^D, with its value and κ in closed form (Ji et al.)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qdepth.data.trajectories import MAX_NUMBERS, Trajectories
from qdepth.envs.waves import Waves

DRIFTS = np.array([0.0, 0.25])
"""How far each action moves every coordinate."""

DIFFUSION = 0.15
"""The standard deviation of a step's Gaussian noise, whose smoothing gives Bellman completeness."""

MAX_AMBIENT = MAX_HORIZON = 100_000


@dataclass(frozen=True, eq=False)
class Torus:
    """Two actions on [0, 1)^d, whose opposite faces are joined. A learner sees only `embed(points)`.

    Action a pays `1/2 + gains[a] * field(s) ± noise`. Logged states are uniform at every step. The rewards
    can leave [0, 1], but they are bounded, and rescaling them changes only the constant of the bound.

    Attributes:
        field: The part of the reward that depends on the state. It sets d and the smoothness.
        ambient: D, at least 2d.
        horizon: H.
        noise: The size of the noise in the rewards.
        gains: The factor of the field in each action's reward.
        target: The chance of each action under the policy to evaluate.
        behaviour: The same in the logs.
        tilt: The target policy starts from the density 1 + tilt * cos(2π s_1).

    Examples:
        >>> from qdepth.envs.waves import weierstrass
        >>> torus = Torus(weierstrass(d=2, smoothness=0.5), ambient=10, horizon=3)
        >>> round(torus.value, 4), torus.embed(np.zeros((5, 2))).shape
        (1.5159, (5, 10))
    """

    field: Waves
    ambient: int
    horizon: int = 3
    noise: float = 0.5
    gains: tuple[float, float] = (0.5, 1.0)
    target: tuple[float, float] = (0.2, 0.8)
    behaviour: tuple[float, float] = (0.5, 0.5)
    tilt: float = 0.8

    def __post_init__(self) -> None:
        if not 2 * self.dimension <= self.ambient <= MAX_AMBIENT:
            raise ValueError(
                f"ambient must be from 2d = {2 * self.dimension} to {MAX_AMBIENT:,}; got {self.ambient}."
            )
        if not 1 <= self.horizon <= MAX_HORIZON or abs(self.tilt) > 1:
            raise ValueError(
                f"Give 1 ≤ horizon ≤ {MAX_HORIZON:,} and |tilt| ≤ 1; got {self.horizon} and {self.tilt}."
            )
        if (
            min(self.target) < 0
            or min(self.behaviour) <= 0
            or not np.allclose([sum(self.target), sum(self.behaviour)], 1)
        ):
            raise ValueError(
                "target and behaviour must each be two chances that sum to 1, the latter positive."
            )

    @property
    def dimension(self) -> int:
        """d, the dimension of the torus."""
        return self.field.frequencies.shape[1]

    def embed(self, points: NDArray) -> NDArray:
        """Points (n, d) as states (n, D), with lengths along the torus unchanged.

        Each coordinate winds round up to three circles, and a fixed rotation spreads them over R^D.
        """
        windings = 2 * np.pi * np.arange(1, len(self._rotation) // (2 * self.dimension) + 1)
        circles = np.exp(1j * points[:, :, None] * windings) / (windings * np.sqrt(len(windings)))
        return circles.view(float).reshape(len(points), -1) @ self._rotation

    @cached_property
    def _rotation(self) -> NDArray:
        circles = self.dimension * min(3, self.ambient // (2 * self.dimension))
        return np.linalg.qr(np.random.default_rng(0).normal(size=(self.ambient, 2 * circles)))[0].T

    def step(self, points: NDArray, actions: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
        """The rewards, shape (n,), and the next points."""
        rewards = 0.5 + np.take(self.gains, actions) * self.field(points)
        rewards += rng.choice([-self.noise, self.noise], len(points))
        return rewards, rng.normal(points + DRIFTS[actions, None], DIFFUSION) % 1

    def logs(self, samples: int, rng: np.random.Generator) -> Trajectories:
        """K fresh transitions at each step, as the theorem assumes."""
        if not 0 < 4 * samples * self.horizon * self.ambient <= MAX_NUMBERS:
            raise ValueError(f"samples × horizon × ambient must be from 1 to {MAX_NUMBERS // 4:,}.")
        steps = []
        for _ in range(self.horizon):
            points, actions = rng.random((samples, self.dimension)), rng.choice(2, samples, p=self.behaviour)
            rewards, following = self.step(points, actions, rng)
            steps.append((self.embed(points), actions, rewards, self.embed(following)))
        return Trajectories.from_transitions(steps, labels=2)

    def start_density(self, points: NDArray) -> NDArray:
        """The density of the target policy's first state at points (n, d)."""
        return 1 + self.tilt * np.cos(2 * np.pi * points[:, 0])

    def q_values(self, t: int, points: NDArray) -> NDArray:
        """The target policy's exact Q-values at step t, counted from 0. Shape (n, 2)."""
        left = self.horizon - t
        # A step multiplies each wave by a number, so the sum over later steps is again a sum of waves.
        later = self._multipliers(self.field.frequencies) * self._summed(left - 1)[:, None]
        felt = np.abs(later).max(axis=1) > 1e-18
        columns = [Waves(self.field.frequencies[felt], wave[felt])(points) for wave in later.T]
        return left / 2 + np.outer(self.field(points), self.gains) + np.column_stack(columns)

    @property
    def value(self) -> float:
        """The target policy's exact value. Only the waves that match the start density contribute."""
        frequencies = np.abs(self.field.frequencies)
        matching = (frequencies[:, 0] == 1) & (frequencies.sum(axis=1) == 1)
        return self.horizon / 2 + self.tilt / 2 * float(self._summed(self.horizon)[matching].real.sum())

    @property
    def kappas(self) -> NDArray:
        """κ at each step: the root of 1 + χ² between the target's occupancy and the logs'."""
        return np.sqrt(np.sum(np.square(self.target) / self.behaviour) * (1 + self._tilts**2 / 2))

    @property
    def kappa(self) -> float:
        """The mean of `kappas` over the steps."""
        return float(self.kappas.mean())

    @property
    def density_ratios(self) -> NDArray:
        """At each step, the largest ratio of the target's occupancy to the logs'."""
        return np.max(np.divide(self.target, self.behaviour)) * (1 + self._tilts)

    @property
    def _tilts(self) -> NDArray:
        """The size of the one wave in the target's state density, at each step."""
        decay = self._multipliers(np.eye(1, self.dimension)) @ self.target
        return abs(self.tilt) * np.abs(decay) ** np.arange(self.horizon)

    def _summed(self, steps: int) -> NDArray:
        """The amplitudes of the target policy's mean reward, summed over that many steps."""
        decay = self._multipliers(self.field.frequencies) @ self.target
        return np.dot(self.target, self.gains) * self.field.amplitudes * (1 - decay**steps) / (1 - decay)

    @staticmethod
    def _multipliers(frequencies: NDArray) -> NDArray:
        """E exp(2πi k·(s' - s)) for each frequency k and action, shape (waves, 2)."""
        damping = np.exp(-2 * (np.pi * DIFFUSION) ** 2 * np.sum(frequencies.astype(float) ** 2, axis=1))
        return damping[:, None] * np.exp(2j * np.pi * np.outer(frequencies.sum(axis=1), DRIFTS))
