"""Ji et al., eq. (1): the errors against the sample size K, at several dimensions and smoothnesses."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import bounds
import verify
from qdepth.studies._diverged import reporting_divergence
from qdepth.studies._wording import in_slopes
from qdepth.studies.ji2022._hard_cases import AMBIENT, oscillating
from qdepth.studies.ji2022._judging import judge_rate, power_of, slope, without_logarithms
from qdepth.studies.ji2022._manifold import ALPHA, NETWORK, NETWORK_KIND, evaluation
from verify import plots
from verify.running.study import Measurements

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SMOOTH = 2.0
ERRORS = ("q_error", "value_error")
LEARNERS = {"MLP": NETWORK, "CNN": "the theorem's convolutional network, trained, at an eighth of its size"}
PROBLEM = ["reward", "d", "alpha"]
"""The columns that tell one problem from another. Each has a constant of its own."""


def measure(run: verify.Run) -> Measurements:
    import pandas as pd

    seeds = run.pick(6, 12, 40)
    sizes = run.pick([64, 256, 1024, 4096], [64, 256, 1024, 4096, 16384], [256, 1024, 4096, 16384, 65536])
    sweep = partial(run.sweep, evaluation, seeds=seeds, K=sizes, D=AMBIENT, H=2, device=run.device)

    series = partial(sweep, model="MLP", field="random", d=1, alpha=ALPHA)
    fixed = [series(d=run.pick([1, 2], [1, 2, 3, 4])), series(alpha=SMOOTH), series(model="blind")]
    if run.scale != "quick":
        fixed.append(series(field="additive", d=2))
        # The theorem's own class deepens with K and D, so it is affordable only where both are small.
        fixed.append(series(model="CNN", K=[32, 128, 512, 2048], D=4))
    hard = partial(run.sweep, oscillating, seeds=seeds, K=[256, 1024, 4096, 16384], device=run.device)
    return {
        "fixed": pd.concat(fixed, ignore_index=True),
        "oscillating": pd.concat([hard(d=1, alpha=ALPHA), hard(d=4, alpha=1.0)], ignore_index=True),
    }


def _series(runs: pd.DataFrame) -> Iterator[tuple[str, float, pd.DataFrame]]:
    """Each dimension and smoothness: in words, with the bound's power of K, and with its runs."""
    for (d, alpha), rows in runs.groupby(["d", "alpha"], sort=False):
        yield rf"$d = {d}$, $\alpha = {alpha:g}$", power_of("K", d=d, alpha=alpha), rows


def _draw(runs: pd.DataFrame, y: str, label: str, blind: pd.DataFrame | None, figure: Figure) -> None:
    ax = figure.subplots()
    for name, power, rows in _series(runs):
        sizes, errors = verify.by_seed(rows, "K", y)
        line = plots.band(ax, sizes, errors, name)
        plots.slope(ax, sizes, errors, power, label="", color=line.get_color())
    if blind is not None:
        plots.band(ax, *verify.by_seed(blind, "K", y), "ignoring the state", color="0.5")
    plots.loglog(ax, "samples a step, $K$", label)


def _table(runs: pd.DataFrame) -> verify.Table:
    rows = [
        [
            model,
            reward,
            verify.Latex(name),
            power,
            *(slope(found, "K", y) if found[y].notna().all() else None for y in ERRORS),
        ]
        for (model, reward), kind in runs.groupby(["model", "reward"], sort=False)
        for name, power, found in _series(kind)
    ]
    columns = ["network", "reward", "setting", "predicted", "Q-function's error", "value's error"]
    return verify.Table("fqe_slopes", columns, rows, "Slopes against $K$, with 95% intervals.")


def _summary(random: pd.DataFrame, hard: pd.DataFrame) -> str:
    def slopes(runs: pd.DataFrame, y: str) -> str:
        return "; ".join(
            f"{slope(rows, 'K', y).centre:.2f} at {name}, where the bound has {power:.2f}"
            for name, power, rows in _series(runs)
        )

    return (
        rf"The states lie on a torus of dimension $d$ inside $\mathbb{{R}}^{{{AMBIENT}}}$, and the rewards "
        rf"have smoothness $\alpha$. The learner is {NETWORK}. Slopes against the sample size $K$ must hold "
        "without the bound's logarithm, which at these sizes would excuse a learner that learns nothing.\n\n"
        "On random rewards we judge the root mean square error of the Q-function, which bounds the error "
        f"of the value. Its slope is {slopes(random, 'q_error')}. The value's own error can fall faster "
        "there, since errors of either sign cancel.\n\n"
        "They do not cancel where the reward and the policy oscillate together, faster as $K$ grows. There "
        f"the slope of the value's error is {slopes(hard, 'value_error')}. That is the rate at which the "
        "wave shrinks, and so that of any learner that misses it. It shows that the power cannot be improved "
        "for this network, and is no lower bound for others."
    )


def summarise(measured: Measurements) -> verify.Findings:
    import pandas as pd

    statement = bounds.get("fqe")
    fixed = measured["fixed"].rename(columns={"field": "reward"})
    trained, blind = fixed[fixed.model != "blind"], fixed[fixed.model == "blind"]
    random = trained[(trained.model == "MLP") & (trained.reward == "random")]
    hard = measured["oscillating"].rename(columns={"value": "value_error"})
    # The policy's chances are (1 ± cos) / 2 and the logs' are 1 / 2, so κ² is the mean of 1 + cos².
    hard = hard.assign(model="MLP", reward="oscillating", H=1, kappa=1.5**0.5)

    verdicts = {
        f"The Q-function's error has the rate in $K$, for {LEARNERS[str(model)]}": judge_rate(
            runs, "q_error", PROBLEM
        )
        for model, runs in trained.groupby("model", sort=False)
    }
    about = f"The value's error has the rate in $K$, on problems built to be hard, for {NETWORK}"
    verdicts[about] = judge_rate(hard, "value_error", PROBLEM)

    judge = partial(verify.judge, by=PROBLEM, transient=False)
    false_claims = {
        "A learner that ignores the state has the bound's power of $K$": judge(
            without_logarithms(statement), blind, "q_error"
        ),
        r"On the hard problems the value's error falls as $1/\sqrt{K}$": judge(
            "C / sqrt(K)", hard, "value_error"
        ),
    }
    return verify.Findings(
        _summary(random, hard),
        [
            verify.Claim(statement, about, verdict, learner=NETWORK_KIND)
            for about, verdict in verdicts.items()
        ],
        [verify.Control(about, in_slopes(found, "error")) for about, found in false_claims.items()],
        [
            verify.Figure(
                "fqe_q_error",
                "The Q-function's error on random rewards. Dashes have the bound's power of $K$.",
                partial(_draw, random, "q_error", "error of the Q-function", blind),
            ),
            verify.Figure(
                "fqe_value_error",
                "The value's error on the problems built to be hard. Dashes have the bound's power of $K$.",
                partial(_draw, hard, "value_error", "error of the estimated value", None),
            ),
        ],
        [_table(pd.concat([trained, hard]))],
    )


STUDY = reporting_divergence(
    verify.Study(
        "fqe_rate", "Fitted Q-evaluation on a manifold: the rate in the sample size", measure, summarise
    ),
    "fqe",
)
