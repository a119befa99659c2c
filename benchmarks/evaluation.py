"""Time net(x) beside dense torch, torch CSR and scipy CSR: python benchmarks/evaluation.py [A B ...]

net(x) runs a million uniform points. Each peer runs them in tiles of the size that suits it best, and stops
after half a second, since its cost for a point does not depend on their number. All is in float64 and, but
for the last column of the first table, on one thread and in CPU time.
"""

import os
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from itertools import pairwise

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import torch

import approx

N_POINTS = 1_000_000
TILES = (16, 64, 256, 1024, 8192)
MAX_DENSE_ENTRIES = 50_000_000
Runner = Callable[[np.ndarray], np.ndarray]


def random_cells(d: int, n_cells: int, s: int) -> list[tuple[int, ...]]:
    flat = np.random.default_rng(0).choice(n_cells**d, s, replace=False)
    return [tuple(cell) for cell in np.transpose(np.unravel_index(flat, (n_cells,) * d)).tolist()]


def two_layer(d: int, n_cells: int, s: int, ramp: float) -> approx.ReluNetwork:
    cells = dict(zip(random_cells(d, n_cells, s), np.random.default_rng(1).uniform(-1, 1, s), strict=True))
    return approx.two_layer(approx.PiecewiseConstant.from_cells(n_cells, cells), ramp=ramp)


def deep(d: int, n_cells: int, s: int, n: int) -> approx.ReluNetwork:
    def piece(j: int) -> Runner:
        return lambda x: j / s + np.sin(4 * np.pi * x[:, 0] + j) * np.cos(6 * np.pi * x[:, 1:]).prod(axis=1)

    pieces = {cell: piece(j) for j, cell in enumerate(random_cells(d, n_cells, s), start=1)}
    return approx.deep(approx.PiecewiseSmooth(n_cells, pieces), smoothness=3, n=n, p=2)


def dense(*sizes: int) -> approx.ReluNetwork:
    rng = np.random.default_rng(0)
    return approx.ReluNetwork(
        [approx.Layer(rng.normal(size=(b, a)) / a**0.5, rng.normal(size=b)) for a, b in pairwise(sizes)]
    )


NETWORKS = {
    "A": ("Theorem 2, d=2, N=6, s=4, ramp 1e-2", lambda: two_layer(2, 6, 4, 1e-2)),
    "B": ("Theorem 2, d=2, N=64, s=1000, ramp 1e-4", lambda: two_layer(2, 64, 1000, 1e-4)),
    "C": ("Theorem 2, d=4, N=16, s=5000, ramp 1e-4", lambda: two_layer(4, 16, 5000, 1e-4)),
    "D": ("Theorem 3, r=3, d=2, N=4, s=4, n=256", lambda: deep(2, 4, 4, 256)),
    "E": ("Theorem 3, r=3, d=3, N=8, s=50, n=216", lambda: deep(3, 8, 50, 216)),
    "F": ("product gate at 1e-6 (does not prune)", lambda: approx.product(1e-6)),
    "G": ("dense random 4-64-64-1 (does not prune)", lambda: dense(4, 64, 64, 1)),
}


def scipy_csr(net: approx.ReluNetwork) -> Runner:
    layers = [(layer.weight, layer.bias[:, None]) for layer in net.layers]

    def run(x: np.ndarray) -> np.ndarray:
        h = x.T
        for position, (weight, bias) in enumerate(layers):
            h = weight @ (np.maximum(h, 0, out=h) if position else h)
            h += bias
        return h[0]

    return run


def torch_pass(net: approx.ReluNetwork, *, csr: bool) -> Runner:
    def matrix(layer: approx.Layer) -> torch.Tensor:
        w = layer.weight
        if not csr:
            return torch.tensor(w.toarray())
        with warnings.catch_warnings(action="ignore"):
            return torch.sparse_csr_tensor(*map(torch.tensor, (w.indptr, w.indices, w.data)), size=w.shape)

    layers = [(matrix(layer), torch.tensor(layer.bias)[:, None]) for layer in net.layers]

    def run(x: np.ndarray) -> np.ndarray:
        h = torch.from_numpy(x).T.contiguous()
        for position, (weight, bias) in enumerate(layers):
            h = torch.addmm(bias, weight, h.relu_() if position else h)
        return h[0].numpy()

    return run


