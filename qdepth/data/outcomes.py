"""Empty rewards: an outcome that is missing, or a step that earns nothing by design."""

import numpy as np
from numpy.typing import NDArray

MOST_MISSING = 0.75
"""Past this share of empty cells, and with no 0 among the others, an empty cell may well stand for 0."""


def require_outcomes(rewards: NDArray, what: str) -> None:
    """Refuse rewards whose empty cells, which are NaN here, are not clearly missing outcomes."""
    empty = np.isnan(rewards)
    if not empty.any():
        return
    if empty.all():
        raise ValueError(f"{what} is empty wherever there is an action.")
    filled = rewards[~empty]
    if filled.all() and (np.ptp(filled) == 0 or empty.mean() > MOST_MISSING):
        raise ValueError(
            f"{what} is empty or NA in {empty.sum():,} of {len(empty):,} steps and is never 0, so an empty "
            "cell may mean either 0 or a missing outcome. Write 0 where nothing was earned."
        )


def unpaid_steps(rewards: NDArray, lengths: NDArray, stages: NDArray) -> NDArray[np.bool_]:
    """Which steps, of episodes laid end to end, have no reward by design.

    They are those of a stage at which no episode has a reward and, if only last steps ever have one, all
    the earlier steps.
    """
    empty = np.isnan(rewards)
    if empty.all():
        return ~empty
    unpaid = (np.bincount(stages, ~empty) == 0)[stages]
    earlier = stages < np.repeat(lengths, lengths) - 1
    return unpaid | earlier if empty[earlier].all() else unpaid


def missing_note(count: int) -> list[str]:
    """What to say of outcomes that are missing."""
    note = (
        f"{count:,} rewards are empty or NA. They are taken as missing outcomes, and not as 0, which assumes "
        "that they are like the others of the same state and action."
    )
    return [note] if count else []
