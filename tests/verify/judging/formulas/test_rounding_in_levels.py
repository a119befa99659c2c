"""A bound that is attained exactly is not violated by rounding."""

import numpy as np
import pytest

import verify

STEPS = 2.0 ** -np.arange(2, 7)


def trapezoid_errors(steps):
    """On x^2 over [0, 1] the rule errs by exactly h^2 / 6."""
    nodes = [np.linspace(0, 1, round(1 / h) + 1) for h in steps]
    return np.array([abs(np.sum(x[1:] ** 2 + x[:-1] ** 2) * x[1] / 2 - 1 / 3) for x in nodes])


def verdict(claim, errors, steps=STEPS):
    return verify.judge(claim, {"h": steps, "error": errors}, deterministic=True).verdict


def test_an_equality_holds_and_a_small_true_excess_shows_its_digits():
    errors = trapezoid_errors(STEPS)
    over = verdict("h^2/6", errors * (1 + 1e-6))

    assert (errors > STEPS**2 / 6).any()
    assert verdict("h^2/6", errors) == "holds"
    assert over == "violated"
    value, limit = over.reason.rstrip(".").split("at worst ")[1].split(" against a bound of ")
    assert float(value) > float(limit)


@pytest.mark.parametrize("digits", [3, 4, 6])
def test_errors_that_were_written_to_a_few_digits_decide_nothing_within_them(digits):
    written = np.array([float(f"{error:.{digits}g}") for error in trapezoid_errors(STEPS)])

    assert verdict("h^2/6", written) == "inconclusive"
    assert verdict("h^2/6.1", written) == "violated"


def test_cancellation_in_a_tiny_error_is_no_violation():
    steps = 2.0 ** -np.arange(14, 18)

    assert verdict("h^2/6", trapezoid_errors(steps), steps) != "violated"


def test_counts_are_exact():
    runs = {"n": [100, 200], "error": [100, 199]}

    assert verify.judge("n - 0.25", runs, deterministic=True).verdict == "violated"
