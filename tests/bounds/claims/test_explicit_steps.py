"""Each algebraic step in the proofs of the bounds that docs/explicit.md states.

In G's proof, the suffix 1 marks the next stage, the docstring's delta is `d`, and its eta is `y`.
"""

import pytest

from bounds import prove


def step(name, claim, *assume, **options):
    return pytest.param(claim, assume, options, id=name)


REGRET = [
    step("samples to make up for looseness", "x/sqrt(x^2 m) == 1/sqrt(m)"),
    step("greedy loss", "q - r <= abs(f - q) + abs(g - r)", "f <= g", reals=["f", "g", "q", "r"]),
    step("R4", "a + b <= 2 E", "a <= E", "b <= E"),
    step("two different actions", "a + b <= sqrt(2) sqrt(S)", "a^2 + b^2 <= S"),
    step("the data's law of actions", "f^2 <= mu (p f^2)", "p >= 1/mu", reals="f"),
    step("the cost of both changes of measure", "sqrt(2) sqrt(mu c E^2) == sqrt(2) sqrt(mu c) E"),
    step("histories", "sqrt(mu mu^(t - 1)) == mu^(t/2)"),
    step("the example in R1", "sqrt(2) 2^(10/2) sqrt(2^(-9)) == 2"),
    step("the example in R2", "abs(sqrt(2) sqrt(2) sqrt(2^(-9)) - 0.088) < 0.0005"),
    step("the example in R3", "2 sqrt(2) sqrt(2^(-9)) == 0.125"),
    step(
        "maxima do not expand",
        "abs(max(a, b) - max(f, g)) <= max(abs(a - f), abs(b - g))",
        reals=["a", "b", "f", "g"],
    ),
    step("propagation", "E <= eps + sqrt(mu) E1", "E <= eps + D", "D^2 <= mu E1^2"),
]

HISTOGRAMS = [
    step("a cell with points", "1/n <= 2/(n + 1)", "n >= 1"),
    step("its share", "2 p v (1 - (1 - p)^(m + 1))/((m + 1) p) <= 2 v/(m + 1)", "p < 1"),
    step("an empty cell", "p B^2 (1 - p)^m <= B^2/(e m)", "p < 1"),
    step("all cells", "a^2 + k (2 v/(m + 1) + B^2/(e m)) <= a^2 + (2 v + B^2/e) k/m"),
    step("Chernoff's exponent at half the mean", "-1/2 - log(1/2)/2 <= -1/8"),
    step("the rarest cell", "exp(-m q/8) <= exp(-m p/8)", "p <= q"),
    step("the variance in a cell", "B^2/n <= 2 B^2/(m p)", "n >= m q/2", "p <= q"),
    step("the largest", "sqrt(2 log(2 k)) sqrt(2 B^2/(m p)) == 2 B sqrt(log(2 k)/(m p))", "k >= 1"),
    step("S in R4", "sum(2 x, t, 1, j) == 2 j x"),
]

