"""Theorem 1 for the user's own class: its approximation error and entropy go in, the best beta comes out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import mpmath as mp

from bounds.bound import Bound
from bounds.language.algebra import exact
from bounds.language.printing import number
from bounds.language.stages import each_stage
from bounds.language.symbols import canonical
from bounds.statements.catalogue import get
from bounds.values.assignment import expression, is_listed
from bounds.values.evaluation import Real, settle, value_at
from bounds.values.formula import Given

MOST_STAGES = 100
_GRID = 1500
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, repr=False)
class Oracle:
    """An oracle inequality at given values.

    Attributes:
        bound: The statement that was used.
        value: The bound on the regret.
        shares: The part of it that is due to each stage.
        betas: The best beta for each stage. The entropy form G has none.

    Examples:
        >>> found = oracle(0.01, "10 log(9/eps)", form="derived", T=2, mu=2, m=1e9, U=1, K=2)
        >>> found.bound.name, len(found.shares)
        ('G', 2)
    """

    bound: Bound
    value: Real
    shares: tuple[float, ...]
    betas: tuple[float, ...] = ()

    def _rows(self) -> list[list[str]]:
        rows = [[str(stage), f"{share:.1%}"] for stage, share in enumerate(self.shares, start=1)]
        for row, beta in zip(rows, self.betas, strict=False):
            row.append(number(beta, 4))
        return rows

    def __repr__(self) -> str:
        header = ["stage", "share", "beta"] if self.betas else ["stage", "share"]
        rows = [header, *self._rows()]
        lines = ["".join(f"{cell:>11}" for cell in row)[6:] for row in rows]
        return "\n".join([f"{self.bound.name} ({self.bound.form}): regret <= {number(self.value)}", *lines])

    def _repr_markdown_(self) -> str:
        header = ["stage $j$", "share", r"$\beta_j$"] if self.betas else ["stage $j$", "share"]
        lines = [f"| {' | '.join(row)} |" for row in (header, ["--:"] * len(header), *self._rows())]
        return "\n".join(
            [f"{self.bound.name} ({self.bound.form}): regret $\\le$ {number(self.value)}", "", *lines]
        )


def oracle(approximation: Given, entropy: Given, *, form: str = "corrected", **values: Given) -> Oracle:
    """The oracle inequality for a class with this approximation error and this entropy.

    Args:
        approximation: The L2 distance from `Q*_t` to the class, not squared.
        entropy: The log covering number at radius `eps`, such as "k log(4 exp(1) M/eps)".
            Both are numbers or formulas, which may hold the stage t, or lists with one for each stage.
        form: "corrected" or "printed" for Theorem 1, with each beta_t optimised; these need values for
            C and Cprime. "derived" for the entropy form G, whose constants are explicit; it needs U and K.
        values: T, mu, m, the constants, and the symbols of the two formulas.

    Returns:
        The bound on the regret, and each stage's share of it.

    Examples:
        >>> found = oracle(0, "10 log(9/eps)", T=1, mu=2, m=1e6, C=1, Cprime=1)
        >>> round(found.value, 3)
        0.015
    """
    bound = get("G") if form == "derived" else get("theorem1", form)
    values = {canonical(name): value for name, value in values.items()}
    counts = [len(value) for value in (approximation, entropy, *values.values()) if is_listed(value)]
    values = {"T": counts[0], **values} if counts else values
    outer = ["T", "mu", "m", *(("U", "K") if form == "derived" else ("C", "Cprime"))]
    if missing := [name for name in outer if name not in values]:
        raise ValueError(f"The oracle inequality needs a value for {', '.join(missing)}.")
    T = len(each_stage(int(bound.subs(T=values["T"]).stage_count({}) or 0), MOST_STAGES))
    if set(counts) - {T}:
        raise ValueError(f"A list must have one value for each of the T = {T} stages; got lengths {counts}.")
    errors, entropies = (
        _each_stage(formula, name, T)
        for formula, name in ((approximation, "approximation"), (entropy, "entropy"))
    )
    used = {name for formula in (*errors, *entropies) for name in formula.takes(values)}
    if unused := [name for name in values if name not in {*used, *outer, "U", "eta"}]:
        raise ValueError(f"Neither the oracle inequality nor the two formulas have a symbol {unused[0]}.")

    settings = {name: values[name] for name in outer if name != "K"}
    settings["a"] = [_at_stage(formula, stage, values).evaluate() for stage, formula in enumerate(errors, 1)]
    covers = [_cover(_at_stage(formula, stage, values)) for stage, formula in enumerate(entropies, 1)]
    scalar = {name: Bound(expression(values[name]), name=name).evaluate() for name in outer}
    if zero := [name for name, value in scalar.items() if not value]:
        raise ValueError(f"The oracle inequality needs a positive {zero[0]}.")
    betas: tuple[float, ...] = ()
    if form == "derived":
        radius = scalar["U"] / (scalar["K"] * scalar["m"])
        settings |= {
            "E": [cover((T - i) * radius) for i, cover in enumerate(covers)],
            "eta": values.get("eta", 0),
        }
    else:
        pairs = list(zip(covers, [*covers[1:], lambda _: 0.0], strict=True))
        betas = tuple(_best_beta(*pair, scalar["Cprime"], scalar["m"]) for pair in pairs)
        for name, side in (("E", 0), ("F", 1)):
            settings[name] = [
                pair[side](scalar["Cprime"] * beta) for pair, beta in zip(pairs, betas, strict=True)
            ]
        settings["beta"] = list(betas)
    return Oracle(bound, bound.evaluate(**settings), tuple(bound.shares(**settings)), betas)


def _each_stage(formula: Given, name: str, stages: int) -> list[Bound]:
    listed = [
        Bound(expression(part), name=f"the {name}") for part in (formula if is_listed(formula) else [formula])
    ]
    return listed if is_listed(formula) else listed * stages


def _at_stage(formula: Bound, stage: int, values: dict[str, Given]) -> Bound:
    here = {name: value[stage - 1] if is_listed(value) else value for name, value in values.items()}
    return formula.subs(**formula.takes({**here, "t": stage}))


def _cover(entropy: Bound) -> Callable[[float], Real]:
    """The entropy as a function of the radius. A cover has at least one element, so it is at least 0."""
    radius = [name for name in entropy.free if canonical(name) == "epsilon"]
    settle(entropy, {}, *radius)

    @cache  # Each stage's search shares its grid with that of the stage before.
    def cover(eps: float) -> Real:
        return max(0.0, value_at(entropy, dict.fromkeys(radius, exact(eps))))

    return cover


def _best_beta(
    this: Callable[[float], Real], following: Callable[[float], Real], rate: float, m: float
) -> float:
    """Minimise beta + exp(-C' beta m) (N_j + N_{j+1}) / m over a grid in log beta, then by golden section."""

    @cache
    def cost(log_beta: float) -> mp.mpf:
        radius = rate * math.exp(log_beta)
        # A huge exponent loses to every other choice, or adds nothing, and working it out would take long.
        exponents = (max(-(2**61), min(cover(radius) - radius * m, 2**61)) for cover in (this, following))
        return math.exp(log_beta) + sum(map(mp.exp, exponents)) / m

    # The cost is at least beta, so no beta above any cost that we have seen can be best.
    low = high = math.log(1e-9 / (m * max(rate, 1)))
    grid = [(cost(low), low)]
    while math.exp(high) < min(grid)[0]:
        high += 1
        if len(grid) > _GRID:
            raise ValueError("No beta makes the bound finite: the entropy must not grow with the radius.")
        grid.append((cost(high), high))
    low, high = min(grid)[1] - 1, min(grid)[1] + 1
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    for _ in range(45):
        # One of the two inner points serves again, and its cost is remembered.
        if cost(left) < cost(right):
            high, right = right, left
            left = high - _GOLDEN * (high - low)
        else:
            low, left = left, right
            right = low + _GOLDEN * (high - low)
    # Just below the best beta the cost explodes, so err upwards.
    return math.exp(high)
