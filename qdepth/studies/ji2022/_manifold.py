"""One run of neural fitted Q-evaluation on the torus, and the learner that every such study uses."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from qdepth.envs.torus import Torus
from qdepth.envs.waves import random_field, weierstrass

if TYPE_CHECKING:
    from qdepth.data.trajectories import Trajectories
    from qdepth.learn.backup import TargetPolicy
    from qdepth.learn.qfunction import QFunction
    from qdepth.learn.regression import Model

ALPHA = 0.5
"""The smoothness of a reward, unless a study says otherwise."""

NOISE = 0.2
"""The size of a reward's noise, equal to that of the random field."""

NETWORK = "a trained network with two hidden layers of 64"
"""What `network` builds, for the reader of a report."""

NETWORK_KIND = "small trained networks"
"""The same in a report's opening. The theorem's own networks are larger."""


def evaluation(
    K: int,
    d: int,
    D: int,
    H: int,
    seed: int,
    device: str,
    model: str = "MLP",
    field: str = "random",
    rare: float = 0.5,
    alpha: float = ALPHA,
) -> dict[str, float]:
    """The errors of one run. `rare` is how often the logs take the action that the target prefers."""
    rng = np.random.default_rng(seed)
    if field == "random":
        torus = Torus(random_field(d, alpha, rng), D, H, noise=NOISE, behaviour=(1 - rare, rare))
    else:
        torus = Torus(weierstrass(d, alpha), D, H, behaviour=(1 - rare, rare))
    q = fitted(torus, K, model, device, rng, alpha)
    points = quadrature(d, rng)
    density, estimates = torus.start_density(points), q.values(0, torus.embed(points))
    # An action that the logs lack is valued as the other one is, which is what the recursion does.
    estimates = np.where(np.isnan(estimates), estimates[:, ::-1], estimates)
    squares = (estimates - torus.q_values(0, points)) ** 2 @ torus.target
    return {
        "q_error": float(np.sqrt(np.average(squares, weights=density))),
        "value_error": abs(float(np.average(estimates @ torus.target, weights=density)) - torus.value),
        "kappa": torus.kappa,
        "density_ratio": float(torus.density_ratios.mean()),
    }


def fitted(
    torus: Torus, K: int, model: str, device: str, rng: np.random.Generator, alpha: float = ALPHA
) -> QFunction:
    """Fitted Q-evaluation of the torus's target policy, by a learner that is given states in R^D alone."""
    space: Model | str = model
    if model == "MLP":
        space = network(device)
    elif model == "CNN":
        space = _theorem_s_network(torus, K, alpha, device)
    return evaluated(torus.logs(K, rng), space, [torus.target] * torus.horizon, rng)


def evaluated(
    logs: Trajectories, space: Model | str, policy: TargetPolicy, rng: np.random.Generator
) -> QFunction:
    """Fitted Q-evaluation that goes on where the logs lack an action, as that error is to be measured."""
    from qdepth.learn.recursion import fit_q

    return fit_q(logs, space, policy=policy, max_uncovered=1, seed=int(rng.integers(2**31)))


def network(device: str, most_updates: int = 8192) -> Model:
    """A fully connected network of one size. It stands in for the theorem's, which is slow to train."""
    from qdepth.learn.mlp import MLP
    from qdepth.learn.training import Training

    return MLP((64, 64), Training(min_updates=64, max_updates=most_updates, device=device))


def _theorem_s_network(torus: Torus, K: int, alpha: float, device: str) -> Model:
    from qdepth.learn.constrained_cnn import ConstrainedCNN
    from qdepth.learn.training import Training

    training = Training(min_updates=256, max_updates=1024, device=device)
    sizes = K, torus.ambient, torus.dimension, alpha, torus.horizon
    return ConstrainedCNN.from_theorem(*sizes, constant=1 / 8, training=training)


def quadrature(d: int, rng: np.random.Generator) -> NDArray:
    """Scrambled Sobol points, which integrate a fitted network far more closely than it is fitted."""
    from scipy.stats import qmc

    return qmc.Sobol(d, seed=rng).random(4096)