WITHIN_B = ("abs(q) <= B", "abs(r) <= B", "abs(Q) <= B")
ANY_CLASS = [
    step("1: two samples", "h - 1.2 g == 1.1 (h - g) - 0.1 (h + g)"),
    step("1: a swap", "(g - h)^2 <= b (g + h)", "0 <= g <= b", "0 <= h <= b", reals=["g", "h"]),
    step(
        "1: the choice of lambda",
        "(1.1 l (g - h)/m)^2/2 <= 0.1 l (g + h)/m",
        "l == m/(6.05 b)",
        "(g - h)^2 <= b (g + h)",
    ),
    step("1: the range", "(q - Q)^2 <= 4 B^2", *WITHIN_B[::2], reals=["q", "Q"]),
    step("1: the slope", "abs((q - Q)^2 - (r - Q)^2) <= 4 B abs(q - r)", *WITHIN_B, reals=["q", "r", "Q"]),
    step("1: all actions", "max(a, b) <= a + b"),
    step("1: the cover", "4 B (x + 1.2 y)/m <= 9.6 B^2/m", "x + y <= 2 m K B/(K m)"),
    step("1: the total", "6.05 (4 B^2) E/m + 9.6 B^2/m <= 24.2 (B sqrt((1 + E)/m))^2"),
    step("2: the choice of lambda", "(2 l f/m)^2 (2 B)^2/8 == l f^2/(25 m)", "l == m/(50 B^2)", reals="f"),
    step(
        "2: the cover",
        "2 xi (f - g) - (f^2 - g^2)/25 <= 4.16 B abs(f - g)",
        *("abs(xi) <= 2 B", "abs(f) <= 2 B", "abs(g) <= 2 B"),
        reals=["xi", "f", "g"],
    ),
    step("2: the total", "50 B^2 E/m + 4.16 B B/(K m) <= 50 (B sqrt((1 + E)/m))^2", "K >= 1"),
    step(
        "3: the two losses",
        "f^2 == h^2 + ((f - xi - D)^2 - (h - xi - D)^2) + 2 xi f - 2 xi h + 2 D (f - h)",
        reals=["f", "h", "xi", "D"],
    ),
    step(
        "3: the root",
        "x <= (25/24) (d + sqrt((d + a)^2 + y + Z))",
        "x^2 <= a^2 + y + x^2/25 + Z + 2 d (x + a)",
    ),
    step("3: term by term", "(25/24) (d + sqrt((d + a)^2 + y + Z)) <= 1.25 (a + sqrt(y) + 2 d + sqrt(Z))"),
    step("4: the error", "E <= sqrt(1.2) x + sqrt(A)", "E^2 <= 1.2 x^2 + A"),
    step("4: the next error", "d <= sqrt(1.2 mu) E1 + sqrt(A1)", "d^2 <= 1.2 mu E1^2 + A1"),
    step("4: the 3", "2.5 sqrt(1.2) sqrt(1.2 mu) == 3 sqrt(mu)"),
    step("4: the 1.37", "1.25 sqrt(1.2) < 1.37"),
    step("4: the 2.74", "2.5 sqrt(1.2) < 2.74"),
    step("4: the 14.7", "1.37 sqrt(50) + sqrt(24.2) < 14.7"),
    step("4: the 13.5", "2.74 sqrt(24.2) < 13.5"),
    step(
        "4: all terms, with c^2 = 1.2, v^2 = 24.2 and z^2 = 50",
        "1.25 c (a + sqrt(y) + 2 (c sqrt(mu) E1 + v u1) + z u) + v u"
        " == 2.5 c^2 sqrt(mu) E1 + 1.25 c (a + sqrt(y)) + (1.25 c z + v) u + 2.5 c v u1",
    ),
    step("unrolling", "3 sqrt(mu) (3 sqrt(mu))^(j - (t + 1)) == (3 sqrt(mu))^(j - t)"),
    step("a term of G", "mu^(t/2) (3 sqrt(mu))^(j - t) == mu^(j/2) 3^(j - t)"),
    step("the first term of G_markov", "sqrt(mu c) (3 sqrt(mu))^(j - 1) >= mu^(j/2) 3^(j - 1)", "c >= 1"),
    step("two thirds", "3^(j - 1) >= (2/3) sum(3^(j - t), t, 1, j)"),
]

