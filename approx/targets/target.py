"""What a target is: a function on a box, which may offer a formula and say where it jumps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from _qdepth_base.checks import whole_number
from approx.networks.layer import Array, real_array
from approx.targets.box import Box, Domain

if TYPE_CHECKING:
    import sympy

Formula: TypeAlias = "sympy.Expr | Sequence[sympy.Expr]"
"""One expression, or one for each output."""
Jump: TypeAlias = "tuple[int, float] | sympy.Expr"
"""A plane (axis, position), with axes counted from 0, or an expression that is 0 on a surface."""
Range: TypeAlias = tuple[Array, Array]
"""A lower and an upper bound on each output."""

_HOW = "It must take all the points as rows and give a value for each, as in lambda x: np.sin(x[:, 0])."
_FILL_IN = " If it has a limit there, give that value, as in Piecewise((x/tan(x), x > 0), (1, True))."


class Target(ABC):
    """A function on a box. A subclass sets `domain` and defines `__call__`; the rest is optional.

    Attributes:
        domain: The two ends of each axis: `(0, 3)`, `[(0, 3), (-1, 1)]` or `{x: (0, 3), y: (-1, 1)}`.
        n_outputs: The number of values at each point.
        formula: The same function in sympy, or None. Its symbols are the keys of `domain`, or else
            x1, x2, ... (or x, y, z).
        jumps: Where it may jump: planes `(axis, position)`, with axes counted from 0, and sympy expressions
            that are 0 on a surface. The steps of `formula` are found without being listed.

    Examples:
        >>> class Step(approx.Target):
        ...     domain = (-2, 2)
        ...     jumps = [(0, 0.5)]
        ...
        ...     def __call__(self, x):
        ...         return 1.0 * (x[:, 0] >= 0.5)
        >>> Step(), Step().faces(0).tolist()
        (Step(on [-2, 2]), [-2.0, 0.5, 2.0])
    """

    domain: Domain
    n_outputs: int = 1
    formula: Formula | None = None
    jumps: Sequence[Jump] = ()

    @abstractmethod
    def __call__(self, x: Array) -> ArrayLike:
        """The values at points of shape (k, d): shape (k,), or (k, outputs) if there are several."""

    @cached_property
    def box(self) -> Box:
        """The domain, checked."""
        if not hasattr(self, "domain"):
            raise ValueError(
                f"{type(self).__name__} has no domain. Give the class one, as in domain = [(0, 3), (-1, 1)], "
                "or derive it from approx.GridTarget if it has cells."
            )
        return Box.of(self.domain)

    @property
    def dimension(self) -> int:
        """d, the number of coordinates."""
        return self.box.dimension

    def evaluate(self, x: Array) -> Array:
        """The values at points of shape (k, d), refused unless they are finite and of the right shape."""
        return checked_values(self, x, self.n_outputs, lambda _: "The target")

    def support(self) -> Array:
        """Boxes outside which the target is 0, by their lowest and highest corners: shape (boxes, 2, d)."""
        return np.array([[self.box.low, self.box.high]])

    def faces(self, axis: int) -> Array:
        """The positions on an axis at which the target may jump or its support ends, in rising order."""
        planes = [position for across, position in self._sorted_jumps[0] if across == axis]
        positions = np.union1d(planes, self.support()[:, :, axis])
        return positions[(positions >= self.box.low[axis]) & (positions <= self.box.high[axis])]

    def surfaces(self) -> list[sympy.Expr]:
        """The jumps that `faces` leaves out, as expressions in x1, ..., xd that are 0 on them."""
        return self._sorted_jumps[1]

    def expressions(self) -> list[sympy.Expr] | None:
        """The formula of each output in the real symbols x1, ..., xd, or None if there is none."""
        if self.formula is None:
            return None
        given = self.formula if isinstance(self.formula, Sequence) else [self.formula]
        if len(given) != self.n_outputs:
            raise ValueError(f"The target has {len(given)} formulas, but n_outputs is {self.n_outputs}.")
        return [self._in_coordinates(formula, "The formula") for formula in given]

    def value_range(self, low: Array, high: Array) -> Range | None:
        """Proved bounds on each output in a box, by interval arithmetic.

        Args:
            low: The box's lowest corner, shape (d,).
            high: Its highest corner.

        Returns:
            A lower and an upper bound for each output, or None if none are known.

        Examples:
            >>> target = approx.as_target(sympy.Symbol("x") ** 2, (-1, 3))
            >>> np.round(target.value_range(target.box.low, target.box.high), 6).ravel().tolist()[1]
            9.0
        """
        if (formulas := self.expressions()) is None:
            return None
        from approx.targets.intervals import formulas_range

        return formulas_range(formulas, low, high)

    @cached_property
    def _sorted_jumps(self) -> tuple[list[tuple[int, float]], list[sympy.Expr]]:
        """The planes, and the other surfaces."""
        flat = [self._plane(jump) for jump in self.jumps if not hasattr(jump, "free_symbols")]
        surfaces = [self._in_coordinates(h, "A jump") for h in self.jumps if hasattr(h, "free_symbols")]
        if not surfaces and self.formula is None:
            return flat, []
        from approx.targets.expressions import jump_surfaces, planes

        for formula in self.expressions() or ():
            surfaces += jump_surfaces(formula, self.box.low, self.box.high)
        curved = []
        for surface in surfaces:
            if (found := planes(surface, self.dimension)) is None:
                curved.append(surface)
            else:
                flat += found
        return flat, curved

    def _plane(self, jump: object) -> tuple[int, float]:
        if not isinstance(jump, tuple | list) or len(jump) != 2 or not isinstance(jump[1], Real):
            raise ValueError(
                "A jump is a pair (axis, position), or a sympy expression that is 0 on it, as in "
                f"jumps=[(0, 0.5)]; got {jump!r}."
            )
        return whole_number(jump[0], "The axis of a jump", 0, self.dimension - 1), float(jump[1])

    def _in_coordinates(self, formula: object, what: str) -> sympy.Expr:
        from approx.targets.expressions import in_coordinates

        return in_coordinates(formula, self.dimension, what, self.box.names)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(on {self.box})"


def checked_values(
    function: Callable[[Array], ArrayLike], x: Array, n_outputs: int, name: Callable[[int], str]
) -> Array:
    """A user's function at points of shape (k, d). `name(i)` is what messages call it at point i."""
    try:
        with np.errstate(all="ignore"):
            result = function(x.copy())
    except (ArithmeticError, IndexError, NameError, TypeError, ValueError) as error:
        raise ValueError(
            f"{name(0)} failed on an array of points of shape {x.shape}: {error}. {_HOW}"
        ) from error
    values, k = real_array(result, f"{name(0)} gave values that"), len(x)
    if n_outputs == 1 and values.shape in ((), (k,), (k, 1)):
        values = np.broadcast_to(values.ravel(), k)
    elif values.shape != (k, n_outputs):
        how = _HOW if n_outputs == 1 else f"It must give shape ({k}, {n_outputs})."
        raise ValueError(f"{name(0)} gave shape {values.shape} for {k} points. {how}")
    if not (finite := np.isfinite(values)).all():
        place = tuple(np.argwhere(~finite)[0])
        shown, remedy = ("NaN", _FILL_IN) if np.isnan(values[place]) else ("infinite", "")
        raise ValueError(f"{name(place[0])} is {shown} at {point_name(x[place[0]])}.{remedy}")
    return values


def point_name(point: Array) -> str:
    """A point as messages write it."""
    return f"x = ({', '.join(f'{c:.6g}' for c in point)})"
