"""Ji et al.: the error depends on the manifold's dimension d, and hardly on the ambient dimension D."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import bounds
import verify
from qdepth.studies._diverged import reporting_divergence
from qdepth.studies._wording import maths
from qdepth.studies.ji2022._manifold import NETWORK, evaluation
from verify import plots
from verify.judging.levels.level import mean_at_most
from verify.running.study import Measurements

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALIKE = 1.25
"""Two errors count as the same if the second is at most this many times the first."""


def measure(run: verify.Run) -> Measurements:
    samples = run.pick(512, 2048, 8192)
    sweep = partial(run.sweep, evaluation, K=samples, H=2, device=run.device)
    ambient = sweep(seeds=run.pick(6, 8, 30), d=run.pick([1], [1, 2]), D=run.pick([4, 1000], [4, 100, 1000]))
    return {
        "ambient": ambient,
        "intrinsic": sweep(seeds=run.pick(5, 8, 30), d=run.pick([1, 4], [1, 2, 3, 4, 8]), D=100),
    }


def _remark() -> bounds.Bound:
    """What is judged here. Bound (1) lets its constant depend on D, so it predicts nothing of D."""
    return replace(
        bounds.parse(str(ALIKE), name="fqe_ambient"),
        title="The error depends mostly on the manifold's dimension",
        quantity="error at a large ambient dimension D, over that at D = 4",
        source="Ji et al., slides, remark on the main theorem",
        paper=bounds.get("fqe").paper,
        cited_as="remark on the dimension",
        note="The slides give no number, so the factor is ours.",
        empirical=True,
    )


def _draw(measured: Measurements, figure: Figure) -> None:
    left, right = figure.subplots(1, 2, sharey=True)
    for d, rows in measured["ambient"].groupby("d"):
        plots.band(left, *verify.by_seed(rows, "D", "q_error"), f"d = {d}")
    sizes, errors = verify.by_seed(measured["intrinsic"], "d", "q_error")
    plots.band(right, sizes, errors, "D = 100", color="0.3")
    left.set(
        xscale="log",
        xlabel="ambient dimension $D$",
        ylabel="error of the Q-function",
        ylim=(0, 1.2 * errors.max()),
    )
    right.set(xlabel="intrinsic dimension $d$", xticks=sizes)
    left.legend()
    right.legend()


def summarise(measured: Measurements) -> verify.Findings:
    import pandas as pd

    remark = _remark()
    by_ambient = {d: verify.by_seed(rows, "D", "q_error")[1] for d, rows in measured["ambient"].groupby("d")}
    ratios = {d: errors[:, 1:] / errors[:, :1] for d, errors in by_ambient.items()}
    changes = [f"{ratio[:, -1].mean():.2f} at $d = {d}$" for d, ratio in ratios.items()]
    dimensions, errors = verify.by_seed(measured["intrinsic"], "d", "q_error")
    growth, most = errors[:, -1] / errors[:, 0], int(dimensions[-1])
    about = f"The Q-function's error hardly grows from 4 to 1,000 coordinates, for {NETWORK}"
    false_claim = f"Raising the manifold's own dimension from 1 to {most} costs as little"
    means = pd.concat([measured["ambient"], measured["intrinsic"]]).groupby(["d", "D"]).q_error.mean()
    headers = {symbol: maths(symbol) for symbol in "dD"}
    return verify.Findings(
        f"The states lie on a torus of dimension $d$ inside $\\mathbb{{R}}^D$, and the learner is {NETWORK}. "
        f"With $K = {measured['ambient'].K.iloc[0]}$ samples a step, raising $D$ from 4 to 1,000 multiplies "
        f"the Q-function's error by {' and '.join(changes)}. Raising $d$ from 1 to {most} at $D = 100$ "
        f"multiplies it by {growth.mean():.2f}. Rewards have the same size and smoothness throughout.\n\n"
        "The theorem lets its constant depend on $D$, so this tests the authors' remark and not the bound. "
        f"We count a factor of up to {ALIKE} as no change. The torus "
        "spans at most $6d$ directions of $\\mathbb{R}^D$, which the network is not told.",
        [verify.Claim(remark, about, mean_at_most(np.hstack(list(ratios.values())), remark.evaluate()))],
        [verify.Control(false_claim, mean_at_most(growth, remark.evaluate()))],
        [
            verify.Figure(
                "fqe_dimension",
                "The Q-function's error against the two dimensions.",
                partial(_draw, measured),
                (5.5, 2.8),
            )
        ],
        [
            verify.Table.from_frame(
                "fqe_dimension",
                means.rename("error").reset_index().rename(columns=headers),
                "The Q-function's mean error.",
            )
        ],
    )


STUDY = reporting_divergence(
    verify.Study(
        "fqe_dimension",
        "Fitted Q-evaluation on a manifold: its dimension against the ambient one",
        measure,
        summarise,
    ),
    "fqe",
)
