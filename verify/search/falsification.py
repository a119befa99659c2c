"""Search for a target on which a construction breaks a claimed bound on its L^p error."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Literal, cast

import hypothesis
import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

import approx
import bounds
from _qdepth_base.checks import whole_number
from approx.measuring.certificates.strongest import searched_distance
from approx.measuring.exponent import norm_exponent
from approx.targets.box import Domain
from approx.targets.functions import TargetLike
from verify.judging.verdict import Verdict
from verify.search.cases import Case, arguments, cases, cases_without_target, missing_values, takes_target
from verify.search.confirmation import Confirmation, confirm
from verify.strategies import Choice

Claimed = bounds.Bound | Callable[..., float]
Maker = Callable[..., approx.ReluNetwork]
Outcome = Literal["passed", "skipped", "undecided", "suspect", "confirmed"]

MAX_EXAMPLES = 1_000_000
SHRINKING_CASES = 150
"""How many more cases are measured once one has failed."""
MAX_REFUSALS = 25
"""A construction that refuses this many cases before it builds any has a setting that it cannot use."""
ROUNDING = 1e-12
"""An error may pass its bound by this share of the target's size: stored weights are rounded too."""
ROUGH, FINE = 0.05, 0.002
"""The relative accuracies of a first measurement, and of a second where the first is too close to call."""


@dataclass(frozen=True, eq=False)
class Counterexample:
    """A case on which the error is above the bound.

    Attributes:
        case: The target and settings. `case.code()` is text that runs it again anywhere.
        claimed: What the bound allows.
        error: The measured L^p error.
        confirmation: The lower limit on it that exact arithmetic gives.
    """

    case: Case
    claimed: float
    error: float
    confirmation: Confirmation
    bound: Claimed | None = field(repr=False)
    construction: Maker = field(repr=False)

    def replay(self, bound: Claimed | str | None = None, construction: Maker | None = None) -> Falsification:
        """Run this case again, perhaps against a mended bound or construction."""
        search = _Search(self.bound if bound is None else _claimed(bound), construction or self.construction)
        return search.result(
            self.case if search.admits(self.case) and search.refutes(self.case, True) else None
        )

    def __str__(self) -> str:
        return (
            f"The error is {self.error:.3g} where the bound allows {self.claimed:.3g}.\n"
            f"Exact arithmetic gives at least {self.confirmation.lower:.3g} ({self.confirmation.method}).\n"
            f"Replay with: {self.case.code()}"
        )


@dataclass(frozen=True, repr=False)
class Falsification:
    """What a search found. Each count is of distinct cases.

    Attributes:
        counterexample: The plainest one found, or None.
        passed: Cases whose error is within the bound.
        undecided: Cases too close to call, or above the bound in floating point but not confirmed exactly.
        skipped: Cases outside the bound's conditions, or that the construction refused with a ValueError.
        first_refusal: Why the first of those was skipped.
        tightest: The largest ratio of error to bound among the cases that passed.
    """

    counterexample: Counterexample | None
    passed: int
    undecided: int
    skipped: int
    first_refusal: str
    tightest: float

    @property
    def verdict(self) -> Verdict:
        """`holds` says only that every case tried was within the bound."""
        if self.counterexample:
            return Verdict("violated", str(self.counterexample))
        reason = f"No counterexample. Cases passed: {self.passed}"
        reason += f"; the error reached {self.tightest:.2g} of the bound." if self.passed else "."
        if self.undecided:
            reason += f" Too close to call, or not confirmed in exact arithmetic: {self.undecided}."
        if self.skipped:
            reason += f" Skipped: {self.skipped} (the first: {self.first_refusal})"
        return Verdict("holds" if self.passed and not self.undecided else "inconclusive", reason)

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.verdict.reason}"


def falsify(
    bound: Claimed | str | Maker | approx.Construction,
    construction: Maker | None = None,
    *,
    target: Choice[TargetLike] | None = None,
    domain: Domain | None = None,
    examples: int = 100,
    seed: int = 0,
    **settings: object,
) -> Falsification:
    """Look for a case with ‖target − construction(target, ...)‖_p above `bound`, and shrink it.

    `falsify(construction)` tests the guarantee that the construction itself declares, and `falsify(net)` that
    of one finished network.

    Args:
        bound: A `Bound`, a name in the catalogue, a formula, or a function that is called as the
            construction is. Formulas may use d, N, s, p, tau, n, r, tol, the target's C0 (or B) and c0,
            and the network's depth L and nonzeros W.
        construction: Takes the target, and by name any of ramp, p, n, smoothness, tol and `settings`.
        target: A target, a callable, a sympy formula, or a strategy for one. By default they are grids:
            smooth if smoothness or tol is in use, and otherwise constant on each cell.
        domain: The box of a callable or a formula. Given alone, it asks for random formulas on that box.
        examples: How many cases to try.
        seed: Which cases.
        settings: A value or a strategy for a constant, for an argument, or for d, N or s.

    Returns:
        The verdict, the counts of cases, and the plainest counterexample if there is one.

    Examples:
        >>> print(verify.falsify(approx.square).verdict)
        holds
    """
    search = _search_for(bound, construction)
    strategy = _cases_for(search, target, domain, settings)
    limits = hypothesis.settings(
        max_examples=whole_number(examples, "examples", 1, MAX_EXAMPLES),
        database=None,
        derandomize=False,
        deadline=None,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
    )
    try:
        # Exact arithmetic is slow, so it steers the search only if it rejects what floating point found.
        for exactly in (False, True):
            case = hypothesis.find(
                strategy.filter(search.admits),
                partial(search.refutes, exactly=exactly),
                settings=limits,
                random=Random(seed),
            )
            if search.refutes(case, exactly=True):
                break
            search.most_trials = math.inf
    except NoSuchExample:
        return search.result(None)
    except Unsatisfiable:
        raise ValueError(
            f"No case could be tried. {search.first_refusal or 'No target fits d, N and s.'}"
        ) from None
    return search.result(case)


