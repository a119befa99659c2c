"""The claims of section 6 as ratios between two arms, paired by seed, and so by test games."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

import bounds
import verify
from qdepth.studies._section6.arms import PROBLEMS, RECOMMENDER, Arm
from qdepth.studies._section6.results import Array, Results, geometric_mean

Measure = Literal["best", "segment", "samples", "start"]
BASELINES = {
    "base_stock": "base stock",
    "random": "Random",
    "myopic": "ideal Myopic",
    "far_sighted": "far-sighted rule",
}
TOO_SHORT = "Quick scale is too short to judge."


@dataclass(frozen=True)
class Comparison:
    """The claim that `lower`'s measure is at most `limit` times `higher`'s.

    A side is an arm, or the name of a baseline on the other side's games. `statement` is a catalogue name.
    """

    statement: str
    about: str
    lower: Arm | str
    higher: Arm | str
    measure: Measure = "best"
    limit: float = 1.0

    @property
    def arms(self) -> list[Arm]:
        return [side for side in (self.lower, self.higher) if isinstance(side, Arm)]

    def ratios(self, results: Results) -> Array:
        lower, higher = (
            getattr(results, self.measure)(side)
            if isinstance(side, Arm)
            else results.baseline(self.arms[0], side)
            for side in (self.lower, self.higher)
        )
        return lower / higher

    def claim(self, results: Results) -> verify.Claim:
        verdict = judge(self.ratios(results), self.limit)
        notes = [verdict.reason]
        if self.measure == "samples" and not any(results.diverged(arm).any() for arm in self.arms):
            never = [int((~results.reached(arm)[:, 1:].any(axis=1)).sum()) for arm in self.arms]
            if any(never):
                notes.append(f"{never[0]} and {never[1]} runs never reached the level, and count in full.")
        if results.scale == "quick":
            verdict = verify.Verdict("inconclusive", " ".join([TOO_SHORT, *notes]))
        else:
            verdict = verify.Verdict(str(verdict), " ".join(notes), verdict.p_value)  # type: ignore[arg-type]
        return verify.Claim(bounds.get(self.statement), self.about, verdict)


def beats(statement: str, better: Arm, worse: Arm, measure: Measure = "best") -> Comparison:
    """The claim that one arm does better than another, which differs in its network or in its agent."""
    names = (better.layers, worse.layers) if better.agent == worse.agent else (better.label, worse.label)
    if measure == "samples":
        about = f"{PROBLEMS[better.problem]}: samples to learn, {names[0]} / {names[1]}"
        return Comparison(statement, about, better, worse, measure)
    score, order = ("watch time", -1) if better.problem == RECOMMENDER else ("cost", 1)
    where = " in the best third" if measure == "segment" else ""
    lower, higher = (better, worse)[::order]
    return Comparison(
        statement,
        f"{PROBLEMS[better.problem]}: {score}{where}, {' / '.join(names[::order])}",
        lower,
        higher,
        measure,
    )


def judge(ratios: Array, limit: float = 1.0) -> verify.Verdict:
    """A t test on the logarithms. It holds if the 95% interval is below `limit`, and is violated if above."""
    verdict, mean = verify.mean_at_most(np.log(ratios), np.log(limit)), geometric_mean(ratios)
    if verdict.p_value is None or mean is None:
        return verdict
    reason = (
        f"Ratio {mean.centre:.3f}, 95% interval {mean.low:.3f} to {mean.high:.3f}; claimed below {limit:g}."
    )
    if (ratios == limit).all():
        return verify.Verdict("inconclusive", reason)
    return verify.Verdict(str(verdict), reason, verdict.p_value)  # type: ignore[arg-type]


def control(arm: Arm, results: Results) -> verify.Control:
    """That training makes an arm worse, judged as the claims are."""
    gain = results.best(arm) / results.start(arm)
    about = f"{arm.label} does better before training than after"
    return verify.Control(about, judge(gain if arm.problem == RECOMMENDER else 1 / gain))


def table(comparisons: Sequence[Comparison], results: Results) -> verify.Table:
    """Each claim's effect size."""
    rows = [[c.about, c.limit, geometric_mean(c.ratios(results))] for c in comparisons]
    caption = f"Geometric means of {results.seeds} seeds, with 95% intervals. Both sides play the same games."
    return verify.Table("effects", ["ratio", "claimed below", "measured"], rows, caption)
