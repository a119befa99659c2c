"""Deep Q-learning in the beer game and the recommender. See docs/simulators.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
