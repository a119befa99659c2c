"""Figures 6 to 18: what is read off the curves, how it is judged, and the published gallery."""

import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import verify
from qdepth import studies
from qdepth.studies.lin2023.experiments._section6 import comparisons, protocol, timing, training
from qdepth.studies.lin2023.experiments._section6.arms import BY_NAME, RECOMMENDER, Arm, arms
from qdepth.studies.lin2023.experiments._section6.results import Results

SHALLOW, DEEP = arms("basic", "shaped", 1, 4)
FIGURES = [f"figure{number}" for number in range(6, 19)]


def measured(curves, scale="standard"):
    """Tables from {arm: (validation, test)}, each of shape (seeds, evaluations). Every baseline scores 10."""
    rows = [
        {"arm": arm.name, "seed": seed, "transitions": 100 * k, "validation": v, "test": t}
        for arm, (validation, test) in curves.items()
        for seed, pair in enumerate(zip(validation, test, strict=True))
        for k, (v, t) in enumerate(zip(*pair, strict=True))
    ]
    fixed = {"scale": scale, "rate": 0.001, "parameters": 1, "base_stock": 10.0, "myopic": 10.0}
    runs = pd.DataFrame(rows)[["arm", "seed"]].drop_duplicates().assign(**fixed)
    return {"curves": pd.DataFrame(rows), "runs": runs, "pilots": pd.DataFrame(columns=["arm"])}


def ending_at(costs):
    curve = [[99, 50, cost] for cost in costs]
    return curve, curve


def test_checkpoints_and_segments_are_chosen_on_validation_and_reported_on_test():
    validation, test = [[90, 11, 40, 14, 13, 30, 95]], [[80, 16, 11, 18, 32, 12, 20]]
    watching = Arm(RECOMMENDER, "expected", 3)
    results = Results(measured({DEEP: (validation, test), watching: (validation, test)}))

    assert results.best(DEEP) == pytest.approx([16])
    assert results.segment(DEEP, 1 / 3) == pytest.approx([24])  # The geometric mean of 18 and 32.
    assert results.late(DEEP) == pytest.approx([np.sqrt(12 * 20)])
    assert results.best(watching) == pytest.approx([20])


def test_learning_takes_three_good_evaluations_on_average_and_is_interpolated():
    # In logarithms, against the level: the means of three are 3, 4/3, 4/3, 1/3, 1 and -1/3.
    curve = [11.5 * np.exp([3, -2, 3, 0, 0, -1])]

    assert Results(measured({DEEP: (curve, curve)})).samples(DEEP) == pytest.approx([475])


def test_an_effect_and_its_interval_are_those_of_a_paired_t_test_on_logarithms():
    deep, shallow = np.array([10.2, 11, 10.6, 12, 10.1]), np.array([11, 11.5, 11.9, 12.4, 11])
    results = Results(measured({DEEP: ending_at(deep), SHALLOW: ending_at(shallow)}))
    claim = comparisons.beats("depth_helps", DEEP, SHALLOW)

    ((_, _, effect, _),) = comparisons.table([claim], results).rows

    wanted = stats.ttest_rel(np.log(deep), np.log(shallow)).confidence_interval()
    assert (effect.low, effect.high) == pytest.approx(np.exp(wanted))
    assert claim.claim(results).verdict == "holds"
    assert replace(claim, limit=0.94).claim(results).verdict == "inconclusive"
    assert comparisons.beats("depth_helps", SHALLOW, DEEP).claim(results).verdict == "violated"


def ratios_between(low, high):
    """Five ratios whose 95% t interval, in logarithms, is [low, high]."""
    spread = np.arange(-2.0, 3)
    spread /= stats.ttest_1samp(spread, 0).confidence_interval().high
    return np.sqrt(low * high) * np.sqrt(high / low) ** spread


@pytest.mark.parametrize(
    ("low", "high", "limit", "finding", "word"),
    [
        (0.953, 1.049, 1, "no material difference", "inconclusive"),
        (0.97, 0.98, 1, "no material difference", "inconclusive"),
        (1.01, 1.03, 1, "no material difference", "inconclusive"),
        (0.951, 1.02, 1, "inconclusive", "inconclusive"),  # The other side may cost 1 / 0.951 = 1.052 times.
        (0.98, 1.051, 1, "inconclusive", "inconclusive"),
        (0.94, 0.99, 1, "holds", "holds"),
        (1.01, 1.06, 1, "violated", "violated"),
        (0.99, 1.02, 1.05, "holds", "holds"),  # Here the claim is that the two are close.
        (0.99, 1.02, 0.8, "violated", "violated"),
    ],
)
def test_an_interval_within_the_margin_shows_no_material_difference(low, high, limit, finding, word):
    tables = measured({DEEP: ending_at(12 * ratios_between(low, high)), SHALLOW: ending_at([12] * 5)})
    claim, results = comparisons.ratio("depth_helps", DEEP, SHALLOW, limit=limit), Results(tables)

    assert (claim.finding(results), claim.verdict(results)) == (finding, word)
    assert claim.verdict(results).reason.startswith("No material difference") == (finding != word)


