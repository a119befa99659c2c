"""Theorem 3's structure: its depth beside eq. (23), its size, and what its constant must depend on."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import approx
import bounds
import verify
from qdepth.studies._wording import maths
from qdepth.studies.lin2023.learning._errata import FORMS, Erratum, some_constant
from verify import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

N, S = 4, 2
SIDES = {1: [16, 64, 256, 1024], 2: [4, 8, 16, 32], 3: [2, 4, 6, 10], 4: [2, 3, 4, 5]}


def trial(d: int, r: float, side: int) -> dict[str, float]:
    """The network for two cubes of a piece in which no coefficient vanishes."""
    target = approx.PiecewiseSmooth(N, {(k,) * d: lambda x: np.exp(x.sum(axis=1)) for k in range(S)})
    net = approx.deep(target, smoothness=r, n=side**d, p=1)
    return {"n": side**d, "depth": net.depth, "nonzeros": net.nonzeros}


def steep_parabola(bound: bounds.Bound, height: float) -> tuple[float, float]:
    """λx² at r = 3, whose third derivative is 0, so that it lies in the class with c0 = 1 for every λ.

    Whatever its weights, the structure has at most P linear pieces, and no such function comes closer
    than λ / (√180 P²) in L². The corrected form is held to the error of the weights that we build.
    """
    target = approx.PiecewiseSmooth(1, {(0,): lambda x: height * x[:, 0] ** 2})
    net = approx.deep(target, smoothness=3, n=4, p=2)
    pieces = math.prod(layer.n_outputs + 1 for layer in net.layers[:-1])
    least = height / (math.sqrt(180) * pieces**2)
    error = least if bound.superseded else verify.lp_error(net, target, p=2).upper
    return error, bound.evaluate(C=1, c0=1, B=height)


ERRATA = [
    Erratum(
        "theorem3_constant",
        "If the constant is read as one for the whole class, it serves for ever steeper parabolas",
        r"\lambda",
        [1e3, 1e6, 1e9, 1e12],
        steep_parabola,
        described=r"At $r = 3$ the target $\lambda x^2$ has the same Hölder constant for every $\lambda$. A "
        "network of a fixed structure has a bounded number of linear pieces, so its error grows as "
        r"$\lambda$.",
        left="the error",
    )
]


def measure(run: verify.Run) -> verify.Measurements:
    sizes = pd.concat(run.sweep(trial, d=d, r=[0.5, 1.5, 2, 3, 4.5], side=SIDES[d]) for d in SIDES)
    return {"sizes": sizes, "cases": ERRATA[0].measure()}


def summarise(measurements: verify.Measurements) -> verify.Findings:
    sizes, cases, eq23 = measurements["sizes"], measurements["cases"], bounds.get("eq23")
    # The strictest reading of eq. (23): it rises with p, and its layers may include the output.
    limits = eq23.evaluate(d=sizes["d"].to_numpy(), r=sizes["r"].to_numpy(), p=1)
    sizes = sizes.assign(limit=limits, layers=sizes["depth"] + 1, share=sizes["nonzeros"] / (S * sizes["n"]))
    groups = sizes.groupby(["d", "r"])
    fixed = _always([rows["depth"].nunique() == 1 for _, rows in groups])
    linear = _always([_growth(rows, 1) == "holds" for _, rows in groups])
    claims = [
        verify.Claim(
            eq23,
            "Our network has no more layers than this, counting its output",
            verify.at_most(sizes["layers"], sizes["layers"], limits),
        ),
        verify.Claim(eq23, "Our network's depth does not grow with its size $n$", fixed, supporting=True),
        verify.Claim(
            bounds.get("theorem3"), "The number of weights grows no faster than $n$", linear, supporting=True
        ),
        *ERRATA[0].claims(cases),
    ]
    largest = groups.last().reset_index()
    floor, built = (ERRATA[0].rows(cases, form).eval("happens / parameter") for form in FORMS)
    summary = (
        f"With $d$ from 1 to 4 and $r$ from 0.5 to 4.5, the networks had {sizes['depth'].min()} to "
        f"{sizes['depth'].max()} hidden layers, and at most {(sizes['layers'] / limits).max():.0%} of the "
        f"layers that eq. (23) allows. At the largest $n$ they had {largest['share'].min():.1f} to "
        f"{largest['share'].max():.0f} weights for each of the $sn$ cells. So the printed $nN^d$ is met as "
        "an order, with a factor that depends on $d$ and $r$.\n\n"
        "For $r > 2$ the class holds $\\lambda x^2$ for every $\\lambda$. At $r = 3$ and $n = 4$ our weights "
        f"err by {built.max():.2g} times $\\lambda$. No weights in that structure do better than "
        f"{floor.min():.1g} times $\\lambda$, which is tiny but grows without limit too. So the constant "
        "depends on the size of the pieces. The theorem allows that: it says only that the constant is free "
        "of $n$, $s$ and $N$."
    )
    headers: dict[str, object] = {"depth": "hidden layers", "limit": "eq. (23)", "share": "nonzeros a cell"}
    headers |= {symbol: maths(symbol) for symbol in "drn"}
    shown = largest[["d", "r", "depth", "limit", "n", "nonzeros", "share"]].astype({"limit": int})
    return verify.Findings(
        summary,
        claims,
        [
            verify.Control(
                r"The number of weights grows no faster than $\sqrt{n}$",
                _growth(groups.get_group((1, 0.5)), 1 / 2),
            )
        ],
        [
            verify.Figure(
                "size",
                "Nonzero weights for each cell of the support, at $d = 2$.",
                partial(_draw, sizes),
                (4.6, 3.2),
            )
        ],
        [
            verify.Table.from_frame(
                "size", shown.rename(columns=headers), f"Depth and size at $p = 1$, $N = {N}$, $s = {S}$."
            )
        ],
    )


def _always(outcomes: list[bool]) -> verify.Verdict:
    return verify.check(all(outcomes), f"True in {sum(outcomes)} of {len(outcomes)} settings of $d$ and $r$.")


def _growth(rows: pd.DataFrame, power: float) -> verify.Verdict:
    n = rows["n"].to_numpy(float)
    return some_constant(n, rows["nonzeros"].to_numpy(), n**power, "n")


def _draw(sizes: pd.DataFrame, canvas: Figure) -> None:
    ax = canvas.subplots()
    for r, rows in sizes.query("d == 2").groupby("r"):
        plots.band(ax, rows["n"], rows["share"], f"r = {r:g}, depth {rows['depth'].max()}")
    plots.loglog(ax, "pieces a cube n", "nonzeros / sn")


STUDY = verify.Study("theorem3_structure", "Theorem 3: depth, size and the constant", measure, summarise)