def _search_for(bound: Claimed | str | Maker | approx.Construction, construction: Maker | None) -> _Search:
    if construction is None and isinstance(bound, approx.ReluNetwork):
        net = bound
        return _Search(None, lambda: net)
    if construction is None and callable(bound) and not isinstance(bound, bounds.Bound):
        return _Search(None, cast(Maker, bound))
    if not (isinstance(bound, str | bounds.Bound) or callable(bound)) or not callable(construction):
        raise ValueError(
            'falsify takes a bound and then a construction, as in falsify("0.01", approx.two_layer), or a '
            f"construction alone; got {type(bound).__name__} and {type(construction).__name__}."
        )
    return _Search(_claimed(cast("Claimed | str", bound)), construction)


def _cases_for(
    search: _Search, target: Choice[TargetLike] | None, domain: Domain | None, settings: dict[str, object]
) -> st.SearchStrategy[Case]:
    has_target = search.bound is not None or takes_target(search.construction, {*settings, "domain"})
    taken = arguments(search.construction, after_target=has_target)
    first = next(iter(arguments(search.construction, after_target=False)), None)
    if has_target and first in settings:
        raise ValueError(
            f"The construction's first argument receives the target, so it cannot be the setting {first}. "
            f"Put the target first, as in lambda target, {first}: ..."
        )
    symbols = {"p"}
    if search.bound is None:
        # A declared guarantee is tested in its own norm, unless the construction or the caller names one.
        symbols &= {*taken, *settings}
    elif isinstance(search.bound, bounds.Bound):
        _require_refutable(search.bound, settings)
        symbols |= set(search.bound.free)
    else:
        for name, required in arguments(search.bound).items():
            taken[name] = required or taken.get(name, False)
    if domain is not None and "domain" in taken:
        settings = {**settings, "domain": domain}
    if has_target:
        return cases(taken, symbols, target, domain, settings)
    if target is not None or (domain is not None and "domain" not in taken):
        raise ValueError("This construction chooses its own target and domain, so leave them out.")
    return cases_without_target(taken, symbols, settings)


def _require_refutable(bound: bounds.Bound, settings: Collection[str]) -> None:
    if bound.relation == ">=":
        raise ValueError(
            f"{bound.name} is a lower bound, so an error above it is no counterexample. falsify tests upper "
            "bounds."
        )
    # A constant called L or B is neither the network's depth nor the target's size.
    if unset := [name for name in bound.constants if name in bound.free and name not in settings]:
        raise ValueError(missing_values(unset, are_constants=True))


def _claimed(bound: Claimed | str) -> Claimed:
    if not isinstance(bound, str):
        return bound
    # Case matters in a short name: s is the number of cells, and S is a statement.
    names = {statement.name for statement in bounds.catalogue()}
    is_name = bound in names or (len(bound) > 2 and bound.lower() in map(str.lower, names))
    return bounds.get(bound) if is_name else bounds.parse(bound)


def _limit(target: approx.Target, claimed: float) -> float:
    """The bound, with room for the rounding of the weights."""
    low, high = target.support().swapaxes(0, 1)
    inside = np.vstack([low + share * (high - low) for share in (0.11, 0.47, 0.83)])
    return claimed + ROUNDING * float(np.abs(target.evaluate(inside)).max(initial=0))


def _has_inner_faces(target: approx.Target) -> bool:
    ends = enumerate(zip(target.box.low, target.box.high, strict=True))
    return any(np.setdiff1d(target.faces(axis), pair).size for axis, pair in ends)


@dataclass(frozen=True)
class _Question:
    """Whether `net` is within `claimed` of `target` in the L^p norm."""

    net: approx.ReluNetwork
    target: approx.Target
    p: float
    claimed: float


@dataclass
class _Trial:
    """What is known of one case. A suspect fails in floating point, and awaits exact arithmetic."""

    outcome: Outcome
    claimed: float = math.nan
    error: float = math.nan
    worst_point: tuple[float, ...] | None = None
    confirmation: Confirmation | None = None


