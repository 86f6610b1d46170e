"""Times `wgrt.xp`: beside buffers, hand-written shaders, other WebGPU libraries and NumPy.

    python benchmarks/arrays.py [TABLE ...]

The tables are "caller", "heat", "peers" and "growth". Every result is checked against NumPy's.
"""

import statistics
import sys
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import harness
import numpy as np
import peers

import wgrt
from wgrt import ops, xp
from wgrt.report.libraries import keeping
from wgrt.report.workloads import mismatch

GENERATOR = np.random.default_rng(0)


def random(*shape):
    return GENERATOR.random(shape, np.float32) - 0.25


def wait():
    wgrt.synchronize().result()


def check(name, result, expected):
    problem = mismatch(np.asarray(result), np.asarray(expected))
    assert problem is None, f"{name} disagrees with NumPy: {problem}"


def milliseconds(seconds):
    return f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f}"


class Call(NamedTuple):
    """Each function takes x and y, and the first also its library."""

    title: str
    on_arrays: Callable
    # Where buffers spell it otherwise.
    on_buffers: Callable | None = None
    # What the arrays are of those that the buffers hold.
    view: Callable = lambda x: x


def add_in_place(_, x, y):
    x += y
    return x


def scale_in_place(_, x, y):
    x *= -1
    return x


def add_to_columns(_, x, y):
    x[:, 1:] += 1
    return x


def assign(_, x, y):
    x[:, 1] = y[0]
    return x


CALLS = [
    Call("x + y", lambda _, x, y: x + y),
    Call("x * 2.5", lambda _, x, y: x * 2.5),
    Call("1 - x", lambda _, x, y: 1 - x),
    Call("-x", lambda _, x, y: -x),
    Call("x @ y", lambda _, x, y: x @ y),
    Call("x += y", add_in_place),
    Call("x *= -1", scale_in_place),
    Call("exp(x)", lambda lib, x, y: lib.exp(x), lambda x, y: ops.exp(x)),
    Call("maximum(x, y)", lambda lib, x, y: lib.maximum(x, y), ops.maximum),
    Call("sum(x)", lambda lib, x, y: lib.sum(x), lambda x, y: ops.reduce_sum(x)),
    Call("x.max(axis=1)", lambda _, x, y: x.max(axis=1), lambda x, y: ops.reduce_max(x, axis=1)),
    Call("x + y, of transposed arrays", lambda _, x, y: x + y, view=lambda x: x.T),
    Call("x += y, of transposed arrays", add_in_place, view=lambda x: x.T),
    Call("x[1:] + y[1:]", lambda _, x, y: x[1:] + y[1:]),
    Call("x[:, 1:] + y[:, 1:]", lambda _, x, y: x[:, 1:] + y[:, 1:]),
    Call("x[:, 1:] += 1", add_to_columns),
    Call("x[:, 1] = y[0]", assign),
    Call("x.reshape(-1) * 2", lambda _, x, y: x.reshape(-1) * 2),
    Call("x.T * 2", lambda _, x, y: x.T * 2, lambda x, y: ops.transpose(x) * 2),
]


@contextmanager
def stream_held():
    """Nothing runs until the block ends, so the caller has the interpreter to itself."""
    started, release = threading.Event(), threading.Event()
    wgrt.current_stream().call(lambda: (started.set(), release.wait()))
    started.wait()
    try:
        yield
    finally:
        release.set()
        wait()


def seconds_to_submit(function, x, y, calls=100):
    with stream_held():
        started = time.perf_counter()
        for _ in range(calls):
            function(x, y)
        return (time.perf_counter() - started) / calls


