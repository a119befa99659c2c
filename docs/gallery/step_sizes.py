"""Train three of the gallery's agents at another step size, and print the ratios that it quotes."""

from pathlib import Path

import pandas as pd

import verify
from qdepth import studies
from qdepth.studies.lin2023.experiments._section6 import protocol, training
from qdepth.studies.lin2023.experiments._section6.arms import BY_NAME
from qdepth.studies.lin2023.experiments._section6.results import Results, geometric_mean

FOLDER = Path(__file__).parent
# The agent trained again, its rate, and the figure or study whose claims about it are measured anew.
CHECKS = [
    ("recommender/expected/8", 0.001, "figure15"),
    ("basic/shaped/1/once", 0.001, "figure13"),
    ("recommender/expected/3/wide", 0.03, "recommender"),
]


def again(check: tuple[str, float, str]) -> list[dict[str, object]]:
    name, rate, study = check
    arm, experiment = BY_NAME[name], studies.get(study).measure
    seeds, measured = protocol.seeds_of(arm, verify.Run("standard"))[1], experiment.read(FOLDER)
    fresh = pd.DataFrame(training.final((name, rate), "standard", seeds, "cpu", None)).assign(arm=name)
    results = Results(measured | {"curves": pd.concat([measured["curves"].query("arm != @name"), fresh])})
    claims = [claim for claim in experiment.claims if arm in claim.arms]
    return [{"ratio": claim.about, **vars(geometric_mean(claim.ratios(results)))} for claim in claims]


if __name__ == "__main__":
    print(verify.Table.from_frame("rates", verify.sweep(again, check=CHECKS, jobs=-1)).markdown())
