"""The rates of both papers and their yardsticks."""

from dataclasses import replace

import bounds
from bounds.asymptotics.orders import leading_term
from bounds.language.symbols import symbol
from verify.reporting.bound_tables import RateTable, maths

_PAPERS: tuple[tuple[str, str, str, str, dict[str, int]], ...] = (
    ("Linear class that holds Q*", "Murphy", "murphy", "m", {}),
    ("The same, with k parameters", "Corollary 1", "corollary1", "m", {"a": 0}),
    ("Piecewise constant Q*", "Theorem 4, Corollary 2", "corollary2", "m", {}),
    ("Piecewise smooth Q*", "Theorem 5, Corollary 3", "corollary3", "m", {}),
    ("The same, one stage", "derived here", "corollary3_sharp", "m", {}),
    ("Smooth regression, lower bound", "Stone", "stone", "m", {}),
    ("Off-policy evaluation", "Ji et al. (1)", "fqe", "K", {}),
)


def paper_rates() -> RateTable:
    """The rates of both papers and their yardsticks, worked out from the catalogue's formulas.

    Returns:
        A row for each setting, with its rate and its sample complexity.

    Examples:
        >>> paper_rates().columns
        ['setting', 'statement', 'rate', 'sample complexity']
    """
    rows = []
    for setting, statement, name, size, values in _PAPERS:
        bound = bounds.get(name)
        rate = replace(
            bound, expr=leading_term(bound.subs(**values), size, ())[0].shape(symbol(size)), conditions=()
        )
        form = " (corrected)" if bound.form == "corrected" else ""
        rows.append([setting, statement + form, maths(rate), maths(rate.complexity(size))])
    caption = (
        "Rates in the sample size ($m$ trajectories, or $K$ samples a step), and the size for accuracy "
        "ε. Other factors are left out. $r$ and α are the smoothness, and $d$ is the dimension."
    )
    return RateTable("rates", ["setting", "statement", "rate", "sample complexity"], rows, caption)
