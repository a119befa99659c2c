"""The DQN's public names. Only using them loads torch."""

from qdepth.learn.dqn.loop import Learned, train
from qdepth.learn.dqn.settings import Settings

__all__ = ["Learned", "Settings", "train"]
