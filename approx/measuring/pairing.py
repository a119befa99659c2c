"""Two functions as a model and a target on one box, one output at a time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from _qdepth_base.checks import whole_number
from approx.measuring.integrands import Model
from approx.networks import joining
from approx.networks.feedforward import FeedForward
from approx.networks.layer import Array, Layer, real_array
from approx.targets.box import Box, Domain
from approx.targets.combined import OneOutput, Sum
from approx.targets.functions import TargetLike, as_target, has_domain, is_formula
from approx.targets.target import Target

if TYPE_CHECKING:
    import sympy


class Zero(Target):
    """The target of the difference of two networks."""

    def __init__(self, box: Box, n_outputs: int) -> None:
        self.domain, self.n_outputs = box, n_outputs

    def __call__(self, x: Array) -> Array:
        return np.zeros((len(x), self.n_outputs))

    def support(self) -> Array:
        return np.empty((0, 2, self.dimension))

    def expressions(self) -> list[sympy.Expr]:
        import sympy

        return [sympy.S.Zero] * self.n_outputs


def matched(
    model: TargetLike, target: TargetLike, domain: Domain | None, dimension: int | None
) -> tuple[Model, Target]:
    """The pair with any network on the model's side, and what knows most about its domain on the other."""
    for name, given in (("model", model), ("target", target)):
        if not (callable(given) or is_formula(given)):
            hint = " For a formula as text, pass sympy.sympify(text)." if isinstance(given, str) else ""
            raise ValueError(
                f"The {name} must be a network, a callable or a sympy formula; got {type(given).__name__}."
                + hint
            )
    d = _dimension([model, target], domain, dimension)
    if domain is None and not (has_domain(model) or has_domain(target)):
        domain = _built_for(model) or _built_for(target)
    model, target = sorted([model, target], key=_knowledge)
    outputs = [_outputs(function) for function in (model, target)]
    n_outputs = outputs[0] or outputs[1] or 1
    if outputs[1] not in (None, n_outputs):
        raise ValueError(f"A distance needs equal numbers of outputs; got {outputs[0]} and {outputs[1]}.")
    goal = as_target(target, domain, dimension=d, n_outputs=n_outputs)
    if not goal.box.is_bounded:
        raise ValueError(
            f"The domain {goal.box} has no end, so it cannot be sampled. Pass a bounded domain=."
        )
    if isinstance(model, FeedForward) and isinstance(target, FeedForward):
        difference = joining.added([model.layers, joining.scaled(target.layers, -1)])
        return FeedForward(difference), Zero(goal.box, n_outputs)
    if is_formula(model) or has_domain(model):
        other = as_target(model, goal.box)
        if other.expressions() is None or goal.expressions() is None:
            return other.evaluate, goal
        # As one formula, the difference shows the features of both.
        zero = FeedForward([Layer(np.zeros((n_outputs, goal.dimension)))])
        return zero, Sum([goal, Sum([other], goal.box, -1.0)], goal.box)
    assert callable(model)
    return model, goal


def by_output(model: Model, target: Target) -> Iterator[tuple[Model, Target]]:
    """A model and a target for each output."""
    if target.n_outputs == 1:
        yield model, target
        return
    for index in range(target.n_outputs):
        if isinstance(model, FeedForward):
            yield FeedForward(joining.one_output(model.layers, index)), OneOutput(target, index)
        else:
            yield partial(_column, model, index, target.n_outputs), OneOutput(target, index)


def _column(model: Model, index: int, n_outputs: int, x: Array) -> Array:
    values = real_array(model(x), "The model's values")
    if values.shape != (len(x), n_outputs):
        raise ValueError(f"The model gave shape {values.shape} for {len(x)} points and {n_outputs} outputs.")
    return values[:, index]


def _built_for(function: TargetLike) -> Box | None:
    """The box that a network was built for, if it has one with ends."""
    box = getattr(function, "built_for", None)
    return box if isinstance(box, Box) and box.is_bounded else None


def _knowledge(function: TargetLike) -> int:
    """How much a function says about its domain and its jumps."""
    if isinstance(function, FeedForward):
        return 0
    return 3 if has_domain(function) else 2 if is_formula(function) else 1


def _outputs(function: TargetLike) -> int | None:
    if isinstance(function, FeedForward):
        return function.n_outputs
    if has_domain(function):
        return as_target(function).n_outputs
    if is_formula(function):
        return len(function) if hasattr(function, "__len__") else 1
    return None


def _dimension(functions: list[TargetLike], domain: Domain | None, dimension: int | None) -> int | None:
    known = [function.n_inputs for function in functions if isinstance(function, FeedForward)]
    known += [as_target(function).dimension for function in functions if has_domain(function)]
    known += [] if domain is None else [Box.of(domain).dimension]
    known += [] if dimension is None else [whole_number(dimension, "The dimension")]
    if len(set(known)) > 1:
        raise ValueError(
            f"The model, target and domain must have one dimension; got {' and '.join(map(str, known))}."
        )
    return known[0] if known else None
