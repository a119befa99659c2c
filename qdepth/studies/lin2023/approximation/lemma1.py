"""Lemma 1 against packings of real networks, and the edges at which it and eq. (14) fail as printed.

Functions more than 2ε apart need different centres in a cover of radius ε, so a packing bounds the
covering number from below. Throughout, M = 1.
"""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import approx
import bounds
import verify
from approx.targets.grid import lattice
from qdepth.studies._wording import maths
from qdepth.studies.lin2023.learning import _errata
from qdepth.studies.lin2023.learning._errata import Erratum, Family
from verify import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

D = 2


def greedy_packing(values: np.ndarray, eps: float) -> np.ndarray:
    """The rows kept when each in turn rules out those within 2ε of it, in the empirical L¹ norm."""
    from scipy.spatial import KDTree

    tree, radius = KDTree(values), 2 * eps * (1 + 1e-9) * values.shape[1]
    is_ruled_out, kept = np.zeros(len(values), dtype=bool), []
    for row in range(len(values)):
        if not is_ruled_out[row]:
            kept.append(row)
            is_ruled_out[tree.query_ball_point(values[row], radius, p=1)] = True
    return values[kept]


def counted_packing(cells: int, eps: float, levels: int) -> float:
    """The log size that a greedy packing must reach among all tables of `levels` values in [-1, 1].

    Each table that is kept rules out at most a ball of the integer lattice, whose points are counted exactly.
    """
    radius = math.floor(eps * cells * (levels - 1) * (1 + 1e-9))
    ball = sum(2**j * math.comb(cells, j) * math.comb(radius, j) for j in range(min(cells, radius) + 1))
    return max(0.0, cells * math.log(levels) - math.log(ball))


def trial(N: int, eps: float) -> dict[str, float | None]:
    """Packings of Theorem 2's structure on N² cells, seen at their centres, as its outer weights vary."""
    net = approx.two_layer(approx.PiecewiseConstant(np.ones((N,) * D)), ramp=1 / (4 * D * N))
    cells = approx.ReluNetwork((*net.layers[:-1], approx.Layer.identity(N**D)))
    gates = cells.layerwise((lattice([N] * D) + 0.5) / N)
    # The count is of tables, so it applies only if the outer weights are the values at the centres.
    assert np.array_equal(gates, np.eye(N**D))
    levels = round(1 / eps) + 1
    listed = None
    if levels ** (N**D) <= 100_000:
        outer = 2 * lattice([levels] * N**D) / (levels - 1) - 1
        listed = math.log(len(greedy_packing(outer @ gates.T, eps)))
    counted = counted_packing(N**D, eps, 16 * levels)
    return {"counted": counted, "listed": listed, "n": net.nonzeros, "Dmax": net.width, "V": N**D}


def constants(eps: float) -> float:
    """The log size of a packing by networks of two hidden layers of width 1 that ignore their input."""
    hidden = (approx.Layer([[0.0]], [1.0]), approx.Layer.identity(1))
    heights = np.linspace(-1, 1, max(2, math.ceil(1 / eps)))
    values = [approx.ReluNetwork((*hidden, approx.Layer([[height]])))([0.5]) for height in heights]
    return math.log(len(greedy_packing(np.array(values), eps)))


def narrow_class(bound: bounds.Bound, width: int, eps: float) -> tuple[float, float]:
    """Two hidden layers on one input. The constants bound the entropy from below, and Haussler from above."""
    n = bounds.get("eq19").evaluate(d=1, w=[width, width])
    most = bounds.get("haussler").evaluate(V=bounds.pseudo_dimension([1, width, width]), B=1, eps=eps)
    return constants(eps) if bound.superseded else most, bound.evaluate(
        C=1, L=2, n=n, Dmax=width, M=1, eps=eps
    )


def width_one(bound: bounds.Bound, fineness: int) -> tuple[float, float]:
    return narrow_class(bound, 1, 1 / fineness)


def coarse_cover(bound: bounds.Bound, nearness: float) -> tuple[float, float]:
    """Every class that holds the constants ±1 needs two centres, however near ε comes to 1."""
    return narrow_class(bound, 2, 1 - 1 / nearness)


def coarse_linear_cover(bound: bounds.Bound, nearness: float) -> tuple[float, float]:
    """The constants alone are a linear model, whose packing here is also a cover."""
    return constants(1 - 1 / nearness), bound.evaluate(C=1, k=1, M=1, eps=1 - 1 / nearness)


def fine_cover(bound: bounds.Bound, fineness: float) -> tuple[float, float]:
    """Theorem 2's structure on four cells, at radii so fine that the logarithm outweighs its constant."""
    found = trial(2, 1 / fineness)
    assert found["counted"] is not None
    return found["counted"], bound.evaluate(C=1, L=2, n=found["n"], Dmax=found["Dmax"], M=1, eps=1 / fineness)