def caller():
    rows = []
    for title, function, on_buffers, view in CALLS:
        values = random(16, 16), random(16, 16)
        contenders = {
            "buffers": (on_buffers or partial(function, None), *map(wgrt.array, values)),
            "arrays": (partial(function, xp), *(view(xp.asarray(view(each))) for each in values)),
        }
        expected = function(np, *values)
        for name, (own, x, y) in contenders.items():
            check(f"{title} on {name}", own(x, y), expected)
        rounds = [[seconds_to_submit(*each) for each in contenders.values()] for _ in range(61)]
        buffers, arrays = map(statistics.median, zip(*rounds, strict=True))
        # The machine's speed changes between rounds, and seldom within one.
        ratio = statistics.median(second / first for first, second in rounds)
        rows.append([title, f"{buffers * 1e6:.1f}", f"{arrays * 1e6:.1f}", f"{ratio:.2f}x"])
    title = "The caller's time for an operation (the goal is 1.3x at most)"
    harness.print_table(title, ["µs", "Buffer", "xp.Array", "ratio"], rows)


def heat_step(u):
    u[1:-1, 1:-1] += 0.2 * (
        u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
    )


HEAT_BY_ELEMENTS = """
@group(0) @binding(0) var<storage, read> u: array<f32>;
@group(0) @binding(1) var<storage, read_write> next: array<f32>;
@group(0) @binding(2) var<uniform> side: u32;

@compute @workgroup_size(64, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if any(id.xy >= vec2(side - 2u)) { return; }
  let at = (id.y + 1u) * side + id.x + 1u;
  next[at] = u[at] + 0.2 * (u[at + side] + u[at - side] + u[at + 1u] + u[at - 1u] - 4.0 * u[at]);
}
"""
# Only for a side that is a multiple of 4.
HEAT_BY_QUADS = """
@group(0) @binding(0) var<storage, read> u: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> next: array<vec4f>;
@group(0) @binding(2) var<uniform> side: u32;

@compute @workgroup_size(64, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let width = side / 4u;
  if id.x >= width || id.y >= side - 2u { return; }
  let at = (id.y + 1u) * width + id.x;
  let here = u[at];
  let right = vec4(here.yzw, u[at + 1u].x);
  let left = vec4(u[at - 1u].w, here.xyz);
  let change = 0.2 * (u[at + width] + u[at - width] + right + left - 4.0 * here);
  next[at] = select(here + change, here, vec4(id.x == 0u, false, false, id.x == width - 1u));
}
"""


