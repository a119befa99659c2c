"""Training the DQN on both tasks, and using what it stored."""

from functools import partial

from qdepth import agents
from qdepth.envs import beer

RETAILER = agents.BeerTask(beer.case("basic", learner="retailer"))


def _settings(transitions, **others):
    return agents.Settings(
        transitions=transitions, warm_up=transitions // 10, evaluations=2, games=20, **others
    )


def training(task, transitions, **settings):
    return partial(agents.train, task, _settings(transitions, **settings)), None


def stored(seeds):
    read = partial(agents.train, RETAILER, _settings(5000), seeds=seeds, checkpoint="retailer.npz")
    read()
    return lambda: read().scores(), None


def scoring(games):
    policy = agents.train(RETAILER, _settings(5000)).policy(0)
    return partial(RETAILER.score, policy, games, 0), None


SLATEQ = agents.RecommenderTask(reward="standard", method="slateq")
FEATURES = {
    "train in the beer game, transitions": (partial(training, RETAILER), (5000, 50_000, 500_000)),
    "train DQN-e in the recommender, transitions": (
        partial(training, agents.RecommenderTask(), batch=32),
        (500, 4000, 40_000),
    ),
    "train SlateQ, transitions": (partial(training, SLATEQ, batch=32), (1000, 10_000, 100_000)),
    "read and score a finished training, seeds": (stored, (1, 3, 30)),
    "play beer games with a learned policy": (scoring, (10, 1000, 10_000)),
}
