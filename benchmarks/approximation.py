"""Building, measuring and fitting networks. The errors are held against closed forms and uniform points."""

import time

import numpy as np

import approx
from verify import Table

RAMP = 1e-12
UNIFORM_POINTS = 100_000


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def ripple(j):
    return lambda x: j / 4 + np.sin(4 * np.pi * x[:, 0] + j) * np.cos(6 * np.pi * x[:, 1])


def dense_grid(N, rng):
    """A random grid, and the sum of its squared jumps."""
    values = rng.normal(size=(N, N))
    return approx.PiecewiseConstant(values), sum(np.sum(np.diff(values, axis=i) ** 2) for i in (0, 1))


def scattered_cubes(rng):
    """A thousand inner cubes of height 1 in ten dimensions, each with twenty jumps."""
    cells = dict.fromkeys(map(tuple, rng.integers(1, 99, size=(1000, 10))), 1.0)
    return approx.PiecewiseConstant.from_cells(100, cells), 20 * len(cells)


def measuring(rng):
    rows = []
    for target, jumps in [*(dense_grid(N, rng) for N in (6, 64, 256)), scattered_cubes(rng)]:
        d, N = target.dimension, target.n_cells
        truth = (jumps * RAMP * N ** (1 - d) / 3) ** 0.5
        net, building = timed(approx.two_layer, target, RAMP)
        error, seconds = timed(approx.distance, net, target)
        x = rng.random((UNIFORM_POINTS, d))
        uniform = np.mean((net(x) - target(x)) ** 2) ** 0.5
        rows.append([f"{d}, {N}, {target.sparsity}", building, seconds, error.value / truth, uniform / truth])
    return Table(
        "measuring", ["d, N, s", "build, s", "measure, s", "measured / true", "uniform / true"], rows
    )


def fitting():
    cubes = [(0, 0), (1, 2), (2, 2), (3, 1)]
    target = approx.PiecewiseSmooth(4, {cube: ripple(j) for j, cube in enumerate(cubes, start=1)})
    rows = []
    for tol in (1e-2, 1e-3, 1e-4, 1e-6, 1e-8):
        net, seconds = timed(approx.fit, target, tol)
        rows.append([tol, net.nonzeros, net.depth, approx.distance(net, target, seed=1).value, seconds])
    return Table("fitting", ["tolerance", "nonzeros", "depth", "error", "fit, s"], rows)


if __name__ == "__main__":
    # The first fit loads the libraries and the compiled evaluator.
    approx.fit(approx.PiecewiseSmooth(1, {(0, 0): ripple(1)}), 1e-2)
    print(measuring(np.random.default_rng(0)).markdown(), fitting().markdown(), sep="\n\n")
