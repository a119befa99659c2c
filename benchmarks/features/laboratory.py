"""The simulators, the exact MDPs and the learners."""

import numpy as np
import pandas as pd

from qdepth.data.trajectories import Trajectories
from qdepth.envs import beer, recommender
from qdepth.envs.finite import FiniteMDP, greedy
from qdepth.envs.sampling import sample
from qdepth.learn.recursion import fit_q


def beer_games(count):
    def work():
        beer.cost_table(beer.play(beer.case("basket13", policy="sterman"), count))

    return work, f"play beer basket13 --policy sterman --games {count}"


def own_demand(periods):
    hours = pd.date_range("1990-01-01", periods=periods, freq="h")
    sales = np.random.default_rng(0).poisson(300, periods)
    pd.DataFrame({"date": hours, "demand": sales}).to_csv("sales.csv", index=False)

    def work():
        beer.play(beer.fit_to_demand(beer.case("normal", demand=beer.read_demand("sales.csv"))))

    return work, "play beer normal --demand sales.csv"


def episodes(count):
    return lambda: recommender.play(recommender.far_sighted, recommender.Users(count)), None


def random_mdp(states):
    rng, shape = np.random.default_rng(0), (1, states, 4, 5)
    outcomes = rng.dirichlet(np.ones(5), shape[:3]), rng.integers(states, size=shape), rng.random(shape)
    return FiniteMDP(*outcomes, np.full(states, 1 / states), horizon=20)


def exact_values(states):
    mdp = random_mdp(states)
    return lambda: mdp.regret(greedy(mdp.q_star[::-1])), None


def table_on_samples(m):
    mdp = random_mdp(200)
    return lambda: fit_q(sample(mdp, m, rng=0), "table"), None


def learner(model):
    def case(m):
        rng = np.random.default_rng(0)
        states, actions = rng.random((m, 3, 3)), rng.integers(2, size=(m, 3))
        rewards = np.sin(4 * states.sum(axis=2)) * actions + rng.normal(size=(m, 3))
        return lambda: fit_q(Trajectories.from_arrays(states, actions, rewards), model), None

    return case


FEATURES = {
    "beer game, games of 101 periods": (beer_games, (1, 4000, 40_000)),
    "beer game on a dated demand file, periods": (own_demand, (150, 20_000, 200_000)),
    "recommender, far-sighted episodes": (episodes, (10, 2000, 20_000)),
    "exact Q* and regret over 20 stages, states": (exact_values, (50, 10_000, 100_000)),
    "sampling 20 stages and fitting a table, episodes": (table_on_samples, (100, 30_000, 300_000)),
    "polynomial learner, episodes of 3 stages": (learner("polynomial"), (300, 10_000, 100_000)),
    "piecewise:4,2 learner, episodes of 3 stages": (learner("piecewise:4,2"), (300, 30_000, 300_000)),
    "theorem2:4 learner, episodes of 3 stages": (learner("theorem2:4"), (300, 30_000, 300_000)),
    "theorem3:2,2,8 learner, episodes of 3 stages": (learner("theorem3:2,2,8"), (300, 10_000, 100_000)),
    "mlp learner, episodes of 3 stages": (learner("mlp"), (1000, 10_000, 100_000)),
}
