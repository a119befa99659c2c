"""How some checks came out, in words."""

from collections import Counter
from collections.abc import Sequence

from verify.reporting.record import Check, listed

IMMATERIAL = "no material difference"
"""An inconclusive comparison whose reason starts with these words is counted apart from the undecided."""

VERBS = {"violated": "failed", "holds": "held", "inconclusive": "was not decided"}


def tally(checks: Sequence[Check], brief: bool = False) -> str:
    """The predicate of a sentence, with the learners. If `brief`, it is one word where all held."""
    if brief and all(check.word == "holds" for check in checks):
        return VERBS["holds"]
    clauses = []
    for word, verb in VERBS.items():
        if alike := [check for check in checks if check.word == word]:
            clause = f"{verb} in {_share(len(alike), len(checks))}"
            learners = listed(dict.fromkeys(f"with {check.learner}" for check in alike if check.learner))
            clauses.append(f"{clause} ({learners})" if learners else clause)
    return listed(clauses)


def comparisons(checks: Sequence[Check]) -> str:
    """The sentence for a claim about experiments."""
    immaterial = sum(check.reason.lower().startswith(IMMATERIAL) for check in checks)
    words = Counter(check.word for check in checks)
    counts = {
        ("supports the claim", "support the claim"): words["holds"],
        ("goes against the claim", "go against the claim"): words["violated"],
        (f"shows {IMMATERIAL}", f"show {IMMATERIAL}"): immaterial,
        ("is undecided", "are undecided"): words["inconclusive"] - immaterial,
    }
    found = {verbs[count > 1]: count for verbs, count in counts.items() if count}
    if len(checks) == 1:
        return f"Our one comparison {next(iter(found))}."
    return f"Of {len(checks)} comparisons, {listed(f'{count} {verb}' for verb, count in found.items())}."


def counted(count: int, noun: str) -> str:
    """As "1 cause" or "3 causes"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _share(count: int, total: int) -> str:
    if count < total:
        return f"{count} of {total} checks"
    return {1: "its one check", 2: "both checks"}.get(total, f"all {total} checks")
