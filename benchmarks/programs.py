"""Times whole programs that are written as for NumPy, with no WGSL.

    python benchmarks/programs.py [PROGRAM ...]

They are "kmeans", "option", "gradients" and "search". One function runs on NumPy, on `xp` as plain
calls, and as a pipeline. The WebGPU peers' versions are in peer_programs.py. All are checked.
"""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple

import harness
import numpy as np
import peer_programs
import peers
from peer_programs import DIFFUSION, NEIGHBOURS, OPTION, SIDE

import wgrt
from wgrt import xp
from wgrt.report.libraries import keeping


def kmeans(lib, points, centres):
    nearest = ((points[:, None] - centres) ** 2).sum(-1).argmin(1)
    members = (nearest[:, None] == lib.arange(len(centres))).astype(lib.float32)
    return (members.T @ points / members.sum(0)[:, None],)


def option(lib, rng):
    """The price of a call on the average of a share's path."""
    shocks = rng.standard_normal((OPTION.paths, OPTION.weeks), dtype=lib.float32)
    paths = OPTION.spot * lib.exp((OPTION.drift + OPTION.spread * shocks).cumsum(1))
    return (OPTION.discount * lib.maximum(paths.mean(1) - OPTION.strike, 0).mean(),)


def gradients(lib, x, r, p, rr):
    """Towards an implicit step of the heat equation, whose matrix is never stored."""
    u = lib.pad(p, 1)
    q = p + DIFFUSION * (4 * p - u[2:, 1:-1] - u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2])
    alpha = rr / (p * q).sum()
    x, r = x + alpha * p, r - alpha * q
    next_rr = (r * r).sum()
    return x, r, r + next_rr / rr * p, next_rr


def search(lib, library, queries):
    """The cosines and indices of each query's nearest vectors."""
    lengths = lib.linalg.norm(queries, axis=1, keepdims=True) * lib.linalg.norm(library, axis=1)
    return (top_k_by_partition if lib is np else lib.top_k)(
        queries @ library.T / lengths, NEIGHBOURS
    )


def top_k_by_partition(scores, k):
    """NumPy has no `top_k`."""
    best = np.argpartition(scores, -k)[:, -k:]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
    return np.take_along_axis(scores, best, 1), best


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def clusters():
    points = 2 * normal(32, 32)[np.random.default_rng(0).integers(32, size=100_000)]
    points += normal(*points.shape)
    return [points], [points[:32]]


def warm_plate():
    heat = normal(SIDE, SIDE)
    return [], [np.zeros_like(heat), heat, heat, np.asarray((heat * heat).sum())]


class Program(NamedTuple):
    title: str
    # Takes NumPy or `xp`, the data and the state. It gives the next state, the result first.
    step: Callable
    # Makes the data and the first state.
    arrays: Callable
    turns: int = 1
    # As a share of the largest value in NumPy's result.
    tolerance: float = 1e-4
    draws: bool = False

    def prepare(self, lib, data, start, wrap=lambda step: step):
        data, start = ([lib.asarray(each) for each in arrays] for arrays in (data, start))
        rng = [lib.random.default_rng(0)] if self.draws else []
        step = wrap(lambda *arrays: self.step(lib, *rng, *arrays))

        def compute():
            state = start
            for _ in range(self.turns):
                state = step(*data, *state)
            return state[0]

        return keeping(compute, np.asarray, lambda: wgrt.synchronize().result())


PROGRAMS = {
    # One point that lies between two centres moves them by this much.
    "kmeans": Program("k-means: 100,000 x 32, 32 centres, 3 turns", kmeans, clusters, 3, 1e-3),
    # Each draws numbers of its own. A payoff's deviation is 1.4 times its mean, and this is five
    # standard errors of the difference between two prices.
    "option": Program(
        f"Monte Carlo: {OPTION.paths:,} paths of {OPTION.weeks} weeks",
        option,
        lambda: ([], []),
        tolerance=5 * 1.4 * math.sqrt(2 / OPTION.paths),
        draws=True,
    ),
    "gradients": Program(f"conjugate gradients: {SIDE}², 10 turns", gradients, warm_plate, 10),
    "search": Program(
        f"top {NEIGHBOURS} of 100,000 x 256, for 64 queries",
        search,
        lambda: ([normal(100_000, 256), normal(64, 256)], []),
    ),
}


def row_for(name, others, columns):
    program = PROGRAMS[name]
    data, start = program.arrays()
    prepared = {
        "pipeline": program.prepare(xp, data, start, wgrt.pipeline),
        "plain calls": program.prepare(xp, data, start),
        "NumPy": program.prepare(np, data, start),
    }
    for peer in others:
        try:
            prepared[peer.name] = peer_programs.prepare(peer, name, data, start, program.turns)
        except Exception as error:  # Each library refuses a program with errors of its own.
            peers.report_left_out(f"{peer.name}'s {name}", error)
    race = harness.race({own: each.run for own, each in prepared.items()}, rounds=3)
    expected = prepared["NumPy"].read()
    for own, each in prepared.items():
        error = np.abs(each.read() - expected).max() / np.abs(expected).max()
        assert error <= program.tolerance, f"{own}'s {name} is off NumPy's by {error:.2g}"
    times = {own: median for own, (median, _) in race.items()}
    webgpu = min((times[peer.name] for peer in others if peer.name in times), default=None)
    ratios = [
        f"{each / times['pipeline']:.2f}x" if each else "-" for each in (webgpu, times["NumPy"])
    ]
    figures = [f"{times[own] * 1e3:.0f}" if own in times else "-" for own in columns]
    return [program.title, *figures, *ratios]


def main(wanted):
    if unknown := set(wanted) - PROGRAMS.keys():
        sys.exit(f"No program is called {' or '.join(unknown)}; they are {', '.join(PROGRAMS)}.")
    others = peers.available([peers.OnnxRuntime, peers.Tinygrad])
    columns = ["pipeline", "plain calls", *(peer.name for peer in others), "NumPy"]
    rows = [row_for(name, others, columns) for name in wanted or PROGRAMS]
    header = ["ms", *columns, "vs faster WebGPU peer", "vs NumPy"]
    harness.print_table("Programs written as for NumPy", header, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
