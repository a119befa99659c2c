"""A network that remembers what it was built for, and what it guarantees."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from _qdepth_base.checks import positive_number
from approx.building.guarantee import Guarantee
from approx.building.network import ReluNetwork
from approx.export.purpose import Purpose
from approx.measuring.exponent import norm_exponent
from approx.targets.functions import as_target
from approx.targets.target import Target


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Construction(ReluNetwork):
    """A `ReluNetwork` with its target and the guarantee that it declares.

    The values come from the weights alone. The calculus, `verify.falsify`, drawing and export read the rest.

    Attributes:
        target: The function that it approximates.
        declares: A `Guarantee`. For one that holds in several norms, or is slow to work out, a function that
            takes p and gives a `Guarantee` or None.
        p: The norm that it was built for: by default that of the guarantee, or else 2.
        ramp: The width of the strip beside each jump in which it may be far from the target, if it has such.
        with_ramp: Builds it again with another ramp. A refusal of float32 then names a ramp that would do.
        precision: `"float32"` if the weights are float32 numbers and the guarantee allows for its rounding.

    Examples:
        >>> target = approx.as_target(lambda x: x[:, 0] ** 2, (0, 1))
        >>> chord = [approx.Layer([[1.0]], [-0.125])]
        >>> approx.Construction(chord, target=target, declares=approx.Guarantee(0.125)).error_bound
        0.125
    """

    target: Target
    declares: Guarantee | Callable[[float], Guarantee | None] | None = None
    p: float = None  # type: ignore[assignment]  # It is a number once the network exists.
    ramp: float | None = None
    with_ramp: Callable[[float], ReluNetwork] | None = None
    precision: str = "float64"

    def __post_init__(self) -> None:
        super().__post_init__()
        target = as_target(self.target, dimension=self.n_inputs, n_outputs=self.n_outputs)
        if (target.dimension, target.n_outputs) != (self.n_inputs, self.n_outputs):
            raise ValueError(
                f"The target has {target.dimension} inputs and {target.n_outputs} outputs, but the network "
                f"has {self.n_inputs} and {self.n_outputs}."
            )
        if not (self.declares is None or isinstance(self.declares, Guarantee) or callable(self.declares)):
            raise ValueError(
                f"declares takes a guarantee, as in approx.Guarantee(0.01); got {self.declares!r}."
            )
        if self.ramp is not None:
            positive_number(self.ramp, "The ramp")
        usual = self.declares.p if isinstance(self.declares, Guarantee) else 2
        object.__setattr__(self, "target", target)
        object.__setattr__(self, "built_for", target.box)
        object.__setattr__(self, "p", norm_exponent(usual if self.p is None else self.p))

    def guarantee(self, p: float | None = None) -> Guarantee | None:
        """What the network guarantees in the L^p norm, by default in its own, or None.

        Args:
            p: The norm.

        Returns:
            The guarantee. There is none in a norm that is stronger than the declared one.

        Examples:
            >>> print(approx.square(1e-3).guarantee(p=1))
            L^1 error at most 0.000868 (the gate for x^2, proved)
        """
        p = self.p if p is None else norm_exponent(p)
        if p not in self._guarantees:
            declared = self.declares(p) if callable(self.declares) else self.declares
            if not (declared is None or isinstance(declared, Guarantee)):
                raise ValueError(
                    f"declares must give a Guarantee or None; at p = {p:g} it gave {declared!r}."
                )
            self._guarantees[p] = declared and declared.in_norm(p, self.target.box)
        return self._guarantees[p]

    @property
    def error_bound(self) -> float:
        """The bound of `guarantee()`, in the norm `p`. It is infinite if there is no guarantee."""
        guarantee = self.guarantee()
        return math.inf if guarantee is None else guarantee.bound

    @cached_property
    def _guarantees(self) -> dict[float, Guarantee | None]:
        return {}

    def _purpose(self) -> Purpose:
        everywhere = self.guarantee() if self.p == math.inf and self.ramp is None else None
        sup_bound = None if everywhere is None else everywhere.bound
        target = as_target(self.target, self.box)
        return Purpose(self.box, target, self.p, self.ramp, sup_bound, self.with_ramp, self.precision)
