"""A new bound, from its formula to a paper's table and figure.

The claim: a histogram with k cells, fitted to n noisy values of a Hölder function, has the mean
squared error below. `python theorist.py` writes paper.tex and what it includes.
`qdepth verify default theorist.py` adds the same claim to the usual report.
"""

from pathlib import Path

import numpy as np

import bounds
import qdepth
import verify

BOUND = bounds.parse(r"L^2 k^{-2\alpha} + \frac{\sigma^2 k}{n}", name="histogram")
BEST = BOUND.balance("k")
SETTING = {"L": 1, "alpha": 1, "sigma": 0.1}
SIZES = [2**power for power in range(8, 16)]

PAPER = r"""\documentclass{article}
\usepackage{amsmath,booktabs,graphicx}
\begin{document}
The mean squared error is at most $%s$. With
\[ k \asymp %s \quad\text{it is of order}\quad %s. \]
\begin{table}[h] \input{rates} \caption{Predicted and measured rates.} \end{table}
\begin{figure}[h] \centering \includegraphics{rate} \caption{The error of the histogram.} \end{figure}
\end{document}
"""


def trial(n, seed):
    """The error on f(x) = x with the best number of cells, and with too few."""
    x = (np.arange(n) + 0.5) / n
    y = x + np.random.default_rng(seed).normal(0, SETTING["sigma"], n)

    def error(k):
        cell = (x * k).astype(int)
        return np.mean(((np.bincount(cell, y) / np.bincount(cell))[cell] - x) ** 2)

    return {"error": error(round(BEST.minimiser.evaluate(n=n, **SETTING))), "coarse": error(8)}


def check(runs, column):
    sizes, errors = verify.by_seed(runs, "n", column)
    return verify.RateCheck.against(BEST.rate.subs(**SETTING), sizes, errors, size="n", y_label="MSE")


def summarise(measured):
    balanced, coarse = check(measured["runs"], "error"), check(measured["runs"], "coarse")
    return verify.Findings(
        f"With balanced cells the error fell as $n^{{{balanced.fit.slope:.2f}}}$.",
        claims=[verify.Claim(BEST.rate, "error against n", balanced.verdict)],
        controls=[verify.Control("eight cells at every size", coarse.verdict)],
        figures=[balanced.figure()],
    )


STUDY = verify.Study(
    "histogram", "Histogram regression", lambda run: {"runs": run.sweep(trial, n=SIZES, seeds=10)}, summarise
)

if __name__ == "__main__":
    print("Rate:", BEST.rate)
    print("Samples for an error of 0.001:", BEST.attained.samples("n", epsilon=0.001, **SETTING))

    verify.sweep(trial, n=SIZES, seeds=10, jobs=1, csv="runs.csv")  # Or bring a file of your own.
    measured = check(qdepth.read_table("runs.csv"), "error")
    print(measured)
    measured.save("rate.pdf")

    entry = verify.RateEntry(
        BOUND,
        balance="k",
        measured=lambda point: (measured.sizes, measured.errors) if point["alpha"] == 1 else None,
    )
    table = verify.rate_table(
        [entry],
        size="n",
        values=SETTING,
        grid={"alpha": [0.5, 1]},
        epsilon=0.001,
        columns=["rate", "samples", "measured", "verdict"],
    )
    table.save("rates.tex")
    Path("paper.tex").write_text(PAPER % (BOUND.latex(), BEST.choice.latex(), BEST.rate.latex()))
    print(table)