def between_two_buffers(source, lanes, start):
    """A hand-written step, which saves the copy that a step in place needs."""
    side, grids = len(start), [wgrt.array(start), wgrt.array(start)]
    kernel = wgrt.Kernel(source, threads=(side // lanes, side))

    def step():
        kernel(grids[0], out=grids[1], side=side)
        grids.reverse()
        return grids[0]

    return keeping(step, np.asarray, wait)


def in_place(step, u):
    return keeping(lambda: step(u), lambda _: np.asarray(u), wait)


def heat():
    rows = []
    for side in (2048, 2047):
        start = random(side, side)
        prepared = {
            "traced": in_place(wgrt.pipeline(heat_step), xp.asarray(start)),
            "by elements": between_two_buffers(HEAT_BY_ELEMENTS, 1, start),
            "plain calls": in_place(heat_step, xp.asarray(start)),
            "NumPy": in_place(heat_step, start.copy()),
        }
        if side % 4 == 0:
            prepared["by quads"] = between_two_buffers(HEAT_BY_QUADS, 4, start)
        race = harness.race({name: each.run for name, each in prepared.items()}, rounds=15)
        for name, each in prepared.items():
            check(name, each.read(), prepared["NumPy"].read())
        before = wgrt.device().stats().dispatches
        prepared["traced"].run()
        dispatches = wgrt.device().stats().dispatches - before
        times = {name: median for name, (median, _) in race.items()}
        by_hand = min(times[name] for name in times if name.startswith("by "))
        names = ["traced", "by elements", "by quads", "plain calls", "NumPy"]
        figures = [milliseconds(times[name]) if name in times else "-" for name in names]
        rows.append([f"{side}²", *figures, dispatches, f"{times['traced'] / by_hand:.2f}x"])
    header = ["ms", *names, "traced dispatches", "traced over the faster shader"]
    harness.print_table("A heat step beside hand-written shaders (1.3x at most)", header, rows)


def scatter(x, indices, values):
    x[indices] = values
    return x


def add_at(lib, x, indices, values):
    x[...] = 0
    (np.add.at if lib is np else xp.add_at)(x, indices, values)
    return x


class Workload(NamedTuple):
    # Takes NumPy or `xp`, and then the arrays.
    function: Callable
    # Makes those of a length.
    arrays: Callable = lambda n: [random(n)]

    def prepare(self, lib, arrays):
        own = [lib.asarray(each, copy=True) for each in arrays]
        return keeping(lambda: self.function(lib, *own), np.asarray, wait)


WORKLOADS = {
    "sort": Workload(lambda lib, x: lib.sort(x)),
    "cumulative_sum": Workload(
        lambda lib, x: lib.cumulative_sum(x), lambda n: [np.rint(4 * random(n))]
    ),
    "where": Workload(
        lambda lib, *arrays: lib.where(*arrays), lambda n: [random(n) > 0.25, random(n), random(n)]
    ),
    "nonzero": Workload(lambda lib, mask: lib.nonzero(mask)[0], lambda n: [random(n) > 0.25]),
    "x[mask]": Workload(lambda _, x, mask: x[mask], lambda n: [random(n), random(n) > 0.25]),
    "unique_counts": Workload(
        lambda lib, x: lib.unique_counts(x).counts, lambda n: [np.rint(random(n) * n / 4)]
    ),
    "x[indices] = values": Workload(
        lambda _, *arrays: scatter(*arrays),
        lambda n: [random(n), GENERATOR.permutation(n), random(n)],
    ),
    "add_at": Workload(add_at, lambda n: [random(n), GENERATOR.integers(0, n, n), random(n)]),
}
# Its time grows as the square of the length, and is a tenth of a second at 16,384.
TOO_SLOW = {("ONNX Runtime", "cumulative_sum")}


def beside_peers():
    others = [peer for peer in peers.available() if peer.is_webgpu]
    names, rows = ["wgrt", *(peer.name for peer in others), "NumPy"], []
    for operation in ("sort", "cumulative_sum", "where"):
        workload = WORKLOADS[operation]
        arrays = workload.arrays(2**22)
        prepared = {"wgrt": workload.prepare(xp, arrays), "NumPy": workload.prepare(np, arrays)}
        for peer in others:
            if (peer.name, operation) in TOO_SLOW:
                print(f"{peer.name}'s {operation} is left out: it takes quadratic time", flush=True)
            else:
                prepared[peer.name] = peer.prepare(operation, arrays)
        # A peer's sort takes many seconds.
        rounds = 3 if operation == "sort" else 9
        race = harness.race({name: each.run for name, each in prepared.items()}, rounds)
        for name, each in prepared.items():
            check(f"{name}'s {operation}", each.read(), prepared["NumPy"].read())
        times = {name: median for name, (median, _) in race.items()}
        webgpu = min((times[peer.name] for peer in others if peer.name in times), default=None)
        ratios = [
            f"{each / times['wgrt']:.2f}x" if each else "-" for each in (webgpu, times["NumPy"])
        ]
        figures = [milliseconds(times[name]) if name in times else "-" for name in names]
        rows.append([operation, *figures, *ratios])
    header = ["ms", *names, "vs faster WebGPU peer", "vs NumPy"]
    harness.print_table("4M f32 values (the goal is 2x the faster peer)", header, rows)


def growth():
    rows = []
    for title, workload in WORKLOADS.items():
        inputs = {length: workload.arrays(length) for length in (10**6, 10**7)}
        prepared = {length: workload.prepare(xp, arrays) for length, arrays in inputs.items()}
        race = harness.race({length: each.run for length, each in prepared.items()}, rounds=5)
        for length, arrays in inputs.items():
            check(title, prepared[length].read(), workload.function(np, *arrays))
        small, large = (median for median, _ in race.values())
        rows.append([title, milliseconds(small), milliseconds(large), f"{large / small:.1f}x"])
    header = ["ms", "1M", "10M", "ratio"]
    harness.print_table("Ten times the values (the goal is 13x at most)", header, rows)


TABLES = {"caller": caller, "heat": heat, "peers": beside_peers, "growth": growth}


if __name__ == "__main__":
    harness.run_tables(TABLES, sys.argv[1:])
