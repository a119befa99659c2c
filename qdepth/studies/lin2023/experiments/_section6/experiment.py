"""A figure of section 6 as a study: the arms that it needs, its panels and its claims."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import verify
from qdepth.data.tables import column, fold, numeric_column, read_table, where
from qdepth.studies.lin2023.experiments._section6 import comparisons, tables, training
from qdepth.studies.lin2023.experiments._section6.arms import RECOMMENDER, Arm
from qdepth.studies.lin2023.experiments._section6.comparisons import TOO_SHORT, Comparison
from qdepth.studies.lin2023.experiments._section6.panels import Curves, Segments
from qdepth.studies.lin2023.experiments._section6.protocol import SEEDS
from qdepth.studies.lin2023.experiments._section6.results import Results
from verify.reporting.overview import IMMATERIAL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = {
    "pilots": ("arm", "rate", "validation"),
    "runs": ("arm", "seed", "scale", "rate", "updates", "parameters"),
    "curves": ("arm", "seed", "transitions", "validation", "test"),
}


@dataclass(frozen=True)
class Experiment:
    """Calling it measures. `more` are arms that only its tables show, with the pilots."""

    name: str
    title: str
    caption: str
    panels: Sequence[Curves | Segments]
    claims: Sequence[Comparison]
    more: Sequence[Arm] = ()

    @property
    def arms(self) -> list[Arm]:
        """Every arm that it needs, once."""
        parts: list[Curves | Segments | Comparison] = [*self.panels, *self.claims]
        return list(dict.fromkeys([*self.more, *(arm for part in parts for arm in part.arms)]))

    def study(self) -> verify.Study:
        return verify.Study(self.name, self.title, self, self.summarise, long=True)

    def __call__(self, run: verify.Run) -> dict[str, pd.DataFrame]:
        return training.measure(self.arms, run)

    def read(self, folder: Path) -> dict[str, pd.DataFrame]:
        """The measurements that a report's data folder holds for it, or for the study of all its kind."""
        whole = "recommender" if self.arms[0].problem == RECOMMENDER else "beer"
        stem = next((s for s in (self.name, whole) if (folder / f"{s}-curves.csv").exists()), None)
        if stem is None:
            raise ValueError(
                f"{folder} holds neither {self.name}-curves.csv nor {whole}-curves.csv. Name the data "
                "folder of a report, or docs/gallery."
            )
        baselines = tables.baselines(self.arms[0])
        return {
            name: _saved(folder / f"{stem}-{name}.csv", columns + baselines * (name == "runs"))
            for name, columns in COLUMNS.items()
        }

    def summarise(self, measured: verify.Measurements) -> verify.Findings:
        results = Results(measured)
        quick, runs = results.scale == "quick", len(self.arms) * results.seeds
        lost = sum(int(results.diverged(arm).sum()) for arm in self.arms)
        summary = (
            f"{runs} runs at {results.scale} scale; {lost} diverged. Pilots on other seeds chose each "
            "step size by one rule. Checkpoints and segments are chosen on validation games, and every "
            "number is from test games. A verdict says on which side of the claim its 95% interval lies; "
            "where there is no effect, up to one in twenty will still hold or be violated. An interval "
            f"within {comparisons.SCORE_MARGIN - 1:.0%} in cost or watch time, or "
            f"{comparisons.SAMPLES_MARGIN - 1:.0%} in samples, shows {IMMATERIAL}, which "
            "neither confirms nor refutes that one side is better."
        )
        caption = (
            f"{self.caption} Geometric means of {results.seeds} seeds and 95% bands, {results.scale} scale."
        )
        size = (5.0, 3.3) if len(self.panels) == 1 else (7.0, 3.0 if len(self.panels) < 4 else 5.2)
        return verify.Findings(
            f"{TOO_SHORT} " * quick + summary,
            [comparison.claim(results) for comparison in self.claims],
            [] if quick else [comparisons.control(self.claims[0].arms[0], results)],
            [verify.Figure(self.name, caption + f" {TOO_SHORT}" * quick, partial(self._draw, results), size)],
            [
                comparisons.table(self.claims, results),
                tables.levels(self.arms, results),
                *([tables.pilots(self.arms, results)] if self.more else []),
            ],
        )

    def _draw(self, results: Results, figure: Figure) -> None:
        rows = 1 if len(self.panels) < 4 else 2
        axes = figure.subplots(rows, len(self.panels) // rows, squeeze=False)
        for ax, panel in zip(axes.flat, self.panels, strict=True):
            panel.draw(ax, results)
        if len({panel.arms[0].problem for panel in self.panels}) == 1:
            limits = [limit for ax in axes.flat for limit in ax.get_ylim()]
            for ax in axes.flat:
                ax.set_ylim(min(limits), max(limits))
        for ax in axes[:, 1:].flat:
            ax.set_ylabel("")
        legends = {tuple(ax.get_legend_handles_labels()[1]) for ax in axes.flat}
        if len(legends) == 1:
            handles, labels = axes[0, 0].get_legend_handles_labels()
            figure.legend(
                handles,
                labels,
                loc="outside lower center",
                ncols=5 if axes.size > 1 else 3 if len(labels) != 4 else 2,
            )
        else:
            for ax in axes.flat:
                ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.24), ncols=3 if rows > 1 else 2)
        if results.scale == "quick":
            figure.suptitle(TOO_SHORT, color="#D55E00", fontsize=9)


def _saved(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    """Those columns of a saved table. Only scores may be empty, where a seed diverged."""
    table = read_table(path)
    frame = pd.DataFrame(index=table.index)
    for name in columns:
        if name in ("arm", "scale"):
            frame[name] = column(table, name).map(fold)
        else:
            frame[name] = numeric_column(table, name, missing=name in ("validation", "test"))
    if "scale" in frame and (odd := ~frame["scale"].isin(SEEDS)).any():
        raise ValueError(f"{where(table, odd.argmax(), 'scale')}: a scale is one of {', '.join(SEEDS)}.")
    if "test" in frame and (odd := frame["test"].isna() != frame["validation"].isna()).any():
        raise ValueError(f"{where(table, odd.argmax(), 'test')}: a row has both scores or neither.")
    return frame
