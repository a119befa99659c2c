"""Ji et al., eq. (1): the error grows at most as κ and as H²."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import bounds
import verify
from qdepth.studies._manifold import SEEDS_FOR_VALUES, evaluation, slope_of
from verify import plots
from verify.study import Measurements

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ERRORS = {"q_error": "Q-error", "value_error": "value error"}
POWERS = {"kappa": 1, "H": 2}

MARGIN = 0.5
"""The largest density ratio grows as κ² here, so a power of κ below 1.5 tells the two apart."""


def measure(run: verify.Run) -> Measurements:
    sweep = partial(run.sweep, evaluation, d=1, D=24, device=run.device)
    return {
        "kappa": sweep(
            seeds=run.pick(6, 40, 100), K=run.pick(1024, 2048), H=2, rare=[0.8, 0.2, 0.05, 0.0125]
        ),
        "H": sweep(
            seeds=run.pick(6, 20, 60), K=run.pick(128, 512), H=run.pick([1, 2, 4, 8], [1, 2, 4, 8, 16])
        ),
    }


def _draw(measured: Measurements, figure: Figure) -> None:
    for ax, x, symbol in zip(figure.subplots(1, 2), POWERS, (r"\kappa", "H"), strict=True):
        for column, label in ERRORS.items():
            sizes, errors = verify.by_seed(measured[x], x, column)
            plots.band(ax, sizes, errors, label)
        power = f"^{POWERS[x]}" * (POWERS[x] > 1)
        ax.plot(
            sizes,
            errors[:, 0].mean() * (sizes / sizes[0]) ** POWERS[x],
            "--",
            color="0.3",
            linewidth=1,
            label=f"${symbol}{power}$",
        )
        plots.loglog(ax, f"${symbol}$", "error")


def summarise(measured: Measurements) -> verify.Findings:
    # Seeds draw different rewards, but κ depends on the policies alone.
    fits = {
        (x, column): verify.fit_rate(*verify.by_seed(measured[x], x, column), transient=False)
        for x in POWERS
        for column in ERRORS
    }
    judged = [
        key
        for key in fits
        if key != ("kappa", "value_error") or measured["kappa"].seed.nunique() >= SEEDS_FOR_VALUES
    ]
    symbols = {"kappa": "κ", "H": "H"}
    claims = [
        verify.Claim(
            bounds.get("fqe"),
            f"{ERRORS[column]} against {symbols[x]}",
            fits[x, column].verdict(POWERS[x], MARGIN),
        )
        for x, column in judged
    ]
    shifts = measured["kappa"].groupby("kappa")[["density_ratio", *ERRORS]].mean().reset_index()
    return verify.Findings(
        "The logs take the target policy's favourite action ever more rarely, which raises $\\kappa$ from "
        f"{shifts.kappa.min():.2f} to {shifts.kappa.max():.1f} and the largest density ratio from "
        f"{shifts.density_ratio.min():.1f} to {shifts.density_ratio.max():.0f}. The value error grows as "
        f"$\\kappa^{{{fits['kappa', 'value_error'].slope:.2f}}}$, where the bound allows $\\kappa$. Against the "
        f"horizon it grows as $H^{{{fits['H', 'value_error'].slope:.2f}}}$, where the bound allows $H^2$ by adding the "
        "steps' errors as if all had one sign and the size of the whole return.",
        claims,
        [verify.Control("the Q-error does not grow with κ", fits["kappa", "q_error"].verdict(0))],
        [
            verify.Figure(
                "fqe_shift",
                "Errors against the shift and the horizon, at $d = 1$.",
                partial(_draw, measured),
                (5.5, 2.8),
            )
        ],
        [
            verify.Table(
                "fqe_shift_slopes",
                ["against", "power in the bound", *(f"{label} slope" for label in ERRORS.values())],
                [
                    [symbols[x], power, *(slope_of(fits[x, column]) for column in ERRORS)]
                    for x, power in POWERS.items()
                ],
                "Slopes with 95% intervals.",
            ),
            verify.Table.from_frame(
                "fqe_shift_errors",
                shifts.rename(columns={"kappa": "κ", "density_ratio": "largest density ratio", **ERRORS}),
                "Mean errors. Both measures of shift are means over the steps.",
            ),
        ],
    )


STUDY = verify.Study("fqe_shift", "Fitted Q-evaluation on a manifold: κ and H", measure, summarise)
