"""Building, measuring, running, exporting, drawing and property-testing explicit networks."""

from pathlib import Path

import numpy as np
import sympy

import approx
import verify

X, Y = sympy.symbols("x y")
FORMULA = "exp(-3 x y) + sin(5 x + y)"
PIECE = sympy.exp(-3 * X * Y) + sympy.sin(5 * X + Y)


def grid(N):
    return np.random.default_rng(0).normal(size=(N, N))


def smooth_target():
    Path("target.toml").write_text(f'N = 3\n[cells]\n"0, 1" = "{FORMULA}"\n"2, 2" = "x y"\n')
    return approx.PiecewiseSmooth(3, {(0, 1): PIECE, (2, 2): X * Y})


def from_grid(N):
    np.savetxt("grid.csv", values := grid(N), delimiter=",")

    def work():
        target = approx.PiecewiseConstant(values)
        verify.lp_error(approx.two_layer(target, ramp=1e-6), target)

    return work, "approx grid.csv --ramp 1e-6"


def to_tolerance(tol):
    target = smooth_target()
    return lambda: verify.lp_error(approx.fit(target, float(tol)), target), f"approx target.toml --tol {tol}"


def fixed_depth(n):
    target = smooth_target()

    def work():
        net = approx.deep(target, smoothness=3, n=n)
        verify.lp_error(net, target), net.bound()

    return work, f"approx target.toml --smoothness 3 --n {n}"


def evaluated(k):
    net, x = approx.deep(smooth_target(), smoothness=3, n=400), np.random.default_rng(0).random((k, 2))
    return lambda: net(x), None


def exact(k):
    net, x = approx.fit(smooth_target(), 1e-3), np.random.default_rng(0).random((k, 2))
    return lambda: net.exact(x), None


def exported(N):
    net = approx.two_layer(approx.PiecewiseConstant(grid(N)), ramp=1e-6)

    def work():
        net.save("net.onnx")
        net.save("net.npz")
        approx.load("net.npz").to_torch()

    return work, None


def drawn(N):
    net = approx.two_layer(approx.PiecewiseConstant(grid(N)), ramp=1e-4)
    return lambda: net.draw("net.pdf"), None


def falsified(examples):
    return lambda: verify.falsify("theorem2", approx.two_layer, examples=examples), None


FEATURES = {
    "two-layer network of an N × N grid, measured": (from_grid, (7, 60, 190)),
    "smallest network within a tolerance, measured": (to_tolerance, ("1e-2", "1e-5", "1e-9")),
    "Theorem 3's network with n cells a cube, measured and bounded": (fixed_depth, (16, 2500, 25_000)),
    "a Theorem 3 network on k points": (evaluated, (100, 1_000_000, 10_000_000)),
    "exact values of a fitted network at k points": (exact, (10, 1000, 10_000)),
    "an N × N grid's network to ONNX, .npz and torch": (exported, (7, 100, 316)),
    "an N × N grid's network drawn": (drawn, (7, 28, 89)),
    "Theorem 2 property-tested on this many cases": (falsified, (5, 20, 200)),
}
