"""Rival laws for the same runs, ranked by how well they fit for their number of parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import bounds
from verify.judging.laws.law import Law, fit_law
from verify.judging.runs import Columns
from verify.output.table import Table

DECISIVE = 6
"""A law is worse than the best if its criterion is higher by this much, which is odds of 20 to 1."""


@dataclass(frozen=True)
class Rivals:
    """Laws that were fitted to the same runs, the best first. `compare_laws` makes one.

    Attributes:
        laws: The fitted laws, in rising order of Schwarz's criterion. One is `worse` if its criterion is
            over 6 above the best one's.

    Examples:
        >>> runs = {"n": [1, 4, 16, 64, 256], "error": [16, 8, 4, 2, 1]}
        >>> print(compare_laws(["A/n", "A/sqrt(n)"], runs).best.model)
        A n^(-1/2)
    """

    laws: Sequence[Law]

    @property
    def best(self) -> Law:
        """The law with the lowest `bic`."""
        return self.laws[0]

    @property
    def standings(self) -> list[str]:
        """For each law, `best`, `worse`, or `not ruled out` if the runs cannot tell it from the best."""
        others = ["worse" if law.bic - self.best.bic > DECISIVE else "not ruled out" for law in self.laws[1:]]
        return ["best", *others]

    def table(self) -> Table:
        """A row for each law."""
        rows = [
            [law.model.text(), len(law.estimates), round(law.bic - self.best.bic, 1), standing, law.check]
            for law, standing in zip(self.laws, self.standings, strict=True)
        ]
        return Table("laws", ["model", "parameters", "BIC above the best", "standing", "fit"], rows)

    def __str__(self) -> str:
        return self.table().text()


def compare_laws(
    formulas: Sequence[bounds.Bound | str], runs: Columns, y: str = "error", *, seed: str = "seed"
) -> Rivals:
    """Fit each formula to the same runs, and rank them by Schwarz's criterion.

    Args:
        formulas: As `fit_law` takes them.
        runs: A row for each run, and a column for each variable.
        y: The column that the formulas are to meet.
        seed: The column that tells independent runs apart.

    Returns:
        The laws, the best first.

    Examples:
        >>> runs = {"n": [1, 4, 16, 64, 256], "loss": [5, 3.5, 2.75, 2.375, 2.1875]}
        >>> rivals = compare_laws(["A n^(-a)", "E + A n^(-a)"], runs, "loss")
        >>> list(rivals.best.estimates), rivals.standings
        (['A', 'a', 'E'], ['best', 'worse'])
    """
    if isinstance(formulas, str) or not formulas:
        raise ValueError("Give a list of formulas to compare.")
    laws = [fit_law(formula, runs, y, seed=seed) for formula in formulas]
    return Rivals(sorted(laws, key=lambda law: law.bic))
