"""Theorem 3: the deep network's error against n, s and N, on pieces that are no smoother than they claim."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import approx
import bounds
import verify
from qdepth.envs.waves import Waves
from qdepth.studies._wording import in_slopes, maths
from verify import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMS = {"theorem3": "printed", "theorem3_sharp": "sharp"}
LABELS = {"n": "cells in a cube, $n$", "s": "nonzero cubes, $s$", "N": "cubes a side, $N$"}
SWEEPS = {"n": "pieces", "s": "support", "N": "grid"}
PROBLEM = ["d", "r", "p"]

SPACING = 1.3
"""Frequencies this close together make the error a smooth function of the cell size."""
FINEST = 40
"""The waves go on until this many fit across the smallest cell."""


def rough_piece(d: int, r: float, top: float, rng: np.random.Generator) -> Waves:
    """Waves of frequency k and size k^(-r) on each axis. Unless r is whole, the smoothness is exactly r.

    A smooth piece would converge at the rate of its polynomial degree, and one cusp faster still.
    """
    scales = np.unique(np.round(SPACING ** np.arange(np.log(top) / np.log(SPACING))))
    phases = np.exp(2j * np.pi * rng.random(d * len(scales)))
    return Waves(np.kron(np.eye(d), scales[:, None]), np.tile(scales**-r, d) * phases)


def trial(
    n: int,
    s: int,
    N: int,
    d: int,
    r: float,
    lines: int,
    seed: int,
    p: int = 2,
    built_for: float | None = None,
) -> dict:
    """The error on s random cubes, of a piece that is rough down to a grid of `lines` cells a side."""
    rng = np.random.default_rng(seed)
    piece = rough_piece(d, r, FINEST * lines, rng)
    cells = np.column_stack(np.unravel_index(rng.choice(N**d, s, replace=False), (N,) * d))
    target = approx.PiecewiseSmooth(N, dict.fromkeys(map(tuple, cells), piece))
    error = verify.lp_error(approx.deep(target, smoothness=built_for or r, n=n, p=p), target, p=p, rtol=0.05)
    return {"error": error.value, "method": error.method}


def measure(run: verify.Run) -> verify.Measurements:
    sweep = partial(run.sweep, trial, seeds=run.pick(5, 16))
    sides = run.pick(
        {1: [4, 16, 64], 2: [2, 6, 16], 3: [2, 4, 6]},
        {1: [4, 8, 16, 32, 64], 2: [2, 4, 8, 16], 3: [2, 3, 4, 6]},
    )
    orders = run.pick({1: [2.5], 2: [1.5], 3: [0.5]}, {d: [0.5, 1.5, 2.5] for d in sides})
    along_n = partial(sweep, s=8, N=24, p=2)
    # Errors on separate cubes add in the power p, so only p = 1 can attain the printed power of s.
    in_the_plane = partial(sweep, d=2, r=1.5, n=16, p=[1, 2])
    return {
        "pieces": pd.concat(
            along_n(d=d, r=orders[d], n=[m**d for m in sides[d]], lines=24 * sides[d][-1]) for d in sides
        ),
        "support": in_the_plane(s=run.pick([8, 32, 128], [8, 16, 32, 64, 128]), N=24, lines=96),
        "grid": in_the_plane(N=run.pick([12, 48, 192], [12, 24, 48, 96, 192]), s=16, lines=768),
        "low_degree": along_n(d=1, r=1.5, n=sides[1], lines=24 * 64, built_for=1),
    }


def _series(measurements: verify.Measurements) -> Iterator[tuple[str, str, pd.DataFrame, list[float]]]:
    """What is varied, the setting in words, the rows, and the power that each form gives to the symbol."""
    for varied, name in SWEEPS.items():
        for (d, r, p), rows in measurements[name].groupby(PROBLEM):
            # The forms are products of powers. Their conditions, such as s <= N^d, forbid a limit in s.
            ends = rows.sort_values(varied).iloc[[0, -1]][[*SWEEPS, *PROBLEM]].to_dict("records")
            values = np.array([[bounds.get(form).evaluate(C=1, **end) for end in ends] for form in FORMS])
            powers = np.log(values[:, 1] / values[:, 0]) / np.log(ends[1][varied] / ends[0][varied])
            yield varied, f"$r = {r:g}$, $d = {d}$, $p = {p}$", rows, powers.tolist()


def _judged(name: str, runs: pd.DataFrame) -> verify.Verdict:
    return in_slopes(verify.judge(bounds.get(name), runs, by=["varied", *PROBLEM], transient=False), "error")


def _summary(slopes: pd.DataFrame) -> str:
    def beside(varied: str) -> str:
        rows = slopes[slopes.against == varied]
        return "; ".join(
            f"{row.measured.centre:.2f} at {row.setting}, beside {row.printed:.3g} as printed and "
            f"{row.sharp:.3g} in the sharp form"
            for row in rows.itertuples()
        )

    gaps = [abs(row.measured.centre - row.printed) for row in slopes[slopes.against == "n"].itertuples()]
    return (
        "The networks are constructed, not trained. The target's pieces are sums of waves with random "
        f"phases, whose smoothness is exactly $r$. Against $n$, the error's slope was within {max(gaps):.3f} "
        f"of the printed power in all {len(gaps)} settings.\n\n"
        f"Against $s$ it was {beside('s')}. Against $N$ it was {beside('N')}.\n\n"
        "The sharp form is ours, and implies the printed bound: errors on separate cubes add in the power "
        "$p$, and smaller cubes have smaller cells. So the printed power of $s$ can be attained only at "
        "$p = 1$, and that of $N$ by no target."
    )


def summarise(measurements: verify.Measurements) -> verify.Findings:
    runs = pd.concat(measurements[name].assign(varied=varied) for varied, name in SWEEPS.items())
    about = (
        "The constructed network's error stays within a fixed multiple of the bound as $n$, $s$ and $N$ vary"
    )
    control = verify.Control(
        "A network that is constant on each cell has the rate for smoothness 1.5",
        _judged("theorem3", measurements["low_degree"].assign(varied="n")),
    )
    rows = []
    for varied, setting, found, powers in _series(measurements):
        fit = verify.fit_rate(*verify.by_seed(found, varied, "error"), transient=False)
        rows.append([varied, verify.Latex(setting), verify.Interval(*fit.interval, fit.slope), *powers])
    typeset = [[maths(str(varied)), *others] for varied, *others in rows]
    columns = ["against", "setting", "measured", *FORMS.values()]
    caption = (
        "Mean error with its 95% band, and the slopes of the sharp (dashed) and printed (dotted) bounds."
    )
    return verify.Findings(
        _summary(pd.DataFrame(rows, columns=columns)),
        [verify.Claim(bounds.get(name), about, _judged(name, runs)) for name in FORMS],
        [control],
        [verify.Figure("rates", caption, partial(_draw, measurements), (8.0, 3.8))],
        [verify.Table("slopes", columns, typeset, "Slopes of the $L^p$ error, with 95% intervals.")],
    )


def _draw(measurements: verify.Measurements, canvas: Figure) -> None:
    axes = dict(zip(LABELS, canvas.subplots(1, 3), strict=True))
    for varied, setting, rows, powers in _series(measurements):
        sizes, errors = verify.by_seed(rows, varied, "error")
        colour = plots.band(axes[varied], sizes, errors, setting).get_color()
        for power, style in zip(powers, (":", "--"), strict=True):
            line = errors.mean(axis=0)[0] * (sizes / sizes[0]) ** power
            axes[varied].plot(sizes, line, style, color=colour, linewidth=1)
    for varied, ax in axes.items():
        plots.loglog(ax, LABELS[varied], "$L^p$ error" if varied == "n" else "")
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25))


STUDY = verify.Study("theorem3", "Theorem 3: deep networks for piecewise-smooth targets", measure, summarise)
