import numpy as np
import pytest

from qdepth.data.trajectories import Trajectories
from qdepth.learn.qfunction import QFunction
from qdepth.learn.recursion import fit_q
from qdepth.learn.span import Span


@pytest.mark.parametrize("n_groups", [2, 7])
def test_held_out_residuals_are_those_of_refits(n_groups):
    rng = np.random.default_rng(0)
    groups, x, y = np.arange(40) % n_groups, rng.normal(size=(3, 40)), rng.normal(size=40)
    design, refits = np.hstack([np.eye(n_groups)[groups], x.T]), []
    for row in range(40):
        others = np.arange(40) != row
        refits.append(y[row] - design[row] @ np.linalg.lstsq(design[others], y[others])[0])
    span = Span.of(groups, n_groups).with_terms(x[:2]).with_terms(np.vstack([x, x[0] + 5]))
    assert span.held_out(y) == pytest.approx(refits)


@pytest.mark.parametrize(
    ("truth", "kind"),
    [
        (lambda x, a: x[:, 0] * a - x[:, 1], "least squares"),
        (lambda x, a: np.abs(x[:, 2]) + a, "additive splines"),
        (lambda x, a: x[:, 0] * x[:, 3] * a, "splines with products"),
    ],
)
def test_the_default_finds_the_shape_names_it_and_is_saved_whatever_the_units(truth, kind):
    rng = np.random.default_rng(0)
    (x, new), actions = rng.uniform(-2, 2, (2, 600, 4)), rng.integers(2, size=600)
    rewards = truth(x, actions) + rng.normal(0, 0.3, 600)
    q = fit_q(Trajectories.from_arrays(1e6 + 1e3 * x[:, None], actions[:, None], rewards[:, None]))
    values = QFunction.from_arrays(q.to_arrays()).values(0, 1e6 + 1e3 * new)
    assert q.reason == f"Model: {kind}, chosen by cross-validation."
    assert np.std(values - np.column_stack([truth(new, 0), truth(new, 1)])) < 0.1


def test_more_columns_than_rows_keep_the_few_that_matter():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 1, 500))
    q = fit_q(
        Trajectories.from_arrays(x, np.zeros((200, 1), int), 2 * x[..., 77] + rng.normal(0, 0.3, (200, 1)))
    )
    assert q.values(0, np.eye(500)[[77, 78]]).ravel() == pytest.approx([2, 0], abs=0.15)