def seconds(
    call: Callable[[], object], repeats: int, clock: Callable[[], float] = time.process_time
) -> float:
    """The least time of several calls."""
    return min(timeit.repeat(call, timer=clock, repeat=repeats, number=1))


def in_tiles(run: Runner, x: np.ndarray, tile: int, limit: float) -> float:
    """Nanoseconds a point, over as many tiles as fit in `limit` seconds."""
    run(x[:tile])
    start, done = time.process_time(), 0
    while done + tile <= len(x) and time.process_time() - start < limit:
        run(x[done : done + tile])
        done += tile
    return 1e9 * (time.process_time() - start) / done


def peer_times(net: approx.ReluNetwork, x: np.ndarray) -> dict[str, float]:
    peers = {"scipy CSR": scipy_csr(net), "torch CSR": torch_pass(net, csr=True)}
    if sum(layer.n_inputs * layer.n_outputs for layer in net.layers) <= MAX_DENSE_ENTRIES:
        peers["dense torch"] = torch_pass(net, csr=False)
    tiles, times = [tile for tile in TILES if tile * net.width <= 1 << 22], {}
    for name, run in peers.items():
        trials = {tile: in_tiles(run, x, tile, 0.1) for tile in tiles}
        best = min(trials, key=trials.__getitem__)
        times[name] = min(trials[best], in_tiles(run, x, best, 0.5))
    return times


def many_points(net: approx.ReluNetwork, x: np.ndarray) -> list[str]:
    first = seconds(lambda: net(x), 1)
    again = seconds(lambda: net(x), 5)
    peers = peer_times(net, x)
    del os.environ["OMP_NUM_THREADS"]
    all_cores = seconds(lambda: net(x), 5, time.perf_counter)
    os.environ["OMP_NUM_THREADS"] = "1"
    best, ours = min(peers, key=peers.__getitem__), 1e9 * again / len(x)
    difference = np.abs(net(x)[:5000] - scipy_csr(net)(x[:5000].copy())).max()
    return [
        f"{net.nonzeros:,}",
        f"{peers[best]:,.0f} ({best})",
        f"{ours:.1f}",
        f"{peers[best] / ours:,.1f}×",
        f"{1e3 * max(first - again, 0):.0f}",
        f"{difference:.0g}",
        f"{1e9 * all_cores / len(x):.1f}",
    ]


def few_points(net: approx.ReluNetwork, x: np.ndarray) -> list[str]:
    """The first call of a network that has prepared nothing, beside scipy CSR."""
    cells, peer = [], scipy_csr(net)
    for k in (1, 10, 100, 1000):
        fresh = [approx.ReluNetwork(net.layers) for _ in range(15)]
        ours = seconds(lambda fresh=fresh, k=k: fresh.pop()(x[:k]), 15, time.perf_counter)
        theirs = seconds(lambda k=k: peer(x[:k]), 15, time.perf_counter)
        cells.append(f"{1e6 * ours:,.0f} / {1e6 * theirs:,.0f}")
    return cells


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main(names: list[str]) -> None:
    torch.set_num_threads(1)
    rng = np.random.default_rng(2)
    warm = two_layer(2, 16, 100, 1e-3)
    loading = seconds(lambda: warm(rng.uniform(-0.1, 1, (100_000, 2))), 1)
    print(f"Loading the compiled loops, once in a process: {loading:.2f} s.\n")
    nets = {name: NETWORKS[name][1]() for name in names}
    points = {name: rng.random((N_POINTS, net.n_inputs)) for name, net in nets.items()}
    headers = [
        "best peer, ns a point",
        "net(x), ns a point",
        "ratio",
        "preparation, ms",
        "largest difference",
    ]
    print_row("network", "nonzeros", *headers, "all cores, ns a point")
    print_row(*["---"] * 8)
    for name, net in nets.items():
        print_row(f"{name}: {NETWORKS[name][0]}", *many_points(net, points[name]))
    print("\nOne first call, in microseconds: net(x) / scipy CSR.\n")
    print_row("network", "1 point", "10 points", "100 points", "1,000 points")
    print_row(*["---"] * 5)
    for name, net in nets.items():
        print_row(name, *few_points(net, points[name]))


if __name__ == "__main__":
    main(sys.argv[1:] or list(NETWORKS))
