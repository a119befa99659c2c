"""A large network, restricted to boxes, against the plain pass through all of it."""

import numpy as np
import pytest

import approx
from approx.measuring import batches

GRID = approx.PiecewiseConstant(np.random.default_rng(0).normal(size=(20, 20)))
SMOOTH = approx.PiecewiseSmooth(2, {(0, 1): lambda x: np.sin(5 * x[:, 0] * x[:, 1]) - 0.5, (1, 1): -2})


@pytest.mark.parametrize(
    "net", [approx.two_layer(GRID, ramp=1e-12), approx.deep(SMOOTH, 3, n=400)], ids=["two layers", "deep"]
)
def test_the_values_are_those_of_the_whole_network_also_inside_ramps(net, monkeypatch):
    monkeypatch.setattr(batches, "LARGE_NETWORK", 1000)
    monkeypatch.setattr(batches, "LEAF_WORK", 100_000)
    monkeypatch.setattr(batches, "TAIL_INPUTS", 16)
    rng = np.random.default_rng(0)
    anchor = np.vstack([rng.random((600, 2)), rng.integers(1, 20, (600, 2)) / 20])
    offset = -rng.random(anchor.shape) * min(net.ramp, 1e-17)

    values = batches.BatchedNetwork(net)(anchor, offset)

    assert np.array_equal(values, net.layerwise(anchor, offset))
    assert not np.array_equal(values, net.layerwise(anchor))