GRID = ("m >= 1", "N >= 1", "d >= 1")
SIZE = "((m s^2/N^(D + 2 d/p))^(d/(2 r + d)))"
STAGE_TERM = "m^(-r/(2 r + d)) s^(d/(2 r + d)) N^((p r D - d^2)/((2 r + d) p))"
CORRECTED = [
    step("the targets' range", "abs(R + V) <= 3 U", "abs(R) <= U", "abs(V) <= 2 U", reals=["R", "V"]),
    step("many actions", "1 <= sqrt(mu/m)", "m < K <= mu"),
    step("the weights exceed the horizon", "T <= sum(sum(x^(j - t), j, t, T), t, 1, T)", "x >= 3"),
    step("few actions", "log(K m) <= 2 log(2 m)", "1 <= K <= m"),
    step("G's weight", "sum(3^(j - t), t, 1, j) == (3^j - 1)/2"),
    step("the weight of the next u", "3^(j - 1) mu^((j - 1)/2) <= 3^j mu^(j/2)", "mu >= 1"),
    step("the paper's weight", "sum((3 mu)^(j - t), t, 1, j) >= (3 mu)^(j - 1)", "mu >= 1"),
    step("from one to the other", "3^j mu^(j/2) == 3 sqrt(mu) (3 mu)^(j - 1) mu^(-(j - 1)/2)"),
    step("the radius of the cover", "log(4 e 2 U/(3 U/(K m))) <~ log(2 m)", "1 <= K <= m"),
    step("Corollary 1: the spare power", "mu^(-(j - 1)/2) <= 1", "mu >= 1", "j >= 1"),
    step("Corollary 1: the entropy", "1 + C1 k log(2 m) <= (2 + C1) max(k, k1) log(2 m)", "m >= 1", "k >= 1"),
    step("Corollary 1: one root", "a + c sqrt(x) <= (1 + c) sqrt(a^2 + x)"),
    step("Theorem 4: the width", "log(8 d N^d) <~ log(2 N)", *GRID[1:], constant_may_depend_on="d"),
    step("Theorem 4: the actions", "K^(j/2) <= sqrt(K) mu^((j - 1)/2)", "K <= mu", "j >= 1"),
    step("Theorem 4: the ramp", "d s (N^(d - 1)/(s m^(p/2))) N^(1 - d) == d/m^(p/2)"),
    step("Theorem 4: its error", "(d/m^(p/2))^(1/p) <= d/sqrt(m)", "d >= 1", "p >= 1"),
    step(
        "Theorem 4",
        "J/sqrt(m) + sqrt((1 + K N^d log(2 N) log(2 m))/m) <~ sqrt(K) J sqrt(N^d log(2 N) log(2 m)/m)",
        *(*GRID, "J >= 1", "K >= 1"),
    ),
    step("Theorem 5: the size is polynomial", "x^(d/(2 r + d)) <= x", "x >= 1"),
    step("Theorem 5: the width", "log(4 (2 m N^(2 d)) N^d) <= 4 d log(m N)", "m >= 2", *GRID[1:]),
    step("Theorem 5: the radius", "log(2 m) <= 2 log(m N)", "m >= 2", "N >= 1"),
    step("Theorem 5: the pieces", "s^(1/p) N^(-d/p - r) <= s N^(-d/p)", "s >= 1", "p >= 1", "N >= 1"),
    step("Theorem 5: rounding", "ceil(n) <= 2 n", "n >= 1"),
    step("Theorem 5: rounding helps the bias", "ceil(n)^(-r/d) <= n^(-r/d)"),
    step("Theorem 5: the bias", f"{SIZE}^(-r/d) s N^(-d/p) == {STAGE_TERM}"),
    step("Theorem 5: the variance", f"sqrt({SIZE} N^D/m) == {STAGE_TERM}"),
    step("Theorem 5: the larger dimension", "N^d <= N^D", "N >= 1", "d <= D"),
    step(
        "Theorem 5",
        "J (1 + c0) x + sqrt(K) x log(m N) <~ (sqrt(K) + c0) J x D^(3/2) log(m N)",
        *("m >= 2", "N >= 1", "D >= 1", "J >= 1", "K >= 1"),
    ),
    step("the bound at m = K^2", "log(K) <= log(2 K^2) <= 3 log(K)", "K >= 2"),
    step("a larger n: the bias", "c0 (n c0^(2 d/(2 r + d)))^(-r/d) == c0^(d/(2 r + d)) n^(-r/d)"),
    step("a larger n: the variance", "sqrt(n c0^(2 d/(2 r + d))) == c0^(d/(2 r + d)) sqrt(n)"),
    step("tents in a piece", "m^0.6/m^(1/3) >= m^(1/4)", "m >= 1"),
    step("the smaller bound falls", "(m^0.6)^(1/3) m^(-1/3) log(m) <~ m^(-1/10)", "m >= 1"),
]

CAPACITY = [
    step("the patterns of a layer", "log2(2 (2 e n k i/W)^W) == 1 + W log2(2 e n k i/W)"),
    step("the tangent, for one layer", "W log(x/W) <= W log(c) + x/c - W"),
    step("the tangents' sum", "W log(c) + x/c - W == W log(x/W)", "c == x/W"),
    step("a hidden layer", "log2(2 e R) >= 4", "R >= 3"),
    step("a large n/W", "1 + log2(y) <= y/2", "y >= 8"),
    step("a first bound on n/W", "y <= 2 r", "y <= max(8, r + y/2)", "r >= 4"),
    step("putting it back", "log2(2 e R y) <= log2(4 e R r)", "y <= 2 r"),
    step("Haussler's bound", "log(e (V + 1) (2 e 2 B/eps)^V) == 1 + log(V + 1) + V log(4 e B/eps)"),
]


@pytest.mark.parametrize(
    ("claim", "assume", "options"), [*REGRET, *HISTOGRAMS, *ANY_CLASS, *CORRECTED, *CAPACITY]
)
def test_the_step_is_proved(claim, assume, options):
    result = prove(claim, assume, **options)
    assert result.status == "proved", result