@dataclass
class _Search:
    """The cases tried so far. Shrinking comes back to the same ones, and each is measured once.

    Without a `bound`, each network is held to its own guarantee.
    """

    bound: Claimed | None
    construction: Maker
    trials: dict[str, _Trial] = field(default_factory=dict)
    kept: list[Case] = field(default_factory=list)
    has_built: bool = False
    first_refusal: str = ""
    most_trials: float = math.inf

    def admits(self, case: Case) -> bool:
        if len(self.trials) >= self.most_trials and case.code() not in self.trials:
            return False
        if len(self.trials) >= MAX_REFUSALS and not self.has_built:
            raise Unsatisfiable
        return self._trial(case).outcome != "skipped"

    def refutes(self, case: Case, exactly: bool) -> bool:
        trial = self._trial(case)
        if exactly and trial.outcome == "suspect":
            asked = self._question(case, self._built(case))
            limit = _limit(asked.target, asked.claimed)
            trial.confirmation = confirm(asked.net, asked.target, asked.p, limit, trial.worst_point)
            trial.outcome = "confirmed" if trial.confirmation else "undecided"
        if failed := trial.outcome in ("suspect", "confirmed"):
            self.most_trials = min(self.most_trials, len(self.trials) + SHRINKING_CASES)
        return failed

    def result(self, case: Case | None) -> Falsification:
        found = None
        if case and (trial := self._trial(case)).confirmation:
            found = Counterexample(
                case, trial.claimed, trial.error, trial.confirmation, self.bound, self.construction
            )
        count = Counter(trial.outcome for trial in self.trials.values())
        passed = [trial for trial in self.trials.values() if trial.outcome == "passed" and trial.claimed > 0]
        ratios = [min(trial.error / trial.claimed, 1.0) for trial in passed]
        undecided = count["undecided"] + (0 if found else count["suspect"])
        return Falsification(
            found, count["passed"], undecided, count["skipped"], self.first_refusal, max(ratios, default=0.0)
        )

    def _trial(self, case: Case) -> _Trial:
        if (key := case.code()) not in self.trials:
            # A key may hold a function's address, which another would take if this one were freed.
            self.kept.append(case)
            self.trials[key] = self._measure(case)
        return self.trials[key]

    def _built(self, case: Case) -> approx.ReluNetwork:
        net = case.call(self.construction)
        if not isinstance(net, approx.ReluNetwork):
            raise TypeError(f"The construction must return a ReluNetwork; got {type(net).__name__}.")
        return net

    def _question(self, case: Case, net: approx.ReluNetwork) -> _Question:
        """What is claimed of this network. A ValueError says that nothing is."""
        if self.bound is None:
            guarantee = (
                net.guarantee(case.settings.get("p")) if isinstance(net, approx.Construction) else None
            )
            if guarantee is None or not isinstance(net, approx.Construction):
                norm = f" at p = {case.settings['p']:g}" if "p" in case.settings else ""
                raise ValueError(
                    f"The network declares no guarantee{norm}. Return an approx.Construction with "
                    "declares=, or pass a bound first."
                )
            return _Question(net, approx.as_target(net.target, net.box), guarantee.p, guarantee.bound)
        if case.target is None:
            raise ValueError("This case has no target, so it serves only a declared guarantee.")
        if isinstance(self.bound, bounds.Bound):
            claimed = float(self.bound.evaluate(**case.symbols(self.bound.free, net)))
        else:
            claimed = float(case.call(self.bound))
        if math.isnan(claimed):
            raise ValueError("The bound is not a number.")
        own_norm = net.p if isinstance(net, approx.Construction) else 2
        return _Question(net, case.target, norm_exponent(case.settings.get("p", own_norm)), claimed)

    def _measure(self, case: Case) -> _Trial:
        in_sup_norm = norm_exponent(case.settings.get("p", 1)) == math.inf
        on_grid = isinstance(case.target, approx.GridTarget) and _has_inner_faces(case.target)
        if in_sup_norm and on_grid and self.bound is not None:
            raise ValueError("On a grid p must be finite: no network comes close to a jump in the sup norm.")
        try:
            net = self._built(case)
            self.has_built |= self.bound is not None
            asked = self._question(case, net)
            self.has_built = True
        except ValueError as refusal:
            self.first_refusal = self.first_refusal or str(refusal)
            return _Trial("skipped")
        limit = _limit(asked.target, asked.claimed)
        for rtol in (ROUGH, FINE):
            error = searched_distance(net, asked.target, asked.p, rtol=rtol)
            if error.lower > limit:
                return _Trial("suspect", asked.claimed, error.value, error.point)
            # A search for the sup has climbed as far as it can, and a closer look would repeat it.
            if error.upper <= limit or (asked.p == math.inf and error.upper < math.inf):
                return _Trial("passed", asked.claimed, error.value)
        # Rounding can widen an interval far beyond FINE. Exact arithmetic has none, and may still decide.
        outcome: Outcome = "suspect" if error.value > (1 + ROUGH) * limit else "undecided"
        return _Trial(outcome, asked.claimed, error.value, error.point)
