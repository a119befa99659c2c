"""Formulas and tables to networks, certificates for trained networks, and the classes of Table 2."""

import math

import numpy as np
import sympy

import approx
import verify

X, Y, Z, T = sympy.symbols("x y z t")
CURVE = "exp(-x^2/3) * cos(7*x) + atan(2*x)/(2 + sin(x))", {X: (-4, 5)}
SURFACE = "log(3 + x*y) * tanh(x - y^2) + sqrt(1 + x^2 + y^4)", {X: (-1, 2), Y: (-1, 1)}
SOLID = "x * sin(y*z)/(1 + z^2) + z * exp(-(x - y)^2)", {X: (0, 2), Y: (-1, 1), Z: (0, 3)}
HILL = sympy.exp(-X * Y) * sympy.cos(3 * X - Y)
SQUARE = {X: (0, 1), Y: (0, 1)}


def compiled(text, domain, tol, p=math.inf, formula=None):
    formula = sympy.sympify(text) if formula is None else formula
    ranges = " ".join(f"--on {name}={low}:{high}" for name, (low, high) in domain.items())
    command = f'approx "{text}" {ranges} --tol {tol} --p {p}'
    return lambda: approx.fit(formula, float(tol), p, domain=domain), command


def waves(count):
    slopes = np.random.default_rng(0).integers(1, 40, size=(count, 3))
    work, command = compiled(" + ".join(f"sin({a}*x/7 + {b}*y/9)/{c}" for a, b, c in slopes), SQUARE, "1e-4")
    return work, command if count <= 20 else None  # A typed formula has at most 1,000 characters.


def curved_jump(tol):
    formula = sympy.Piecewise((sympy.cos(X + Y), Y > X**3 - X / 2), (X * Y, True))
    return compiled("cos(x + y) if y > x^3 - x/2 else x y", SQUARE, tol, 2, formula)


def from_table(rows):
    x = np.sort(np.random.default_rng(0).uniform(0, 6, rows))
    y = np.sin(x**2) / (1 + x)
    np.savetxt("points.csv", np.column_stack([x, y]), delimiter=",", header="x,y", comments="")
    command = "approx points.csv --x x --y y --tol 1e-3 --p inf"
    return lambda: approx.fit(approx.TableTarget(x, y), 1e-3, math.inf), command


def trained(width):
    """Two hidden layers of random units, each with its kink through a point, and a least-squares output."""
    rng = np.random.default_rng(0)
    values = points = rng.random((4000, 2))
    layers = []
    for _ in range(2):
        weight = rng.normal(size=(width, values.shape[1])) / math.sqrt(values.shape[1])
        bias = -np.sum(weight * values[:width], axis=1)
        layers.append(approx.Layer(weight, bias))
        values = np.maximum(values @ weight.T + bias, 0)
    features = np.column_stack([values, np.ones(len(points))])
    output = np.linalg.lstsq(features, approx.as_target(HILL, SQUARE)(points), rcond=1e-6)[0]
    return approx.ReluNetwork([*layers, approx.Layer([output[:-1]], output[-1:])])


def measured(width, p):
    net = trained(width)
    return lambda: verify.lp_error(net, HILL, p, domain=SQUARE), None


def boxes(count):
    low = np.random.default_rng(0).uniform(0, 0.8, (count, 5))
    return lambda: approx.box_gates(approx.BoxesTarget(low, low + 0.15), 1e-3), None


def pieces(tol):
    formula = sympy.Piecewise((HILL, sympy.sin(2 * X) / 2 < Y), (X - Y**2, True))
    return lambda: approx.curved_pieces(formula, 3, float(tol), p=1, domain=SQUARE), None


def radial(d):
    return lambda: approx.radial(approx.RadialTarget(1 / (1 + 4 * T / d), [(-1, 1)] * d), 3, 1e-4), None


def monomials(count):
    x = sympy.symbols("x1:51")
    factors = np.random.default_rng(0).integers(50, size=(count, 4))
    formula = sympy.Add(*(math.prod(x[i] for i in row) for row in factors))
    return lambda: approx.sparse_expansion(formula, 1e-4, domain=[(-1, 1)] * 50), None


def manifold(tol):
    x1, x2, x3 = sympy.symbols("x1:4")
    saddle = approx.ManifoldTarget(sympy.sin(x1 + x3) * x2, [X, Y, X**2 - X * Y], SQUARE)
    return lambda: approx.on_manifold(saddle, 2, float(tol)), None


def smooth(construction, tol):
    return lambda: construction(HILL, 3, float(tol), domain=SQUARE), None


TOLERANCES = "1e-3", "1e-6", "1e-9"
WIDTHS = 16, 100, 316
FEATURES = {
    "a formula of one variable compiled to a tolerance": (lambda tol: compiled(*CURVE, tol), TOLERANCES),
    "a formula of two variables compiled": (lambda tol: compiled(*SURFACE, tol), TOLERANCES),
    "a formula of three variables compiled": (lambda tol: compiled(*SOLID, tol), TOLERANCES),
    "a sum of so many waves compiled": (waves, (3, 20, 200)),
    "a formula with a curved jump compiled": (curved_jump, ("1e-2", "1e-3", "1e-4")),
    "a table of so many points fitted": (from_table, (1000, 100_000, 1_000_000)),
    "sup error proved for two trained layers of this width": (lambda w: measured(w, math.inf), WIDTHS),
    "L² error measured for two trained layers of this width": (lambda w: measured(w, 2), WIDTHS),
    "Table 2: so many boxes in five dimensions": (boxes, (10, 10_000, 100_000)),
    "Table 2: curved pieces within a tolerance": (pieces, ("1e-1", "1e-3", "3e-5")),
    "Table 2: a radial function in so many dimensions": (radial, (3, 1000, 10_000)),
    "Table 2: so many monomials in 50 variables": (monomials, (5, 200, 2000)),
    "Table 2: a function on a surface within a tolerance": (manifold, ("1e-2", "1e-3", "1e-4")),
    "Yarotsky's network within a tolerance": (
        lambda tol: smooth(approx.yarotsky, tol),
        ("1e-1", "1e-2", "5e-4"),
    ),
    "a smooth function at fixed depth": (
        lambda tol: smooth(approx.fixed_depth, tol),
        ("1e-2", "1e-5", "3e-7"),
    ),
}
