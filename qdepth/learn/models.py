"""Models by name, and the choice of one when none is named."""

from __future__ import annotations

from typing import Any

from qdepth.data.trajectories import Trajectories
from qdepth.learn.regression import Model
from qdepth.learn.table import Table


def resolve(model: Any, logs: Trajectories, device: str = "cpu") -> tuple[Model, str]:
    """The model that a user means, and a sentence that says which it is."""
    model = Table() if model in (None, "table") else model
    return model, f"The model is {model}."
