"""Least squares by gradient, for any torch module, for as long as held-out rows say that it helps."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from _qdepth_base.checks import positive_number, whole_number
from qdepth.data.trajectories import States, take
from qdepth.learn.soap import Soap

FIRST_ROUND = 32
FEWEST_TO_HOLD_OUT = 4
FEW_JUDGES = 40
"""Fewer held-out rows cannot show harm, so with them a round is kept only if it shows a gain."""

BLOW_UP = 100.0
"""Training has diverged if the loss ends this many times above both its start and the targets' variance."""

CHUNK_NUMBERS, CHUNK_ROWS = 2**20, 4096


class Diverged(ValueError):
    """Training blew up. There is no fit to use, or to average with others."""


def require_device(device: str) -> None:
    """Refuse a device unless it is "cpu", or a "cuda" or "cuda:N" that torch can find."""
    kind, colon, index = device.partition(":")
    if device != "cpu" and (kind != "cuda" or (colon and not index.isdecimal())):
        raise ValueError(f"The device must be cpu, cuda or cuda:N; got {device!r}.")
    if kind == "cuda" and int(index or 0) >= (found := torch.cuda.device_count()):
        raise ValueError(
            f"The device {device} is not available: torch {torch.__version__} finds {found} "
            "CUDA devices here. Use the device cpu, or install a CUDA build of torch."
        )


@dataclass(frozen=True)
class Training:
    """How to train.

    Attributes:
        rate: The step size at the start of each round; it falls linearly through the round.
        batch: The rows in one update. By default 256, or 96 if a row holds over a thousand numbers.
        updates: A fixed number of updates, on all rows. By default held-out rows decide, between
            `min_updates` and `max_updates`.
        tolerance: A gain below this share of the targets' variance is no reason to go on.
        device: "cpu", "cuda" or "cuda:N".

    Over T stages that go on from one another, the limits on updates are divided by T^0.6 and the tolerance is
    multiplied by T.

    Examples:
        >>> Training(updates=100).rate
        0.01
    """

    rate: float = 0.01
    batch: int | None = None
    updates: int | None = None
    min_updates: int = 512
    max_updates: int = 8192
    tolerance: float = 3e-5
    device: str = "cpu"

    def __post_init__(self) -> None:
        positive_number(self.rate, "rate")
        if not self.tolerance >= 0:
            raise ValueError(f"tolerance must be at least 0; got {self.tolerance}.")
        for name in ("batch", "updates", "min_updates", "max_updates"):
            if getattr(self, name) is not None:
                whole_number(getattr(self, name), name)
        require_device(self.device)


@dataclass(frozen=True)
class Trained:
    """The updates made, and the mean squared error of the weights kept, on the rows that judged them."""

    updates: int
    loss: float


def train(
    module: nn.Module,
    inputs: States,
    targets: ArrayLike,
    *,
    actions: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    training: Training | None = None,
    seed: int = 0,
    after_update: Callable[[], None] | None = None,
    optimiser: Soap | None = None,
) -> Trained:
    """Fit `module` in place to `targets` by squared loss, and leave it on the training device.

    Each round doubles the updates made so far. Training stops once a round fails to lower the held-out
    loss by a standard error, and falls back on the best weights if the last ones are worse by as much.

    Up to a fifth of the rows are held out, and none of under twenty. The optimiser is SOAP (Vyas et al.,
    arXiv 2409.11321). Nothing is rescaled, and torch's global generator is left as it was.

    Args:
        module: Maps a batch of inputs to shape (n,) or (n, 1), or to (n, A) when `actions` is given.
        actions: For each row, the output that is fitted to its target.
        weights: How many times each row counts.
        after_update: Called without gradients after each update, to project the parameters.
        optimiser: The state left by earlier training, to go on from.

    Raises:
        Diverged: If the loss blows up.

    Returns:
        The record of the training, with the number of `updates`.

    Examples:
        >>> x = np.linspace(-1, 1, 20)[:, None]
        >>> train(nn.Linear(1, 1), x, 2 * x[:, 0], training=Training(updates=3)).updates
        3
    """
    training = training or Training()
    rng = np.random.default_rng(seed)
    loss = _SquaredLoss(module.to(training.device), inputs, targets, actions, weights)
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    soap = optimiser or Soap(parameters)
    batch = training.batch or (256 if math.prod(inputs.shape[1:]) <= 1000 else 96)
    held, fitted = _split(rng.permutation(len(inputs)), training, batch)
    batches = _batches(fitted, batch, rng)

    def advance(updates: int) -> NDArray:
        module.train()
        with _seeded(rng, parameters[0].device):
            for update in range(updates):
                gradients = torch.autograd.grad(loss.mean(next(batches)), parameters, materialize_grads=True)
                soap.step(parameters, gradients, training.rate * (1 - update / updates))
                if after_update:
                    with torch.no_grad():
                        after_update()
        errors = loss.by_row(held)
        if not errors.mean() <= ceiling:
            raise Diverged(
                f"Training diverged: the squared error went from {start.mean():.3g} to {errors.mean():.3g}. "
                f"Lower the rate from {training.rate:g}, or scale the inputs and targets."
            )
        return errors

    start = loss.by_row(held)
    if not np.isfinite(start).all():
        raise ValueError("The module's outputs are not finite before training. Are the inputs?")
    ceiling = BLOW_UP * max(start.mean(), loss.variance) or math.inf
    if training.updates is not None:
        return Trained(training.updates, float(advance(training.updates).mean()))
    best, kept, used, few = start, _snapshot(module), 0, len(held) < FEW_JUDGES
    while True:
        updates = min(used or min(FIRST_ROUND, training.min_updates), training.max_updates - used)
        latest, used = advance(updates), used + updates
        gain, noise = (best - latest).mean(), (best - latest).std() / math.sqrt(len(held))
        if improved := gain > (noise if few else 0):
            best, kept = latest, _snapshot(module)
        stalled = gain <= max(noise, training.tolerance * loss.variance)
        if used >= training.max_updates or (stalled and used >= training.min_updates):
            break
    if not improved and (few or gain < -noise):
        module.load_state_dict(kept)
        latest = best
    return Trained(used, float(latest.mean()))