FINE_COVERS = Erratum(
    "lemma1",
    "One constant serves for packings at ever finer radii",
    r"M/\varepsilon",
    [1e10, 1e20, 1e30],
    fine_cover,
    left="the logarithm of the packing",
    symbol="eps",
)
NEARNESS = [1e2, 1e3, 1e4, 1e5]
ENTROPY = "our estimate of the log covering number"
TWO_CENTRES = (
    r"The class holds the constants $M$ and $-M$, which need two centres at every radius $\varepsilon < M$. "
    r"But $\log(M/\varepsilon)$ tends to 0."
)
ERRATA = [
    Erratum(
        "lemma1",
        "The bound covers networks of width 1, which hold every constant",
        r"M/\varepsilon",
        [10, 30, 100],
        width_one,
        described=r"Networks with two hidden layers of width 1 hold every constant in $[-M, M]$, so a cover "
        r"needs at least $M/\varepsilon$ centres. But $\log D_{\max} = 0$.",
        left=ENTROPY,
    ),
    Erratum(
        "lemma1",
        "One constant serves as the radius $\\varepsilon$ nears $M$, for networks of width 2",
        r"M/(M - \varepsilon)",
        NEARNESS,
        coarse_cover,
        described=TWO_CENTRES,
        left=ENTROPY,
    ),
    Erratum(
        "eq14",
        "One constant serves as the radius $\\varepsilon$ nears $M$, for a linear model",
        r"M/(M - \varepsilon)",
        NEARNESS,
        coarse_linear_cover,
        described=TWO_CENTRES,
        left=ENTROPY,
    ),
]


def measure(run: verify.Run) -> verify.Measurements:
    return {
        "size": run.sweep(trial, N=[4, 8, 16, 32], eps=0.01),
        "radius": run.sweep(trial, N=2, eps=[1 / 2, 1 / 4, 1 / 8, 1 / 16, 1e-2, 1e-3, 1e-4]),
        "cases": pd.concat([erratum.measure() for erratum in (*ERRATA, FINE_COVERS)]),
    }


def _with_bounds(rows: pd.DataFrame) -> pd.DataFrame:
    n, Dmax, V, eps = (rows[name].to_numpy(float) for name in ("n", "Dmax", "V", "eps"))
    forms = {
        form: bound.evaluate(C=1, L=2, n=n, Dmax=Dmax, M=1, eps=eps)
        for form, bound in bounds.forms("lemma1").items()
    }
    packing = rows[["counted", "listed"]].astype(float).max(axis=1)
    return rows.assign(packing=packing, haussler=bounds.get("haussler").evaluate(V=V, B=1, eps=eps), **forms)


def _as_networks_grow(size: pd.DataFrame, allowed: pd.Series) -> verify.Verdict:
    sides = size["n"].to_numpy(float), size["packing"].to_numpy(), allowed.to_numpy()
    return Family(*sides, parameter="n", symbol="n").verdict


def summarise(measurements: verify.Measurements) -> verify.Findings:
    size, radius, cases = (
        _with_bounds(measurements["size"]),
        _with_bounds(measurements["radius"]),
        measurements["cases"],
    )
    rows = pd.concat([radius, size])
    about = "One constant serves for packings of networks with ever more weights"
    forms = bounds.forms("lemma1").items()
    claims = [verify.Claim(bound, about, _as_networks_grow(size, size[form])) for form, bound in forms]
    claims += FINE_COVERS.claims(cases)
    explicit = verify.judge(bounds.get("haussler").subs(B=1), rows, "packing", deterministic=True)
    about = "Packings of networks whose outer weights vary are within the bound"
    claims.append(verify.Claim(bounds.get("haussler"), about, explicit.verdict))
    claims += [claim for erratum in ERRATA for claim in erratum.claims(cases)]
    control = _as_networks_grow(size, size["corrected"] / np.sqrt(size["n"]))

    growth = verify.fit_rate(size["V"], size["packing"], transient=False, deterministic=True).slope
    per_log = np.diff(radius["packing"][-2:])[0] / math.log(10) / radius["V"][0]
    looseness = rows["haussler"] / rows["packing"]
    summary = (
        "A packing bounds the covering number from below. For Theorem 2's structure on $k$ cells, its "
        f"logarithm grew as $k^{{{growth:.2f}}}$, and at small radii by ${per_log:.2f}\\,k$ for each unit of "
        "$\\log(M/\\varepsilon)$; the lemma is linear in both. These packings vary only the outer weights, "
        "so they do not test its factor $L \\log D_{\\max}$. Haussler's explicit bound for that class was "
        f"{looseness.min():.1f} to {looseness.max():.0f} times the packing.\n\n"
        "The printed right side tends to 0 at two edges, where the paper never works: at width 1, and as "
        "$\\varepsilon$ nears $M$. Equation (14) shares the second."
    )
    shown = rows[["V", "n", "eps", "listed", "counted", "haussler", "corrected"]]
    headers = {
        "V": "cells",
        "n": "weights",
        "eps": maths(r"\varepsilon/M"),
        "haussler": "Haussler",
        "corrected": "Lemma 1, constant 1",
    }
    caption = "Logarithms of packings, listed network by network or counted, beside two upper bounds."
    return verify.Findings(
        summary,
        claims,
        [verify.Control("The lemma with the square root of the number of weights", control)],
        [
            verify.Figure(
                "packing",
                "Packings of Theorem 2's structure and two upper bounds.",
                partial(_draw, size, radius),
                (6.4, 3.0),
            )
        ],
        [
            verify.Table.from_frame("packing", shown.rename(columns=headers), caption),
            _errata.table(ERRATA, cases),
        ],
    )


def _draw(size: pd.DataFrame, radius: pd.DataFrame, canvas: Figure) -> None:
    curves = {"corrected": "Lemma 1, corrected, C = 1", "haussler": "Haussler", "packing": "packing"}
    left, right = canvas.subplots(1, 2)
    for column, label in curves.items():
        plots.band(left, size["n"], size[column])
        plots.band(right, 1 / radius["eps"], radius[column], label)
    plots.loglog(left, "nonzero weights n, at ε = M/100", "log of the number of functions")
    plots.loglog(right, "M/ε, on 4 cells", "")


STUDY = verify.Study("lemma1", "Lemma 1: the capacity of deep nets against a packing", measure, summarise)
