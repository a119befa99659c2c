"""The recommender of Lin et al., section 6.2, read as RecSim's interest evolution with slates of two."""

import gymnasium

from qdepth.envs.recommender.policies import far_sighted, myopic, play, random_policy
from qdepth.envs.recommender.rules import NO_CLICK, chances
from qdepth.envs.recommender.users import Observation, Response, Users, all_slates

__all__ = [
    "NO_CLICK",
    "Observation",
    "Response",
    "Users",
    "all_slates",
    "chances",
    "far_sighted",
    "myopic",
    "play",
    "random_policy",
]

gymnasium.register("Recommender-v0", entry_point="qdepth.envs.recommender.environment:RecommenderEnv")
