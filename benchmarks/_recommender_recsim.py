"""The peer's side of recommender.py: RecSim under random slates, with its results as JSON."""

import json
import sys
import time
from unittest.mock import MagicMock

import gin
import numpy as np

# RecSim imports TensorFlow for its agents and their runner. The simulator calls none of them.
gin.tf = sys.modules["gin.tf"] = sys.modules["recsim.simulator.runner_lib"] = MagicMock()

from recsim.environments.interest_evolution import create_environment  # noqa: E402

env = create_environment({"num_candidates": 10, "slate_size": 2, "resample_documents": True, "seed": 0})
np.random.seed(0)  # noqa: NPY002  RecSim draws its clicks from the global generator.
slates = iter(np.random.default_rng(0).random((100_000, 10)).argsort(axis=1)[:, :2].tolist())
returns, steps, start = np.zeros(150), 0, time.process_time()
for episode in range(len(returns)):
    env.reset()
    done = False
    while not done:
        _, reward, done, _ = env.step(next(slates))
        returns[episode] += reward
        steps += 1
print(json.dumps({"rate": steps / (time.process_time() - start), "returns": returns.tolist()}))
