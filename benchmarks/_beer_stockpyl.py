"""The peer's side of beer.py, run by the peer's Python: settings on standard input, results as JSON."""

import json
import sys
import time

from stockpyl.sim import simulation
from stockpyl.supply_chain_network import serial_system

job = json.load(sys.stdin)
start, costs = time.process_time(), []
for demand in job["demand"]:
    network = serial_system(
        4,
        node_order_in_system=[3, 2, 1, 0],
        node_order_in_lists=[0, 1, 2, 3],
        order_lead_time=job["order_lead"],
        shipment_lead_time=job["ship_lead"],
        local_holding_cost=job["holding_cost"],
        stockout_cost=job["backorder_cost"],
        in_transit_holding_cost=0,
        initial_inventory_level=job["initial_inventory"],
        policy_type="BS",
        base_stock_level=job["base_stock_level"],
        demand_type="D",
        demand_list={0: demand},
    )
    costs.append(simulation(network, len(demand), progress_bar=False, consistency_checks="N"))
print(json.dumps({"seconds": time.process_time() - start, "costs": costs}))