def outputs(module: nn.Module, inputs: States) -> NDArray:
    """The module's values on all rows, computed in chunks small enough to stay in the cache."""
    if module.training:
        module.eval()
    like = next(module.parameters())
    rows = int(np.clip(CHUNK_NUMBERS // max(1, math.prod(inputs.shape[1:])), 1, CHUNK_ROWS))
    with torch.inference_mode():
        chunks = [module(_tensor(inputs[i : i + rows], like)) for i in range(0, max(1, len(inputs)), rows)]
        return (torch.cat(chunks) if len(chunks) > 1 else chunks[0]).cpu().numpy()


class _SquaredLoss:
    """The weighted squared error of a module on chosen rows."""

    def __init__(
        self,
        module: nn.Module,
        inputs: States,
        targets: ArrayLike,
        actions: ArrayLike | None,
        weights: ArrayLike | None,
    ) -> None:
        n = len(inputs)
        self.module, self.inputs, self.like = module, inputs, next(module.parameters())
        self.targets = np.asarray(targets, dtype=float)
        self.actions = np.zeros(n, np.int64) if actions is None else np.asarray(actions, dtype=np.int64)
        self.weights = np.ones(n) if weights is None else np.asarray(weights, dtype=float)
        if not n or {self.targets.shape, self.actions.shape, self.weights.shape} != {(n,)}:
            raise ValueError(
                f"Training needs at least one row, and one target (and action and weight, if given) for "
                f"each; got {n} rows and targets of shape {self.targets.shape}."
            )
        if not np.isfinite(self.targets).all() or not (self.weights >= 0).all() or not self.weights.any():
            raise ValueError("Targets must be finite, and weights non-negative and not all zero.")
        self.weights = self.weights / self.weights.mean()
        self.variance = float(self.targets.var())
        self.single = actions is None
        self.least, self.most = self.actions.min(), self.actions.max()

    def mean(self, rows: NDArray) -> Tensor:
        values = self.module(_tensor(self.inputs[rows], self.like)).reshape(len(rows), -1)
        chosen = values.gather(1, torch.as_tensor(self.actions[rows, None], device=values.device))
        residuals = chosen.view(-1) - _tensor(self.targets[rows], self.like)
        return residuals.dot(residuals * _tensor(self.weights[rows] / len(rows), self.like))

    def by_row(self, rows: NDArray) -> NDArray:
        values = outputs(self.module, take(self.inputs, rows)).reshape(len(rows), -1)
        if self.single and values.shape[1] > 1:
            raise ValueError(f"The module has {values.shape[1]} outputs; say with `actions` which to fit.")
        if self.least < 0 or self.most >= values.shape[1]:
            raise ValueError(f"Actions must be from 0 to {values.shape[1] - 1}, one for each output.")
        return (
            self.weights[rows] * (values[np.arange(len(rows)), self.actions[rows]] - self.targets[rows]) ** 2
        )


def _split(rows: NDArray, training: Training, batch: int) -> tuple[NDArray, NDArray]:
    """The rows that judge, and the rows that are fitted. Judging stays cheap beside the least training."""
    count = min(len(rows) // 5, batch * max(training.min_updates, FIRST_ROUND) // 8)
    if training.updates is not None or count < FEWEST_TO_HOLD_OUT:
        return rows[: 2 * batch], rows
    return rows[:count], rows[count:]


def _batches(rows: NDArray, size: int, rng: np.random.Generator) -> Iterator[NDArray]:
    while True:
        yield from rng.permutation(rows)[: max(size, len(rows) // size * size)].reshape(
            -1, min(size, len(rows))
        )


@contextmanager
def _seeded(rng: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Layers such as dropout draw from torch's global generator: seed it, and put it back afterwards."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        generator = torch.cuda.default_generators[device.index] if gpus else torch.default_generator
        generator.manual_seed(int(rng.spawn(1)[0].integers(2**63)))
        yield


def _snapshot(module: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in module.state_dict().items()}


def _tensor(values: NDArray, like: Tensor) -> Tensor:
    # torch takes neither read-only arrays nor negative strides.
    shareable = values.flags.writeable and min(values.strides) >= 0
    return torch.from_numpy(values if shareable else values.copy()).to(like.device, like.dtype)
