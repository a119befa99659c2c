"""Periods a second of the beer game's basic case, beside stockpyl, with a check that the costs agree.

stockpyl pins an old Sphinx, so `make bench-beer` gives it an environment of its own.

Times are CPU seconds on one thread. They include setting the games up and adding their costs, and
ours include drawing the demand. A period is one of all four stages.
"""

import argparse
import json
import subprocess
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
from threadpoolctl import threadpool_limits

import verify
from qdepth.envs import beer

BASIC, LEARNING = beer.case("basic"), beer.case("basic", learner="retailer")


def whole_games(count):
    beer.play(BASIC, count).cost_per_period()


def stepped_games(count):
    games, actions = beer.Games(LEARNING, count), np.full(count, 2)
    while not games.done:
        games.observe()
        games.step(actions)


def episode(env):
    env.reset()
    for _ in range(BASIC.periods):
        env.step(2)


def rate(work, games):
    work()
    start, rounds = time.process_time(), 0
    while (seconds := time.process_time() - start) < 1:
        work()
        rounds += 1
    return rounds * games * BASIC.periods / seconds


def peer_rate(python):
    games = beer.play(BASIC, 20)
    job = json.dumps(vars(BASIC) | {"demand": games.demand.tolist()})
    script = Path(__file__).with_name("_beer_stockpyl.py")
    result = json.loads(subprocess.check_output([python, script], input=job, text=True))
    np.testing.assert_array_equal(result["costs"], games.cost.sum(axis=(1, 2)))
    return games.demand.size / result["seconds"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--stockpyl", required=True, metavar="PYTHON", help="A Python that has stockpyl.")
    peer = peer_rate(parser.parse_args().stockpyl)
    rates = {"stockpyl, base stock": peer}
    with threadpool_limits(1):
        for count in (1, 50, 1000, 20_000):
            rates[f"play, base stock, batch of {count:,}"] = rate(partial(whole_games, count), count)
        for count in (50, 1000):
            rates[f"observe and step, batch of {count:,}"] = rate(partial(stepped_games, count), count)
        rates["Gymnasium, one game"] = rate(partial(episode, gymnasium.make("BeerGame-v0")), 1)
    rows = [(name, round(value), round(value / peer)) for name, value in rates.items()]
    caption = "The 20 games that stockpyl played cost exactly what they cost here."
    print(verify.Table("beer", ["simulator", "periods a second", "times stockpyl"], rows, caption).markdown())
