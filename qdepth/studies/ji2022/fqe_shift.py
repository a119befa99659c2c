"""Ji et al., eq. (1): the error against the mismatch κ and the horizon H, on a problem that attains both."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import bounds
import verify
from qdepth.studies._diverged import reporting_divergence
from qdepth.studies._wording import in_slopes
from qdepth.studies.ji2022._hard_cases import on_the_ledge
from qdepth.studies.ji2022._judging import power_of, slope
from qdepth.studies.ji2022._manifold import ALPHA, NETWORK, NETWORK_KIND, evaluation
from verify import plots
from verify.running.study import Measurements

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

WORDS = {"kappa": r"the mismatch $\kappa$", "H": "the horizon $H$"}
LABELS = {"kappa": r"mismatch $\kappa$", "H": "horizon $H$"}
TOO_GOOD = {
    "kappa": ("C sqrt(kappa)", r"The error grows only as the square root of the mismatch $\kappa$"),
    "H": (
        "C H^(3/2)",
        "The error grows only as $H^{1.5}$, as if the steps erred independently",
    ),
}

ONE_CONSTANT = (
    "The test in $H$ keeps $C$ fixed while the Besov norm grows with $H$. So it measures the whole growth "
    "in $H$, and cannot say how much of that belongs in $C$."
)

MARGIN = 0.25
"""The rival powers are half a unit apart, so `holds` must rule out a power that is higher by half of that."""


def measure(run: verify.Run) -> Measurements:
    # Left to itself the network trains four times as long as this cap, and misses the wave all the same.
    training = {"most_updates": run.pick(64, 8192), "device": run.device}
    ledge = partial(run.sweep, on_the_ledge, seeds=run.pick(8, 12, 60), K=run.pick(4096, 16384), **training)
    measured = {
        "ledge_kappa": ledge(H=1, arcs=[1, 4, 16, 64]),
        "ledge_H": ledge(H=run.pick([1, 2, 4, 8], [1, 2, 4, 8, 16]), arcs=1),
    }
    if run.scale == "quick":
        return measured
    # On the torus a value error is one noisy number a run, so its slope takes many seeds.
    torus = partial(run.sweep, evaluation, d=1, D=24, device=run.device)
    many = run.scale == "paper"
    return measured | {
        "kappa": torus(seeds=100 if many else 40, K=2048, H=2, rare=[0.8, 0.2, 0.05, 0.0125]),
        "H": torus(seeds=60 if many else 20, K=512, H=[1, 2, 4, 8, 16]),
    }


def _judged(statement: bounds.Bound, runs: pd.DataFrame, symbol: str) -> verify.Verdict:
    runs = runs.assign(d=1, alpha=ALPHA)
    check = verify.judge(statement, runs, "value_error", along=symbol, margin=MARGIN, transient=False)
    return in_slopes(check, "error")


def _problems(measured: Measurements, symbol: str) -> dict[str, pd.DataFrame]:
    names = {"ledge": f"ledge_{symbol}", "torus": symbol}
    return {problem: measured[name] for problem, name in names.items() if name in measured}


def _draw(measured: Measurements, figure: Figure) -> None:
    for ax, symbol in zip(figure.subplots(1, 2), WORDS, strict=True):
        for problem, runs in _problems(measured, symbol).items():
            plots.band(ax, *verify.by_seed(runs, symbol, "value_error"), problem)
        plots.slope(ax, *verify.by_seed(measured[f"ledge_{symbol}"], symbol, "value_error"), power_of(symbol))
        plots.loglog(ax, LABELS[symbol], "error of the estimated value")


def _summary(measured: Measurements) -> str:
    def growth(problem: str) -> str:
        kappa, horizon = (slope(_problems(measured, x)[problem], x, "value_error").centre for x in WORDS)
        return rf"$\kappa^{{{kappa:.2f}}}$ and $H^{{{horizon:.2f}}}$"

    summary = (
        f"The error of the estimated value grows as {growth('ledge')} on a problem built to be hard. The "
        f"bound's powers are {power_of('kappa'):g} and {power_of('H'):g}. The learner is {NETWORK}.\n\n"
        "A walker on a ledge earns 1 a step until it falls. Which action is safe changes from place to "
        "place, too fast for the network to follow, and the policy to be evaluated follows it. So the fit "
        "overrates the risk at every step, and each such error costs all the steps that are left. To raise "
        r"the mismatch $\kappa$, the policy keeps to an ever shorter part of what the logs cover."
    )
    if "H" in measured:
        summary += (
            f"\n\nOn the torus, an ordinary problem, the error grows as {growth('torus')}. There the logs "
            "take the policy's favourite action ever more rarely, and the steps' errors have either sign."
        )
    return summary


def summarise(measured: Measurements) -> verify.Findings:
    statement = bounds.get("fqe")
    claims, controls, rows = [], [], []
    for symbol, (formula, false_claim) in TOO_GOOD.items():
        runs = measured[f"ledge_{symbol}"]
        about = f"The value's error has the power of {WORDS[symbol]}, on a hard problem, for {NETWORK}"
        verdict, proviso = _judged(statement, runs, symbol), ONE_CONSTANT if symbol == "H" else ""
        claims.append(verify.Claim(statement, about, verdict, learner=NETWORK_KIND, proviso=proviso))
        controls.append(verify.Control(false_claim, _judged(bounds.parse(formula), runs, symbol)))
        rows += [
            [verify.Latex(WORDS[symbol]), problem, power_of(symbol), slope(found, symbol, "value_error")]
            for problem, found in _problems(measured, symbol).items()
        ]
    caption = "The error of the estimated value against the mismatch and the horizon, with 95% bands."
    columns = ["against", "problem", "power in the bound", "measured slope"]
    return verify.Findings(
        _summary(measured),
        claims,
        controls,
        [verify.Figure("fqe_shift", caption, partial(_draw, measured), (5.5, 2.8))],
        [verify.Table("fqe_shift_slopes", columns, rows, "Slopes of the value's error, with 95% intervals.")],
    )


STUDY = reporting_divergence(
    verify.Study("fqe_shift", "Fitted Q-evaluation: the mismatch and the horizon", measure, summarise),
    "fqe",
)
