import math

import pytest
import sympy

import approx
import verify
from verify.judging.networks.guarantees import examine
from verify.search.confirmation import confirm

x = sympy.Symbol("x")
# Against the line, the sup error is 1, and the L^2 error is (1e-7 · √(π/2))^(1/2) = 3.54e-4.
PEAKED = approx.as_target(x + sympy.exp(-(((x - 0.3217) / 1e-7) ** 2)), domain={x: (0, 1)})


@pytest.mark.parametrize(
    ("p", "bound", "verdict"), [(math.inf, "1/2", "violated"), (2, "3e-4", "violated"), (2, "4e-4", "holds")]
)
def test_falsify_sees_a_narrow_peak(p, bound, verdict):
    found = verify.falsify(bound, lambda target: approx.identity(), target=PEAKED, p=p)
    assert found.verdict == verdict


def test_a_peak_is_not_confirmed_above_its_true_norm():
    assert confirm(approx.identity(), PEAKED, 2, above=3.55e-4) is None


def test_a_narrow_peak_refutes_a_false_proof():
    false = approx.Guarantee(0.5, math.inf, "proved", "a false proof")
    net = approx.Construction(approx.identity().layers, target=PEAKED, declares=false)
    assert examine(net, math.inf).violated
