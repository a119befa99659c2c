"""Errors of shape (seeds, sizes) beside one predicted rate: `judge` for those who hold arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp
from numpy.typing import ArrayLike

import bounds
from _qdepth_base.files import StrPath
from verify.judging.formulas.bound_check import BoundCheck
from verify.judging.formulas.judge import judge
from verify.judging.slopes.fitting import fit_rate, in_rows
from verify.judging.slopes.rate_fit import RateFit
from verify.judging.verdict import Verdict
from verify.output.figure import Figure
from verify.output.table import Table


@dataclass(frozen=True, eq=False)
class RateCheck:
    """Measured errors, held against size^exponent log(size)^log_power if an exponent is given.

    `RateCheck.against` holds them against a whole formula.

    Attributes:
        sizes: Shape (sizes,).
        errors: Shape (seeds, sizes).
        exponent: The claimed power of the size. With None, the slope is only measured.
        log_power: The claimed power of its logarithm.
        deterministic: The errors have no noise, so one run is enough.
        x_label: What to call the size.
        y_label: What to call the error.

    Examples:
        >>> check = RateCheck([100, 400, 1600], [0.3, 0.15, 0.075], exponent=-1, deterministic=True)
        >>> print(check.verdict, round(check.fit.slope, 3))
        violated -0.5
    """

    sizes: ArrayLike
    errors: ArrayLike
    exponent: float | None = None
    log_power: float = 0
    deterministic: bool = False
    x_label: str = "size"
    y_label: str = "error"
    _formula_check: BoundCheck | None = None

    @classmethod
    def against(
        cls,
        claim: bounds.Bound | str,
        sizes: ArrayLike,
        errors: ArrayLike,
        *,
        size: str = "m",
        y_label: str = "error",
        deterministic: bool = False,
    ) -> RateCheck:
        """The errors held against a bound, a catalogue name or a formula, as `judge` holds them.

        `size` is the symbol that grows; a formula in one symbol may use any letter for it.
        A bare number is the exponent itself. `exponent` and `log_power` are those of the leading term.
        """
        bare = cls(sizes, errors, None, 0, deterministic, size, y_label)
        whole = bare._held_against(claim)
        (series,) = whole.series
        return replace(bare, exponent=series.exponent, log_power=series.log_power, _formula_check=whole)

    def _held_against(self, claim: bounds.Bound | str | None, level: bool | None = None) -> BoundCheck:
        size, error, seed = in_rows(self.sizes, self.errors)
        # The labels are free text, so the other columns get names that no label and no symbol can have.
        runs = {self.x_label: size, " error": error} | ({} if seed is None else {" seed": seed})
        found = judge(
            claim, runs, " error", x=self.x_label, seed=" seed", deterministic=self.deterministic, level=level
        )
        return replace(found, y=self.y_label)

    @cached_property
    def _check(self) -> BoundCheck:
        if self._formula_check is not None:
            return self._formula_check
        name = self.x_label if self.x_label.isidentifier() else "size"
        size = sp.Symbol(name, positive=True)
        logarithm = sp.log(1 / size if self.fit.shrinks else size)
        power, log_power = (bounds.Bound(number).expr for number in (self.exponent or 0, self.log_power))
        shape = bounds.Bound(size**power * logarithm**log_power)
        check = self._held_against(shape if shape.free else "0", level=False)
        return replace(check, is_claimed=self.exponent is not None)

    @cached_property
    def fit(self) -> RateFit:
        """The measured slope, once the logarithm is divided out."""
        return fit_rate(self.sizes, self.errors, self.log_power, deterministic=self.deterministic)

    @property
    def verdict(self) -> Verdict | None:
        """The verdict on the claim, or None without one."""
        if self._formula_check is not None:
            return self._formula_check.verdict
        return None if self.exponent is None else self.fit.verdict(self.exponent)

    def to_dict(self) -> dict[str, object]:
        """The fit and the verdict as plain values."""
        return self._check.to_dict()

    def __str__(self) -> str:
        return str(self._check)

    def save(self, path: StrPath) -> None:
        """Write the figure or the table, according to the file's ending."""
        self._check.save(path)

    def table(self) -> Table:
        """One row: the predicted slope, the measured one and the verdict."""
        return self._check.table()

    def figure(self) -> Figure:
        """The errors on log-log axes, with the predicted rate drawn through them."""
        return self._check.figure()
