"""Finished games as a table, a figure and plain data."""

from typing import Any

import numpy as np

import verify
from qdepth.envs.beer.games import COST_SCALE, Floats, Games
from qdepth.envs.beer.scenario import STAGES

_RECORDS = ("incoming_order", "order", "received", "inventory_level", "on_order", "cost")


def cost_table(games: Games) -> verify.Table:
    """Costs by stage: the plain cost per period first, and the reference's score last.

    Args:
        games: Finished games.

    Returns:
        A table with a row for each stage, and one for the chain.

    Examples:
        >>> from qdepth.envs import beer
        >>> len(cost_table(beer.play(beer.case("classic"))).rows)
        5
    """
    scenario, cost = games.scenario, games.cost_per_period()
    columns = [
        [_mean(values) for values in (*by_stage.T, by_stage.sum(axis=1))]
        for by_stage in (cost, cost * games.t, games.reference_score())
    ]
    rows = list(zip((*STAGES, "chain"), (*scenario.policy, ""), *columns, strict=True))
    played = "One game" if len(games) == 1 else f"Means and 95% intervals over {len(games):,} games"
    caption = (
        f"{played} of {games.t:,} periods.\nThe reference score is cost / {COST_SCALE}, "
        f"discounted by {scenario.gamma:g} backwards from the last period."
    )
    if "base_stock" in scenario.policy:
        caption += f"\nBase-stock levels: {', '.join(map(str, scenario.base_stock_level))}."
    ruled = [name in ("base_stock", "sterman") for name in scenario.policy]
    if capped := np.count_nonzero(games.order[..., ruled] == scenario.order_cap):
        caption += f"\nOrders that reached order_cap, {scenario.order_cap:,}: {capped:,}."
    headers = ["stage", "player", "cost per period", "total cost", "reference score"]
    return verify.Table("beer_costs", headers, rows, caption)


def stock_figure(games: Games) -> verify.Figure:
    """The first game's inventory level and orders, with a row for each stage.

    Args:
        games: Finished games.

    Returns:
        The figure, which `save` writes to a file.

    Examples:
        >>> from qdepth.envs import beer
        >>> isinstance(stock_figure(beer.play(beer.case("classic"))), verify.Figure)
        True
    """

    def draw(figure: Any) -> None:
        axes = figure.subplots(4, 2, sharex=True, sharey="col")
        for k, (stock, orders) in enumerate(axes):
            stock.axhline(0, color="0.75", linewidth=0.6)
            stock.plot(games.inventory_level[0, :, k], drawstyle="steps-mid")
            stock.set_ylabel(f"{STAGES[k]}\n({games.scenario.policy[k].replace('_', ' ')})")
            orders.plot(games.incoming_order[0, :, k], "0.65", drawstyle="steps-mid", label="incoming")
            orders.plot(games.order[0, :, k], "C1", drawstyle="steps-mid", label="placed")
        axes[0, 0].set_title("Stock (backorders below 0)")
        axes[0, 1].set_title("Orders")
        figure.legend(handles=axes[0, 1].lines, loc="outside lower right", ncols=2)
        figure.align_ylabels()
        for bottom in axes[-1]:
            bottom.set_xlabel("period")

    return verify.Figure("beer_stock", "Stock and orders by stage, in one game.", draw, size=(6.5, 5.5))


def outputs(games: Games) -> dict[str, object]:
    """The chain's means over all games, and then the first game's records, indexed `[period][stage]`."""
    scores = games.reference_score()
    result: dict[str, object] = {
        "cost_per_period": games.cost_per_period().sum(axis=1).mean(),
        "reference_score": scores.sum(axis=1).mean(),
        "games": len(games),
        "base_stock_level": games.scenario.base_stock_level,
        **{name: getattr(games, name)[0] for name in _RECORDS},
    }
    result |= {"total_cost": games.cost[0].sum(axis=0), "score": scores[0]}
    if games.scenario.learner is not None:
        rows, history = games.observations()[0], games.scenario.history
        result["observation"] = rows[history - 1 :]
        result["state_at_period_3"] = rows[3 : 3 + history].ravel() if games.t >= 3 else None
        result["shaped_reward"] = games.shaped_rewards()[0]
        result["terminal_period"] = games.terminal_period
    return result


def _mean(values: Floats) -> float | verify.Interval:
    if not np.ptp(values):
        return values[0]
    from verify.intervals import half_width

    mean, half = values.mean(), float(half_width(values))
    return verify.Interval(mean - half, mean + half, mean)
