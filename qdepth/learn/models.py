"""Models by name. Those that train a network import torch only when they are asked for."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, cast

from _qdepth_base.extras import import_extra
from qdepth.data.trajectories import Trajectories
from qdepth.learn.automatic import choose
from qdepth.learn.foreign import Foreign, Regressor
from qdepth.learn.linear import Polynomial
from qdepth.learn.piecewise import PiecewisePolynomial
from qdepth.learn.regression import Model
from qdepth.learn.splines import Splines
from qdepth.learn.table import Blind, Histogram, Table

if TYPE_CHECKING:
    from qdepth.learn.training import Training

ModelLike: TypeAlias = str | Model | Regressor | None
"""One of `NAMES`, a qdepth model, a scikit-learn style regressor, or None to have one chosen."""

NAMES = (
    "table, histogram:N, linear, splines, polynomial[:DEGREE], "
    "piecewise:N[,DEGREE], theorem2:N, theorem3:N,R[,n], "
    "theorem2-trained:N, theorem3-trained:N,R[,n], mlp[:WIDTH,...], shallow, deep, cnn, "
    "constrained:d,ALPHA[,CONSTANT], forest, blind"
)


def resolve(
    model: ModelLike, logs: Trajectories, device: str = "cpu", categories: bool = False
) -> tuple[Model, str]:
    """The model that a user means, and a sentence that says which it is and, if it was chosen, why."""
    if model is None or (isinstance(model, str) and model.strip().lower() == "auto"):
        name, why = choose(logs, categories)
        return named(name, logs, device), f"Model: {name}, chosen {why}."
    if isinstance(model, str):
        return named(model, logs, device), f"Model: {model}."
    if isinstance(model, type):
        raise ValueError(f"Give an instance, such as {model.__name__}(), and not the class.")
    if not hasattr(model, "fit"):
        raise ValueError(
            f"A model is a name, a qdepth model or a scikit-learn style regressor; got {model!r}."
        )
    chosen = Foreign(model) if hasattr(model, "predict") else cast(Model, model)
    return chosen, f"Model: {type(model).__name__}."


def named(text: str, logs: Trajectories, device: str = "cpu") -> Model:
    """The model that one of `NAMES` stands for, such as "histogram:8". Networks train on `device`."""
    name, _, rest = text.strip().lower().partition(":")
    if (make := _makers(logs, device).get(name.strip())) is None:
        raise ValueError(f"There is no model {text!r}. The models are {NAMES}.")
    try:
        numbers = [float(word) if "." in word else int(word) for word in re.findall(r"[^,\s]+", rest)]
        inspect.signature(make).bind(*numbers)
    except (TypeError, ValueError):
        form = next(form for form in NAMES.split(", ") if re.split(r"[:\[]", form)[0] == name.strip())
        raise ValueError(f"Write that model as {form}; got {text!r}.") from None
    return make(*numbers)


def _makers(logs: Trajectories, device: str) -> dict[str, Callable[..., Model]]:
    return {
        "table": lambda: Table(),
        "histogram": lambda n_cells: Histogram(n_cells),
        "linear": lambda: Polynomial(1),
        "splines": lambda: Splines(),
        "polynomial": lambda degree=None: Polynomial(degree),
        "piecewise": lambda n_cells, degree=1: PiecewisePolynomial(n_cells, degree),
        "theorem2": lambda n_cells: _theorem2(n_cells, None),
        "theorem3": lambda n_cells, r, n=1: _theorem3(n_cells, r, n, None),
        "theorem2-trained": lambda n_cells: _theorem2(n_cells, _training(device)),
        "theorem3-trained": lambda n_cells, r, n=1: _theorem3(n_cells, r, n, _training(device)),
        "mlp": lambda *hidden: _mlp(hidden, device),
        "shallow": lambda: _mlp((256,), device),
        "deep": lambda: _mlp((64,) * 4, device),
        "cnn": lambda: _cnn(device),
        "constrained": lambda d, alpha, constant=1: _constrained(logs, d, alpha, constant, device),
        "forest": _forest,
        "blind": lambda: Blind(),
    }


def _forest() -> Model:
    return Foreign(import_extra("sklearn.ensemble", "sklearn").ExtraTreesRegressor(50, min_samples_leaf=5))


def _training(device: str) -> Training:
    from qdepth.learn.training import Training

    return Training(device=device)


def _mlp(hidden: tuple[int, ...], device: str) -> Model:
    from qdepth.learn.mlp import MLP

    return MLP(hidden or MLP.hidden, training=_training(device))


def _cnn(device: str) -> Model:
    from qdepth.learn.image_cnn import ImageCNN

    return ImageCNN(training=_training(device))


def _constrained(logs: Trajectories, d: int, alpha: float, constant: float, device: str) -> Model:
    from qdepth.learn.constrained_cnn import ConstrainedCNN

    ambient = max(math.prod(stage.states.shape[1:]) for stage in logs.stages)
    sized = ConstrainedCNN.from_theorem(
        logs.n_episodes, ambient, d, alpha, logs.horizon, constant=constant, training=_training(device)
    )
    # The theorem's V = H is for rewards of size 1, and would cut off the values of larger ones.
    scale = max(1.0, logs.reward_bound)
    return replace(sized, tau=scale * sized.tau, bound=scale * sized.bound)


def _theorem2(n_cells: int, training: Training | None) -> Model:
    from qdepth.learn.structures import TwoLayer

    return TwoLayer(n_cells, training=training)


def _theorem3(n_cells: int, smoothness: float, n: int, training: Training | None) -> Model:
    from qdepth.learn.structures import Deep

    return Deep(n_cells, smoothness, n, training=training)
