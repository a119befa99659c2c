"""How often `fit_rate` is right, on synthetic errors whose exponent is known."""

import numpy as np

import verify

SIZES = 2.0 ** np.arange(7, 15)
EXPONENT, SLOWER_BY, SEEDS, NOISE = -1 / 3, 0.1, 10, 0.15

TRANSIENTS = {
    "none": 1.0,
    "1 + 30/m": 1 + 30 / SIZES,
    "1 − 30/m": 1 - 30 / SIZES,
    "1 + 3/√m": 1 + 3 / np.sqrt(SIZES),
    "1 − 3/√m": 1 - 3 / np.sqrt(SIZES),
    "m/(m + 500)": SIZES / (SIZES + 500),
}
_LAGS = np.abs(np.subtract.outer(np.arange(len(SIZES)), np.arange(len(SIZES))))
# Means over nested samples of sizes m and 2m correlate at 1/sqrt(2).
CORRELATIONS = {
    "independent": 0.0**_LAGS,
    "nested samples": np.sqrt(0.5) ** _LAGS,
    "shared, 0.8": 0.8 ** (_LAGS > 0),
}


def trial(transient: str, noise: str, log_power: int, repeats: int, seed: int) -> dict[str, float]:
    """The shares of repeats in which the interval and the verdicts come out each way."""
    rng = np.random.default_rng(
        [seed, log_power, list(TRANSIENTS).index(transient), list(CORRELATIONS).index(noise)]
    )
    truth = SIZES**EXPONENT * np.log(SIZES) ** log_power * TRANSIENTS[transient]
    scatter = rng.multivariate_normal(0 * SIZES, CORRELATIONS[noise], (repeats, SEEDS), method="cholesky")
    fits = [verify.fit_rate(SIZES, truth * np.exp(NOISE * draw), log_power) for draw in scatter]
    return {
        "covered": float(np.mean([fit.interval[0] <= EXPONENT <= fit.interval[1] for fit in fits])),
        "accused": float(np.mean([fit.verdict(EXPONENT) == "violated" for fit in fits])),
        "confirmed": float(np.mean([fit.verdict(EXPONENT) == "holds" for fit in fits])),
        "caught": float(np.mean([fit.verdict(EXPONENT - SLOWER_BY) == "violated" for fit in fits])),
    }


def measure(run: verify.Run) -> verify.Measurements:
    settings = {"transient": list(TRANSIENTS), "noise": list(CORRELATIONS), "log_power": [0, 1]}
    return {"shares": run.sweep(trial, seeds=1, repeats=run.pick(300, 2000), **settings)}


def summarise(measurements: verify.Measurements) -> verify.Findings:
    shares = measurements["shares"]
    outcomes = {
        "covered": "interval covers",
        "accused": "true rate violated",
        "confirmed": "true rate holds",
        "caught": "slower by 0.1 caught",
    }
    percent = 100 * shares.groupby(["transient", "noise"], sort=False)[list(outcomes)].mean()
    caption = f"Per cent of {2 * shares['repeats'][0]:,} repeats, half of them with a factor $\\log m$."
    return verify.Findings(
        f"Errors are $m^{{-1/3}}$ times a transient and log-normal noise of {NOISE}, at {len(SIZES)} sizes "
        f"from {SIZES[0]:.0f} to {SIZES[-1]:.0f} with {SEEDS} seeds. The fit allows for a transient of "
        "order $1/m$. The rows in $1/\\sqrt{m}$ show what a slower one does to it, and the last rows "
        "show a slower phase that lasts for the first sizes.",
        tables=[verify.Table.from_frame("shares", percent.round(1).rename(columns=outcomes), caption)],
    )


STUDY = verify.Study("rate_calibration", "How often the rate fit is right", measure, summarise, long=True)
