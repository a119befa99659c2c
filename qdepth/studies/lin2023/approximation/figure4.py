"""Figure 4: Theorem 2's network with τ = 0.01, on a target that is nonzero on 4 of 36 cells."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import approx
import verify
from qdepth.studies._wording import maths
from qdepth.studies.lin2023.approximation._two_layer import (
    NARROWER,
    claims,
    judged,
    measure_error,
    narrow_ramp,
    with_bounds,
)
from qdepth.studies.lin2023.learning._errata import FORMS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

N, TAU = 6, 0.01
# The paper gives the class of its target, but not the cells or the values.
CELLS = {(1, 1): 1.0, (1, 4): -1.0, (3, 3): 0.75, (4, 1): -0.5}
PIXELS = 600
CUT = 0.25


def measure(run: verify.Run) -> verify.Measurements:
    target = approx.PiecewiseConstant.from_cells(N, CELLS)
    return {
        "errors": pd.DataFrame([measure_error(target, TAU, p) for p in (1, 2)]),
        "narrowed": pd.DataFrame([measure_error(target, TAU, 2, ramp=narrow_ramp(target, TAU, 2))]),
        "too_wide": pd.DataFrame([measure_error(target, TAU, 1, ramp=8 * TAU)]),
    }


def summarise(measurements: verify.Measurements) -> verify.Findings:
    rows, narrowed = with_bounds(measurements["errors"]), with_bounds(measurements["narrowed"])
    first, second, narrow = rows.iloc[0], rows.iloc[1], narrowed.iloc[0]
    control = judged("corrected", measurements["too_wide"])
    summary = (
        f"Theorem 2 is true as printed. Our network has {first['nonzeros']} nonzero weights and biases, and "
        f"errs only on the ramps. Its error is {first['error'] / first['printed']:.2f} times the printed "
        f"bound at $p = 1$, and with narrower ramps {narrow['error'] / narrow['printed']:.2f} times at "
        "$p = 2$. If $\\tau$ is read as the width of the ramps, the error at $p = 2$ is "
        f"{second['error'] / second['printed']:.2f} times the printed form and "
        f"{second['error'] / second['corrected']:.2f} times our form. The paper does not list the "
        "cells and values of its target, so these are our own."
    )
    cells = [
        [r["p"], verify.Interval(*r[["lower", "upper", "error"]]), r["method"], *r[list(FORMS)]]
        for _, r in rows.iterrows()
    ]
    columns: list[str | verify.Formula] = [maths("p"), "error", "method", "printed (22)", "our form"]
    caption = (
        f"The target, the network and their difference, with $\\tau = {TAU}$, and a cut along $x_2 = {CUT}$."
    )
    return verify.Findings(
        summary,
        claims(rows, narrowed, "In Figure 4's setting", supporting=True),
        [
            verify.Control(
                "A network whose ramps are eight times wider than the $\\tau$ in the bound", control
            )
        ],
        [
            verify.Figure(
                "figure4", caption, partial(_draw, approx.PiecewiseConstant.from_cells(N, CELLS)), (7.0, 4.0)
            )
        ],
        [
            verify.Table(
                "errors",
                columns,
                cells,
                f"The error with ramps of width $\\tau$ beside both forms. {NARROWER}",
            )
        ],
    )


def _draw(target: approx.PiecewiseConstant, canvas: Figure) -> None:
    net = approx.two_layer(target, ramp=TAU)
    axis = (np.arange(PIXELS) + 0.5) / PIXELS
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    wanted, got = target(points), net(points)
    maps = {"target": wanted, "network": got, "network − target": got - wanted}
    axes = canvas.subplot_mosaic([list(maps), ["cut"] * 3], height_ratios=[2, 1])
    for title, values in maps.items():
        shown = values.reshape(PIXELS, PIXELS)
        image = axes[title].imshow(shown, origin="lower", extent=(0, 1, 0, 1), cmap="RdBu_r", vmin=-1, vmax=1)
        axes[title].set(title=title, xlabel="$x_1$", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes[title].spines[:].set_visible(True)
    axes["target"].set_ylabel("$x_2$")
    axes["target"].axhline(CUT, color="0.3", linestyle=":", linewidth=0.8)
    canvas.colorbar(image, ax=[axes[title] for title in maps], shrink=0.8, pad=0.02, label="value")

    line = np.column_stack([np.linspace(0, 1, 4001), np.full(4001, CUT)])
    axes["cut"].plot(line[:, 0], target(line), color="black", linewidth=0.8, label="target")
    axes["cut"].plot(line[:, 0], net(line), "--", color="C1", label="network")
    axes["cut"].set(xlabel="$x_1$", ylabel=f"value at $x_2 = {CUT}$", xlim=(0, 1))
    axes["cut"].legend()


STUDY = verify.Study(
    "figure4", "Figure 4: the two-layer network with ramps of width 0.01", measure, summarise
)
