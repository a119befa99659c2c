"""Networks from networks. From constructions comes a construction, with a guarantee where that is sound."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from _qdepth_base.checks import whole_number
from approx.building import carrying
from approx.building.construction import Construction
from approx.building.guarantee import Guarantee
from approx.building.network import ReluNetwork
from approx.networks import joining
from approx.networks.feedforward import MAX_LAYERS
from approx.networks.layer import Layer
from approx.targets.box import Box
from approx.targets.combined import Combination, Composition, Sum
from approx.targets.target import Target

MAX_NESTING = 48
"""A result keeps its parts, and asks them in turn. Past this many steps on top of each other it is plain."""


def compose(*nets: ReluNetwork) -> ReluNetwork:
    """The network `x -> f(g(...(x)))` for `compose(f, g, ...)`, with the same floats as those calls give.

    Each join adds one hidden layer, which carries a value y as max(y, 0) and max(-y, 0). Merging the two
    affine layers instead would round the faces of thin ramps.

    The guarantee is carried if that of f is in the sup norm, and the domain of f provably holds every
    value of g's target. The bound is L m^(1/p) ε_g + V^(1/p) ε_f, where m counts the outputs of g and V is
    the volume of its box. L is the `slope` of f's `Guarantee`: 2 for `square` and `product`, and 1 for
    the exact gates. Without one, L comes from the sizes of the weights, and can be too large to be of use.

    Args:
        *nets: The networks, the outermost first.

    Returns:
        A `Construction` if the guarantee is carried, and otherwise a plain network. After 48 steps of the
        calculus on top of each other, the result is always plain.

    Examples:
        >>> fourth_power = approx.compose(approx.square(1e-6), approx.square(1e-6))
        >>> print(fourth_power.guarantee())
        L^inf error at most 2.54e-06 (its parts, composed, proved)
    """
    _require_networks(nets, "compose")
    result = nets[-1]
    for outer in reversed(nets[:-1]):
        if outer.n_inputs != result.n_outputs:
            raise ValueError(
                f"A network with {outer.n_inputs} inputs cannot follow one with {result.n_outputs} "
                "outputs. compose(f, g) runs g first."
            )
        result = _composed(outer, result)
    return result


def pad(net: ReluNetwork, depth: int) -> ReluNetwork:
    """The same function with exactly `depth` hidden layers, by carrying the outputs forward.

    Args:
        net: The network.
        depth: The number of hidden layers, at least its own.

    Returns:
        The deeper network, with any guarantee that `net` has.

    Examples:
        >>> approx.pad(approx.maximum(), depth=3).depth
        3
    """
    _require_networks([net], "pad")
    if whole_number(depth, "depth", net.depth, MAX_LAYERS - 1) == net.depth:
        return net
    layers = joining.padded(net.layers, depth)
    if not isinstance(net, Construction):
        return ReluNetwork(layers, built_for=net.built_for)
    return Construction(layers, target=net.target, declares=net.declares, p=net.p, ramp=net.ramp)


def stack(*nets: ReluNetwork) -> ReluNetwork:
    """The networks side by side on one input, with their outputs in order. Shallower ones are padded.

    Their guarantees are carried to the box that their targets share.

    Args:
        *nets: Networks with the same number of inputs.

    Returns:
        A `Construction` if all of them are, and otherwise a plain network.

    Examples:
        >>> approx.stack(approx.minimum(), approx.maximum())([[3.0, 1.0]]).tolist()
        [[1.0, 3.0]]
    """
    _require_same_inputs(nets, "stack")
    layers = joining.side_by_side([net.layers for net in nets])
    if (parts := _constructions(nets)) is None or (box := _shared_box(parts)) is None:
        return ReluNetwork(layers, built_for=_shared_box(nets))
    target = Combination([part.target for part in parts], box)
    return _from_parts(layers, target, partial(carrying.of_stack, parts), parts)


def add(*nets: ReluNetwork) -> ReluNetwork:
    """The sum of networks with the same inputs and outputs, as deep as the deepest.

    Their guarantees add up, on the box that their targets share.

    Args:
        *nets: The networks.

    Returns:
        A `Construction` if all of them are. Its bound allows for the rounding of the last layer.

    Examples:
        >>> approx.add(approx.minimum(), approx.maximum())([[3.0, 1.0]]).tolist()
        [4.0]
    """
    _require_same_inputs(nets, "add")
    if len(outputs := {net.n_outputs for net in nets}) > 1:
        raise ValueError(f"Networks with {sorted(outputs)} outputs cannot be added.")
    layers = joining.added([net.layers for net in nets])
    if (parts := _constructions(nets)) is None or (box := _shared_box(parts)) is None:
        return ReluNetwork(layers, built_for=_shared_box(nets))
    target = Sum([part.target for part in parts], box)
    return _from_parts(layers, target, partial(carrying.of_sum, parts, box), parts)


def scale(net: ReluNetwork, factor: float) -> ReluNetwork:
    """The network `x -> factor * net(x)`, of the same depth. A guarantee is scaled with it.

    Args:
        net: The network.
        factor: Any finite number.

    Returns:
        A `Construction` if `net` is one. Its bound allows for the rounding of the last layer.

    Examples:
        >>> approx.scale(approx.maximum(), -2)([[3.0, 1.0]]).tolist()
        [-6.0]
    """
    _require_networks([net], "scale")
    if not math.isfinite(factor):
        raise ValueError(f"factor must be finite; got {factor}.")
    layers = joining.scaled(net.layers, float(factor))
    if (parts := _constructions([net])) is None:
        return ReluNetwork(layers, built_for=net.built_for)
    (part,) = parts
    target = Sum([part.target], part.target.box, float(factor))
    return _from_parts(layers, target, partial(carrying.of_multiple, part, float(factor)), parts)


def _composed(outer: ReluNetwork, inner: ReluNetwork) -> ReluNetwork:
    layers = joining.chained(outer.layers, inner.layers)
    if (parts := _constructions([outer, inner])) is None:
        return ReluNetwork(layers, built_for=inner.built_for)
    f, g = parts
    # In any weaker norm f may be far off on a thin set, and g may send every point there.
    if f.p < math.inf or not _takes_every_value(f.target, g.target):
        return ReluNetwork(layers, built_for=inner.built_for)
    return _from_parts(layers, Composition(f.target, g.target), partial(carrying.of_composition, f, g), parts)


def _takes_every_value(outer: Target, inner: Target) -> bool:
    """Whether the domain of `outer` provably holds the values of `inner`."""
    if outer.box == Box.cube(outer.dimension, -math.inf, math.inf):
        return True
    ends = inner.value_range(inner.box.low, inner.box.high)
    return ends is not None and outer.box.holds(*ends)


def _from_parts(
    layers: Sequence[Layer],
    target: Target,
    declares: Callable[[float], Guarantee | None],
    parts: Sequence[Construction],
) -> Construction:
    """The result, in the weakest of its parts' norms and with the thinnest of their ramps."""
    ramp = min((part.ramp for part in parts if part.ramp is not None), default=None)
    return Construction(layers, target=target, declares=declares, p=min(part.p for part in parts), ramp=ramp)


def _constructions(nets: Sequence[ReluNetwork]) -> list[Construction] | None:
    """The networks, if all have a target that can be built upon."""
    parts = [net for net in nets if isinstance(net, Construction)]
    nesting = max((part.target.nesting for part in parts if isinstance(part.target, Combination)), default=0)
    return parts if len(parts) == len(nets) and nesting < MAX_NESTING else None


def _shared_box(nets: Sequence[ReluNetwork]) -> Box | None:
    """The points in all the boxes that these were built for, or None if there are none."""
    boxes = [net.built_for for net in nets if net.built_for is not None]
    shared = boxes[0] if boxes else None
    for box in boxes[1:]:
        shared = shared and shared.overlap(box)
    return shared


def _require_same_inputs(nets: Sequence[ReluNetwork], name: str) -> None:
    _require_networks(nets, name)
    if len(dimensions := {net.n_inputs for net in nets}) > 1:
        raise ValueError(f"These networks must read the same points, but have {sorted(dimensions)} inputs.")


def _require_networks(nets: Sequence[ReluNetwork], name: str) -> None:
    if not nets or not all(isinstance(net, ReluNetwork) for net in nets):
        raise ValueError(f"{name} takes each network as an argument; got {[type(n).__name__ for n in nets]}.")