@pytest.mark.parametrize(
    ("low", "high", "finding"),
    [(0.81, 1.24, "no material difference"), (0.79, 1.1, "inconclusive"), (1.1, 1.26, "violated")],
)
def test_samples_have_a_margin_of_a_quarter(low, high, finding):
    def learning_after(samples):
        # The logarithm falls in a line, so the mean of three meets the level one evaluation after it does.
        curves = [11.5 * np.exp((count - 100 - 100 * np.arange(12)) / 1000) for count in samples]
        return curves, curves

    curves = {DEEP: learning_after(600 * ratios_between(low, high)), SHALLOW: learning_after([600] * 5)}
    claim = comparisons.beats("fewer_samples", DEEP, SHALLOW, "samples")

    assert claim.finding(Results(measured(curves))) == finding
    assert claim.finding(Results(measured(curves, "quick"))) == "inconclusive"


def test_more_watch_time_is_better():
    low, high = arms(RECOMMENDER, "expected", 1, 3)
    results = Results(measured({low: ending_at([150, 160, 155]), high: ending_at([190, 210, 195])}))

    assert comparisons.beats("depth_helps", high, low).claim(results).verdict == "holds"


def test_two_arms_that_never_learn_show_nothing():
    results = Results(measured(dict.fromkeys((DEEP, SHALLOW), ending_at([20, 21, 22]))))

    claim = comparisons.beats("fewer_samples", DEEP, SHALLOW, "samples")

    assert claim.finding(results) == "inconclusive"
    assert "3 and 3 runs never reached" in claim.verdict(results).reason


def test_a_diverged_seed_is_reported_and_left_out_of_every_mean():
    deep = [[99, 11, 12], [99, 11, 13], [99, 1, np.nan]]
    findings = studies.get("figure6").summarise(
        measured({DEEP: (deep, deep), SHALLOW: ending_at([20, 21, 22])})
    )

    assert {(str(c.verdict), c.verdict.reason) for c in findings.claims} == {
        ("inconclusive", "1 of 3 runs diverged.")
    }
    assert {row[-1] for row in findings.tables[0].rows} == {"inconclusive"}
    assert findings.tables[1].rows[1][-4] == pytest.approx(11)
    assert findings.tables[1].rows[1][-1] == 1
    assert b"4 layers (1 diverged)" in findings.figures[0].render(["svg"])["svg"]


def test_a_finding_that_does_not_reproduce_is_a_result_and_no_failure():
    tables = measured({DEEP: ending_at([20, 20.1, 20.2, 20, 20]), SHALLOW: ending_at([11, 11, 11.1, 11, 11])})

    report = verify.run_studies([replace(studies.get("figure6"), measure=lambda run: tables)])

    assert report.claims[0][1].verdict == "violated"
    assert report.failures == []
    assert "3 go against the claim and 1 is undecided" in report.summary()


def test_the_figures_need_only_the_runs_of_their_two_whole_studies():
    whole = {arm for name in ("beer", "recommender") for arm in studies.get(name).measure.arms}

    assert whole == set(BY_NAME.values())
    assert all(set(studies.get(name).measure.arms) < whole for name in FIGURES)


def test_wide_networks_have_the_parameters_of_their_deep_ones():
    assert protocol.parameters_of(DEEP, "standard") == 51 * 64 + 3 * 65 * 64 + 65 * 5
    for wide in (arm for arm in BY_NAME.values() if arm.wide):
        deep = protocol.parameters_of(replace(wide, wide=False), "standard")
        assert protocol.parameters_of(wide, "standard") == pytest.approx(deep, rel=0.003)
        assert len(protocol.settings_of(wide, "standard", 0.001).hidden) == 1


def test_paper_scale_has_the_published_lengths_and_its_time_is_told_first(cli, monkeypatch):
    def stop(*_):
        raise ValueError("Started.")

    monkeypatch.setattr(training, "measure", stop)
    monkeypatch.setattr(timing, "TIMED_UPDATES", 1)
    settings = protocol.settings_of(DEEP, "paper", 0.001)

    told, started = cli("figure", 13, "--scale", "paper", "--jobs", 2).err.splitlines()

    assert settings.updates_by(settings.transitions) == (60_100 - 500) * 101
    assert told.startswith("Training 20 networks") and "hours with --jobs 2" in told
    assert started == "qdepth: Started."


