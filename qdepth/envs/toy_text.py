"""Gymnasium's toy-text environments as finite MDPs."""

from typing import Any

import gymnasium

from qdepth.envs.finite import FiniteMDP


def toy_text(name: str, horizon: int | None = None, **options: Any) -> FiniteMDP:
    """The MDP in the transition table of a Gymnasium environment: FrozenLake, CliffWalking or Taxi.

    Args:
        name: The environment's id.
        horizon: T. By default it is the environment's time limit.
        options: Passed to `gymnasium.make`. Taxi's fickle passenger is refused, as its table leaves that out.

    Returns:
        The MDP. States and actions keep Gymnasium's numbers.

    Examples:
        >>> toy_text("FrozenLake-v1", horizon=6, is_slippery=False).optimal_value
        1.0
    """
    try:
        made = gymnasium.make(name, **options)
    except (gymnasium.error.Error, TypeError) as error:
        raise ValueError(f"Gymnasium cannot make {name}: {error}") from error
    env: Any = made.unwrapped
    if not hasattr(env, "P"):
        raise ValueError(
            f"{name} has no transition table. FrozenLake, CliffWalking and Taxi have one, and "
            "qdepth.envs.games.blackjack() has the rules of Blackjack."
        )
    if getattr(env, "fickle_passenger", False):
        raise ValueError("Taxi's table leaves the fickle passenger out, so its values would be wrong.")
    if horizon is None and made.spec is not None:
        horizon = made.spec.max_episode_steps
    if horizon is None:
        raise ValueError(f"{name} has no time limit. Give a horizon.")
    return FiniteMDP.from_table(env.P, horizon=horizon, start=env.initial_state_distrib)
