"""Hypothesis spaces against numpy, pandas and scikit-learn, and their saved form."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import approx
from qdepth.data.trajectories import Trajectories
from qdepth.learn.automatic import choose
from qdepth.learn.foreign import Foreign
from qdepth.learn.linear import Basis, Polynomial, least_squares
from qdepth.learn.models import NAMES, named
from qdepth.learn.piecewise import PiecewisePolynomial
from qdepth.learn.qfunction import QFunction
from qdepth.learn.recursion import fit_q
from qdepth.learn.regression import Regression
from qdepth.learn.structures import Deep, TwoLayer
from qdepth.learn.table import Histogram, Table

UNIT = (0, 1)

ONE_STEP = Trajectories.from_arrays(
    np.random.default_rng(0).random((100, 1, 2)), np.zeros((100, 1), int), np.full((100, 1), 30.0)
)


def regression(x, y, weights=None):
    return Regression(x, np.zeros(len(y), int), y, 1, weights)


def noisy_surface(n=400, d=2, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((n, d))
    return x, np.sin(3 * x.sum(axis=1)) + 0.1 * rng.normal(size=n), rng.integers(1, 4, n).astype(float)


def logs_of(states, seed=0):
    rng = np.random.default_rng(seed)
    shape = states.shape[:2]
    return Trajectories.from_arrays(states, rng.integers(2, size=shape), rng.random(shape), labels=3)


@given(
    levels=st.sampled_from([[0, 1, 2], [-3, 5, 9], [0, 2**62, -(2**62)], [0.5, -0.0, 1e300], [False, True]]),
    d=st.integers(1, 3),
)
def test_the_table_is_a_group_mean_however_states_are_coded(levels, d):
    rng = np.random.default_rng(d)
    x, y = rng.choice(levels, (60, d)), rng.normal(size=60)
    fit = Table().fit(regression(x, y))
    expected = pd.Series(y).groupby(list(x.T)).transform("mean")
    assert fit.predict(x)[:, 0] == pytest.approx(expected)
    assert np.isnan(fit.predict(np.full((1, d), 7))).all()


def test_a_histogram_has_half_open_cells_and_keeps_outliers_in_the_nearest():
    fit = Histogram(2, UNIT).fit(regression(np.array([0.1, 0.4, 0.5, 1.0]), np.array([1.0, 2, 10, 20])))
    assert fit.predict(np.array([-4, 0.499, 0.5, 9]))[:, 0].tolist() == [1.5, 1.5, 15, 15]


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_polynomials_match_weighted_least_squares_in_any_units(degree):
    x, y, weights = noisy_surface()
    terms = PolynomialFeatures(degree).fit_transform(x)
    expected = LinearRegression().fit(terms, y, weights).predict(terms)
    # One column is tiny, one is a date, one repeats another and one never varies.
    awkward = np.column_stack([1e-9 * x[:, 0], 2e4 + x[:, 1], x[:, 0], np.full(len(x), 0.1)])
    for model, states in (Polynomial(degree), awkward), (Basis(PolynomialFeatures(degree).fit_transform), x):
        assert model.fit(regression(states, y, weights)).predict(states)[:, 0] == pytest.approx(
            expected, abs=1e-7
        )


def test_the_leave_one_out_error_is_that_of_refitting():
    x, y, weights = noisy_surface(30)
    others = ~np.eye(30, dtype=bool)
    misses = [LinearRegression().fit(x[o], y[o], weights[o]).predict(x[~o])[0] for o in others] - y
    assert least_squares(x, y, weights, np.zeros(1))[1] == pytest.approx(
        np.average(misses**2, weights=weights)
    )


def test_the_chosen_polynomial_bends_for_a_curve_and_shrinks_on_noise():
    x, y, _ = noisy_surface()
    curve = Polynomial(None).fit(regression(x, y)).predict(x)[:, 0]
    assert np.std(curve - np.sin(3 * x.sum(axis=1))) < 0.04  # A plane misses by 0.3.
    wide, noise = np.random.default_rng(0).normal(size=(2, 40, 30))
    chosen, plain = (Polynomial(k).fit(regression(wide, noise[:, 0])).predict(wide).std() for k in (None, 1))
    assert chosen < plain / 2


def test_piecewise_polynomials_match_a_fit_in_each_cell():
    x, y, weights = noisy_surface(d=1)
    fitted = PiecewisePolynomial(3, 2, UNIT).fit(regression(x, y, weights)).predict(x)[:, 0]
    for cell in range(3):
        own = (3 * x[:, 0]).astype(int) == cell
        expected = np.polynomial.Polynomial.fit(x[own, 0], y[own], 2, w=np.sqrt(weights[own]))
        assert fitted[own] == pytest.approx(expected(x[own, 0]), abs=1e-8)


def test_two_close_points_do_not_set_a_steep_piece():
    fit = PiecewisePolynomial(1, 1, UNIT).fit(regression(np.array([0.5, 0.501]), np.array([0.0, 1.0])))
    assert fit.predict(np.array([0.9])) == 0.5


@pytest.mark.parametrize("ramp", [1e-9, 0.01, 1 / 6])
def test_theorem_2_outer_weights_match_dense_least_squares_on_single_gates(ramp):
    x, y, weights = noisy_surface()
    cells = [approx.PiecewiseConstant.from_cells(3, {cell: 1.0}) for cell in np.ndindex(3, 3)]
    gates = np.column_stack([approx.two_layer(cell, ramp)(x) for cell in cells])
    expected = LinearRegression(fit_intercept=False).fit(gates, y, weights).predict(gates)
    fit = TwoLayer(3, ramp, UNIT).fit(regression(x, y, weights))
    assert fit.predict(x)[:, 0] == pytest.approx(expected, abs=1e-7)
    assert fit.networks[0].depth == 2


def test_theorem_3_recovers_a_broken_quadratic_up_to_its_gates():
    x = np.random.default_rng(0).random((2000, 1))
    y = np.where(x[:, 0] < 0.5, x[:, 0] ** 2, 2 - x[:, 0])
    fit = Deep(2, smoothness=3, n=8, box=UNIT).fit(regression(x, y))
    assert np.abs(fit.predict(x)[:, 0] - y).max() < 16.0**-3


@pytest.mark.parametrize("make", [TwoLayer, lambda N, **options: Deep(N, 1, **options)])
def test_training_moves_a_face_to_a_jump_off_the_grid(make):
    from qdepth.learn.training import Training

    x = np.random.default_rng(0).random((1000, 1))
    y = 100.0 * (x[:, 0] > 0.45)
    fixed, trained = (
        make(2, box=UNIT, training=training).fit(regression(x, y)).predict(x)[:, 0]
        for training in (None, Training(rate=0.02, updates=300))
    )
    assert np.std(trained - y) < np.std(fixed - y) / 2


def test_a_regressor_without_sample_weights_sees_copies_and_stays_unfitted():
    x, y, weights = noisy_surface()
    regressor = make_pipeline(PolynomialFeatures(1), LinearRegression())
    fitted = Foreign(regressor).fit(regression(x, y, weights)).predict(x)[:, 0]
    assert fitted == pytest.approx(LinearRegression().fit(x, y, weights).predict(x))
    assert not hasattr(regressor[-1], "coef_")


def saved(q):
    np.savez(file := io.BytesIO(), **q.to_arrays())
    return dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))


@pytest.mark.parametrize(
    "model",
    [
        "table",
        "blind",
        "Histogram:3",
        "polynomial",
        "piecewise:2,1",
        "theorem2:3",
        "theorem3:2,2",
        "forest",
        LinearRegression(),
    ],
    ids=str,
)
def test_fits_survive_saving_without_pickle(model):
    states = np.random.default_rng(0).random((60, 2, 2))
    q = fit_q(logs_of(states), model)
    loaded = QFunction.from_arrays(saved(QFunction.from_arrays(saved(q))))
    for t in (0, 1):
        np.testing.assert_allclose(loaded.values(t, states[:, 0]), q.values(t, states[:, 0]), atol=1e-12)
    assert np.isfinite(loaded.values(0, states[:, 0])[:, :2]).any()
    assert np.isnan(loaded.values(0, states[:, 0])[:, 2]).all()
    assert (loaded.value, loaded.labels) == (q.value, q.labels)


@pytest.mark.parametrize("model", [Basis(np.sin), KNeighborsRegressor(algorithm="kd_tree")])
def test_what_is_unsafe_to_load_is_not_saved(model):
    q = fit_q(logs_of(np.random.default_rng(0).random((60, 1))), model)
    with pytest.raises(ValueError, match="cannot be saved"):
        q.to_arrays()


@pytest.mark.parametrize(
    ("change", "message"), [({"kinds": ["Popen"]}, "not Q-functions"), ({"version": 9}, "format 9")]
)
def test_foreign_arrays_are_refused(change, message):
    arrays = saved(fit_q(logs_of(np.zeros((9, 1))), "table"))
    arrays["q"] = np.array(json.dumps(json.loads(str(arrays["q"])) | change))
    with pytest.raises(ValueError, match=message):
        QFunction.from_arrays(arrays)


@pytest.mark.parametrize(
    ("draw", "name"),
    [
        (lambda rng: rng.integers(4, size=(500, 2, 2)), "table"),
        (lambda rng: rng.integers(500, size=(100, 9)), "table"),
        (lambda rng: rng.integers(18, 80, size=(300, 1)), "splines"),
        (lambda rng: rng.random((200, 3, 4)), "splines"),
        (lambda rng: rng.random((2000, 3, 4)), "splines"),
        (lambda rng: rng.random((20, 2, 3, 16, 16)), "cnn"),
    ],
)
def test_the_default_model_suits_the_states(draw, name):
    assert choose(logs_of(draw(np.random.default_rng(0))))[0] == name


@pytest.mark.parametrize(
    ("shape", "levels", "paying"),
    [
        ((200, 3), 100, lambda pressure: pressure >= 50),
        ((500, 2), 40, lambda page: page % 3 == 0),
    ],
    ids=["amounts", "labels"],
)
def test_the_default_tells_whole_amounts_from_labels(shape, levels, paying):
    rng = np.random.default_rng(0)
    states, actions = rng.integers(levels, size=shape), rng.integers(2, size=shape[:2])
    rewards = (actions == paying(states)) + rng.normal(0, 0.4, actions.shape)
    q, new = fit_q(Trajectories.from_arrays(states, actions, rewards)), rng.integers(levels, size=shape)[:, 0]
    assert np.mean(q.greedy(shape[1] - 1, new) == paying(new)) > 0.9  # The other model gets 0.6 or 0.7.


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tabel", "There is no model 'tabel'"),
        ("histogram", "as histogram:N"),
        ("table:3", "as table;"),
        ("histogram:0", "whole number from 1"),
        ("piecewise:4,x", r"as piecewise:N\[,DEGREE\]"),
        ("polynomial:1.5", "degree must be"),
        ("mlp:2.5", "width must be a whole number"),
        ("theorem3:2,-1", "smoothness"),
    ],
)
def test_a_bad_name_is_explained(text, message):
    with pytest.raises(ValueError, match=message):
        named(text, ONE_STEP)


def test_every_listed_name_makes_a_model():
    for form in NAMES.split(", "):
        assert hasattr(
            named(
                form.split("[")[0].replace("N", "2").replace("R", "1.5").replace("d,ALPHA", "1,2"), ONE_STEP
            ),
            "fit",
        )


def test_the_constrained_class_by_name_is_sized_from_the_logs_and_keeps_large_rewards():
    model = named("constrained:1,1", ONE_STEP)

    # M = 100^(1/3) and L = log(100) + 2, rounded up.
    assert (model.blocks, model.layers, model.bound) == (5, 7, 30)
    assert fit_q(ONE_STEP, "constrained:1,1,0.1").value == pytest.approx(30, abs=0.5)


@pytest.mark.parametrize("model", ["polynomial:30", "piecewise:2,30"])
def test_a_huge_basis_is_refused_before_it_is_built(model):
    with pytest.raises(ValueError, match="limit"):
        fit_q(logs_of(np.random.default_rng(0).random((50, 1, 20))), model)


def test_the_recursion_loads_no_torch():
    code = "import sys, qdepth.learn.recursion, qdepth.learn.structures; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