def test_figures_share_their_runs_and_quick_scale_judges_nothing(cli, monkeypatch):
    monkeypatch.setitem(
        protocol.BEER, "quick", {"transitions": 10_100, "warm_up": 9000, "play_per_update": 64}
    )
    trained, train = [], training.agents.train

    def counted(task, settings, seeds, **rest):
        trained.append((len(settings.hidden), settings.rate, seeds))
        return train(task, settings, seeds=seeds, **rest)

    monkeypatch.setattr(training.agents, "train", counted)

    drawn = cli("figure", 6, "--jobs", 1, "--out", "six.svg", "--json")
    verdicts = cli("verify", "figure6", "--jobs", 1, "--json").json["verdicts"]
    redrawn = cli("figure", 6, "--from", "report/data", "--out", "again.svg")

    pilots, finals = trained[:4], trained[4:]
    assert sorted(job[:2] for job in pilots) == [(1, 0.001), (1, 0.003), (4, 0.001), (4, 0.003)]
    assert len(finals) == 2 and not set(pilots[0][2]) & set(finals[0][2])
    scores = pd.read_csv("report/data/figure6-pilots.csv").set_index("rate").groupby("arm")["validation"]
    assert {job[0]: job[1] for job in finals} == {
        BY_NAME[arm].depth: rate for arm, rate in scores.idxmin().items()
    }
    assert "too short to judge" in drawn.json["caption"]
    assert {(row["verdict"], row["reason"][:24]) for row in verdicts} == {
        ("inconclusive", "Quick scale is too short")
    }
    assert redrawn.status == 0
    assert Path("again.svg").read_bytes() == Path("six.svg").read_bytes()


@pytest.mark.parametrize(
    ("best", "tried"),
    [
        (1e-3, [3e-4, 1e-3, 3e-3]),
        (3e-2, [1e-3, 3e-3, 1e-2, 3e-2, 1e-1]),
        (1e-4, [1e-4, 3e-4, 1e-3, 3e-3]),
    ],
)
@pytest.mark.parametrize("arm", [DEEP, Arm(RECOMMENDER, "expected", 3)], ids=["cost", "watch time"])
def test_pilots_walk_until_the_best_step_size_lies_between_two_worse_ones(arm, best, tried):
    sign = -1 if arm.problem == RECOMMENDER else 1
    seeds = {}

    def sweep(trial, job, group, **shared):
        seeds[trial] = group
        rows = [{"job": pair, "group": group, **shared} for pair in job]
        if trial is training.pilot:
            return pd.DataFrame(rows).assign(value=[100 + sign * abs(np.log(r / best)) for _, r in job])
        return pd.DataFrame(rows).assign(seed=0, transitions=0, updates=0, validation=1.0, test=1.0)

    tables = training.measure([arm], SimpleNamespace(scale="standard", seed=0, device="cpu", sweep=sweep))

    assert sorted(tables["pilots"]["rate"]) == tried
    assert tables["runs"]["rate"].tolist() == [best]
    assert len(set(seeds[training.final]) - set(seeds[training.pilot])) == 10


@pytest.mark.parametrize("arm", [Arm(RECOMMENDER, "expected", 1), Arm(RECOMMENDER, "expected", 3, wide=True)])
def test_pilots_of_one_layer_find_a_higher_peak_beyond_a_flat_stretch(arm):
    watched = {3e-4: 166, 1e-3: 194, 3e-3: 190, 1e-2: 234, 3e-2: 225, 1e-1: 204}

    def sweep(trial, job, group, **shared):
        rows = pd.DataFrame([{"job": pair, "group": group, **shared} for pair in job])
        if trial is training.pilot:
            return rows.assign(value=[watched[rate] for _, rate in job])
        return rows.assign(seed=0, transitions=0, updates=0, validation=1.0, test=1.0)

    tables = training.measure([arm], SimpleNamespace(scale="standard", seed=0, device="cpu", sweep=sweep))

    assert tables["runs"]["rate"].tolist() == [1e-2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([19], "Figures 3 to 18"),
        ([6, "--from", "."], "holds neither"),
        ([4, "--from", "."], "Leave out --from"),
    ],
)
def test_bad_figures_are_refused(cli, arguments, message):
    outcome = cli("figure", *arguments)

    assert outcome.status == 2
    assert message in outcome.err


def test_the_gallery_shows_what_its_tables_give_and_the_agents_really_learned():
    gallery = runpy.run_path(str(Path(__file__).parents[3] / "tools/gallery.py"))
    page = gallery["PAGE"].read_text(encoding="utf-8")
    beer, watching = (
        Results(studies.get(n).measure.read(gallery["FOLDER"])) for n in ("beer", "recommender")
    )

    def cost(problem, *depths):
        return min(
            np.mean(beer.best(a) / beer.baseline(a, "base_stock")) for a in arms(problem, "shaped", *depths)
        )

    assert gallery["filled"](page) == page
    assert all(f"(gallery/{name}.svg)" in page for name in FIGURES)
    assert (beer.scale, beer.seeds, watching.scale, watching.seeds) == ("standard", 10) * 2
    assert cost("basic", 1, 2, 3, 4, 5) < 1.05
    assert cost("forecast34", 1, 3, 5, 7) < 1.1
    assert cost("sterman", 3) < 1
    assert watching.best(Arm(RECOMMENDER, "slateq", 3)).mean() > 240
