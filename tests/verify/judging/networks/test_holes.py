import math

import numpy as np
import pytest
import sympy
from scipy import special

import approx
import verify

x = sympy.Symbol("x")


@pytest.mark.parametrize(
    ("formula", "truth", "ends"),
    [
        (x * sympy.log(x), lambda u: special.xlogy(u, u), (0, 1)),
        (sympy.sin(3 * x) / x, lambda u: 3 * np.sinc(3 * u / np.pi), (-1, 2)),
    ],
)
def test_a_formula_with_a_limit_is_compiled_and_certified(formula, truth, ends):
    net = approx.fit(formula, 1e-2, math.inf, domain={x: ends})
    points = np.concatenate([[0], np.geomspace(1e-15, 1, 2000), np.linspace(*ends, 20_000)])
    seen = np.abs(net(points[:, None]) - truth(points)).max()
    error = verify.lp_error(net, formula, math.inf, domain={x: ends})
    assert seen <= net.error_bound <= 1e-2
    assert seen <= error.upper <= 1.01 * seen


@pytest.mark.parametrize("formula", [sympy.sin(x) / x**2, (1 + x) * sympy.log(x)])
def test_a_pole_is_no_hole(formula):
    with pytest.raises(ValueError, match="pole"):
        approx.fit(formula, 1e-2, math.inf, domain={x: (0, 1)})
