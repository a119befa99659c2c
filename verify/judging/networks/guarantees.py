"""A construction's measured error, held against the guarantee that it declares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import approx
from approx.measuring.certificates.strongest import checked_distance, searched_distance
from verify.judging.levels.level import at_most
from verify.judging.verdict import Verdict

BOXES = 20_000
"""The budget of a certificate, which keeps the command quick."""


@dataclass(frozen=True)
class Limit:
    """A number that the error should not exceed.

    `form` says where the number comes from. A printed form that has a corrected one is `superseded`, and
    has the `kind` of its statement.
    """

    name: str
    title: str
    form: str
    value: float
    superseded: bool = False
    kind: str | None = None


@dataclass(frozen=True)
class Approximation:
    """A network, its error, and its limits. The first limit is the one that counts."""

    net: approx.Construction
    error: approx.Distance
    limits: Sequence[Limit]

    def verdict(self, limit: Limit) -> Verdict:
        """Whether the whole interval of the error is within `limit`.

        A proved bound may be closer to the error than a measurement can tell. It holds unless one refutes it.
        """
        if limit.form == "proved":
            return at_most(self.error.lower, self.error.lower, limit.value)
        return at_most(self.error.lower, self.error.upper, limit.value)

    @property
    def violated(self) -> bool:
        """Whether the error breaks a limit that we stand by."""
        return any(self.verdict(limit) == "violated" for limit in self.limits if not limit.superseded)

    def to_dict(self) -> dict[str, object]:
        """The result as plain data."""
        net, target = self.net, self.net.target
        if isinstance(target, approx.GridTarget):
            shape: dict[str, object] = {"N": target.n_cells, "s": target.sparsity}
        else:
            shape = {"domain": list(zip(target.box.low.tolist(), target.box.high.tolist(), strict=True))}
        return {
            "target": {"d": target.dimension, **shape},
            "depth": net.depth,
            "width": net.width,
            "nonzeros": net.nonzeros,
            "ramp": net.ramp,
            "error": asdict(self.error),
            "bounds": [{**asdict(limit), "verdict": str(self.verdict(limit))} for limit in self.limits],
        }

    def __str__(self) -> str:
        net, target = self.net, self.net.target
        if isinstance(target, approx.GridTarget):
            shape = f"N = {target.n_cells}, s = {target.sparsity:,}"
        else:
            shape = f"on {target.box}"
        ramp = "" if net.ramp is None else f", ramp {net.ramp:.3g}"
        lines = [
            f"target   d = {target.dimension}, {shape}",
            f"network  depth {net.depth}, width {net.width:,}, {net.nonzeros:,} nonzeros{ramp}",
            f"error    L^{self.error.p:g}: {self.error}",
        ]
        for limit in self.limits:
            verdict = self.verdict(limit)
            aside = " under our reading only" if verdict == "violated" and limit.kind == "reading" else ""
            lines.append(f"bound    {limit.value:.4g} ({limit.title}, {limit.form}): {verdict}{aside}")
        return "\n".join(lines)


def examine(net: approx.Construction, p: float, seed: int = 0) -> Approximation:
    """Measure any construction in the L^p norm, and find the limits that apply to it."""
    guarantee = net.guarantee(p)
    if guarantee and guarantee.method == "proved":
        # A deeply folded network would only exhaust a certificate's budget.
        error = searched_distance(net, net.target, p, domain=net.box, seed=seed)
    else:
        error = checked_distance(net, net.target, p, domain=net.box, seed=seed, budget=BOXES)
    if guarantee is None:
        return Approximation(net, error, [])
    return Approximation(net, error, _from_catalogue(guarantee) or [_as_declared(guarantee)])


def _as_declared(guarantee: approx.Guarantee) -> Limit:
    if guarantee.statement:
        return Limit(guarantee.statement, guarantee.source, "derived", guarantee.bound)
    is_typed = guarantee.source == "the tolerance" or guarantee.method == "declared"
    form = "typed" if is_typed else guarantee.method
    return Limit(guarantee.source.removeprefix("the "), guarantee.source, form, guarantee.bound)


def _from_catalogue(guarantee: approx.Guarantee) -> list[Limit]:
    """The forms of the theorem that the guarantee cites, if it gives the values of their symbols."""
    if not guarantee.values:
        return []
    import bounds

    current = bounds.get(guarantee.statement)
    printed = bounds.get(guarantee.statement, form="printed")
    limits = []
    for bound in [current, printed] if printed.superseded else [current]:
        try:
            value = float(bound.evaluate(**guarantee.values))
        except ValueError:
            break  # The case is outside this form's hypotheses.
        kind = bound.kind if bound.superseded else None
        limits.append(Limit(guarantee.statement, guarantee.source, bound.form, value, bound.superseded, kind))
    return limits
