"""The beer game of Oroojlooyjadid, Nazari, Snyder and Takáč (M&SOM 24(1), 2022). See docs/simulators.md."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

gymnasium.register("BeerGame-v0", entry_point="qdepth.envs.beer.environment:BeerGame")
