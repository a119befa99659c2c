"""The exact least squares step for a network's last layer, with a ridge chosen from the data."""

import numpy as np
from numpy.typing import NDArray

PENALTIES = np.logspace(-4, 4, 17)
"""In units of the mean eigenvalue of the Gram matrix. The least keeps barely used features in check."""


def ridge(features: NDArray, targets: NDArray, weights: NDArray, stages: int = 1) -> tuple[NDArray, float]:
    """Slopes, shape (p,), and a free intercept, for `features` of shape (n, p).

    The penalty minimises generalised cross-validation, and is then divided by `stages`: over the stages
    of a recursion biases add up, while noise averages out.
    """
    n, shares = len(targets), weights / weights.sum()
    design, roots = features.astype(float), np.sqrt(shares)
    centre, level = shares @ design, shares @ targets
    design -= centre
    design *= roots[:, None]
    response = (targets - level) * roots
    spectrum, basis = np.linalg.eigh(design.T @ design)
    if n < 4 or spectrum.mean() <= 1e-12 * (centre @ centre):
        return np.zeros(len(centre)), float(level)
    moments = basis.T @ (design.T @ response)
    inverse = 1 / (spectrum + spectrum.mean() * PENALTIES[:, None])
    error = response @ response - (2 * inverse - spectrum * inverse**2) @ moments**2
    # Plain cross-validation of this kind is drawn to interpolation when n is near p; 1.4 holds it back.
    freedom = n - 1 - 1.4 * inverse @ spectrum
    score = np.divide(error, freedom**2, out=np.full(len(error), np.inf), where=freedom > 0)
    penalty = max(PENALTIES[np.argmin(score)] / stages, PENALTIES[0])
    slopes = basis @ (moments / (spectrum + spectrum.mean() * penalty))
    return slopes, float(level - centre @ slopes)
