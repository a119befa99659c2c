"""The task and the settings of each arm at each scale. docs/gallery.md says which are guesses."""

from dataclasses import replace
from typing import Any

import verify
from qdepth.agents import BeerTask, RecommenderTask
from qdepth.envs import beer
from qdepth.learn.dqn.settings import Settings, parameter_count
from qdepth.studies.lin2023.experiments._section6.arms import RECOMMENDER, WIDTH, Arm

GAME = beer.case("basic").periods
SEEDS = {"quick": 3, "standard": 10, "paper": 10}
RATES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1)
FIRST_RATES = (1e-3, 3e-3)
"""Every arm's pilots start with these step sizes, and walk along RATES while the next may be better."""

PILOT_EVALUATIONS = 12
"""A pilot trains for as long as a final run, since a short one favours a step size that later does harm."""

SCORING: dict[str, dict[str, Any]] = {
    "quick": {"evaluations": 12, "games": 10},
    "standard": {"evaluations": 48, "games": 100},
    "paper": {"evaluations": 600, "games": 100},
}
SHORTENED: dict[str, Any] = {"play_per_update": 32, "memory": 400_000, "copy_every": 250}
BEER: dict[str, dict[str, Any]] = {
    "quick": {**SHORTENED, "transitions": 600 * GAME, "warm_up": 50 * GAME, "copy_every": 50},
    "standard": {**SHORTENED, "transitions": 30_000 * GAME, "warm_up": 500 * GAME},
    # As in the program of Oroojlooyjadid et al., where the rate falls by 2% every 10,000 updates.
    "paper": {
        "transitions": 60_100 * GAME,
        "warm_up": 500 * GAME,
        "play_per_update": 1,
        "memory": 10**6,
        "copy_every": 10_000,
        "rate_decay": 0.98**602,
    },
}
BEER_ONCE: dict[str, dict[str, Any]] = {
    "quick": {},
    "standard": {"transitions": 39_600 * GAME, "copy_every": 1000},
    "paper": {"rate_decay": 0.98**37},
}


def rates_of(scale: str) -> tuple[float, ...]:
    """The step sizes that pilots may try."""
    return FIRST_RATES if scale == "quick" else RATES


def first_rates_of(arm: Arm, scale: str) -> tuple[float, ...]:
    """The step sizes from which an arm's pilots start."""
    has_one_layer = arm.wide or arm.depth == 1
    if arm.problem == RECOMMENDER and has_one_layer and scale != "quick":
        # Their scores are flat near FIRST_RATES and rise beyond, so a walk from there stops too soon.
        return (*FIRST_RATES, 3e-2)
    return FIRST_RATES


def seeds_of(arm: Arm, run: verify.Run) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The pilots' seeds and the final ones. Every arm of a simulator has the same."""
    recommends = arm.problem == RECOMMENDER
    # Watch time varies more from seed to seed than cost does.
    pilots = 3 if recommends and run.scale != "quick" else 2
    streams = verify.draw_seeds(2, run.seed)
    seeds = tuple(verify.draw_seeds(pilots + SEEDS[run.scale], streams[recommends]))
    return seeds[:pilots], seeds[pilots:]


def task_of(arm: Arm, scale: str) -> BeerTask | RecommenderTask:
    """The simulator, reward and inputs of an arm."""
    if arm.problem == RECOMMENDER:
        if arm.agent.startswith("slateq"):
            return RecommenderTask(reward="standard", method="slateq", observe_budget=arm.agent != "slateq")
        return RecommenderTask(reward="standard" if arm.agent == "standard" else "expected")
    case, others = ("basic", "sterman") if arm.problem == "sterman" else (arm.problem, "base_stock")
    scenario = beer.case(case, learner="retailer", policy=others)
    # At one update a period, short rounds keep the players' network fresh.
    rounds: dict[str, Any] = {"terminal": True, "together": 4} if scale == "paper" else {}
    return BeerTask(scenario, shaped=arm.agent == "shaped", **rounds)


def settings_of(arm: Arm, scale: str, rate: float, pilot: bool = False) -> Settings:
    """The network and the training of an arm."""
    chosen = {**SCORING[scale], **(_recommender if arm.problem == RECOMMENDER else _beer)(arm, scale)}
    if arm.once:
        chosen |= {"once": True, "batch": 16}
    if pilot:
        chosen["evaluations"] = PILOT_EVALUATIONS
    return Settings(hidden=_hidden(arm, scale), rate=rate, **chosen)


def parameters_of(arm: Arm, scale: str) -> int:
    """The weights and biases of its network."""
    inputs, outputs, _ = task_of(arm, scale).sizes
    return parameter_count((inputs, *_hidden(arm, scale), outputs))


def _beer(arm: Arm, scale: str) -> dict[str, Any]:
    return BEER[scale] | (BEER_ONCE[scale] if arm.once else {})


def _recommender(arm: Arm, scale: str) -> dict[str, Any]:
    """The paper speaks of 1,000 steps and 10,000 samples. Standard scale is longer, and serves for both."""
    chosen: dict[str, Any] = {"batch": 32, "memory": 50_000, "copy_every": 25, "rate_decay": 0.1}
    chosen |= {"transitions": 5760, "warm_up": 320}
    if scale != "quick":
        chosen |= {"transitions": 384_000, "warm_up": 1600, "evaluations": 48, "games": 40}
    if arm.agent.startswith("slateq"):
        # Episodes end, so they need no discount. Scoring is far cheaper without a pass for each slate.
        chosen |= {"copy_every": 50, "gamma": 1.0}
        chosen |= {} if scale == "quick" else {"games": 200}
    return chosen | ({"gamma": 0.0} if arm.agent == "myopic" else {})


def _hidden(arm: Arm, scale: str) -> tuple[int, ...]:
    if not arm.wide:
        return (WIDTH,) * arm.depth
    inputs, outputs, _ = task_of(arm, scale).sizes
    return (round((parameters_of(replace(arm, wide=False), scale) - outputs) / (inputs + 1 + outputs)),)
