"""How long the first call of a traced pipeline holds its caller: tracing, fusing and lowering.

Each workload takes a number of kernel calls, and gives a new pipeline and its arguments. They use
only what every version of wgrt has, so that two versions can be timed in turn.

    python benchmarks/tracing.py [STEPS [WORKLOAD...]]
"""

import gc
import sys
import time

import wgrt
from wgrt import ops

LENGTH, WIDTH = 1024, 64
SCALE = """
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> gain: f32;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x < arrayLength(&y) { y[id.x] = x[id.x] * gain; }
}"""


def chain(steps, fuse=True):
    """Elementwise steps, each with a scalar of its own."""

    def function(x):
        for step in range(steps // 2):
            x = x * (1 + step / 2**20) + step
        return x

    return wgrt.pipeline(function, fuse=fuse), [wgrt.zeros(LENGTH)]


def unfused_chain(steps):
    return chain(steps, fuse=False)


def in_place(steps):
    def function(x):
        for _ in range(steps):
            x += 1

    return wgrt.pipeline(function), [wgrt.zeros(LENGTH)]


def independent_chains(steps):
    """Four steps from each of many arguments."""

    def function(inputs):
        return [ops.softmax(ops.relu(x * 2 + 1)) for x in inputs]

    return wgrt.pipeline(function), [[wgrt.zeros(LENGTH) for _ in range(steps // 4)]]


def network(steps):
    """Five steps a layer, with weights that it closes over."""
    layers = [
        (wgrt.zeros((WIDTH, WIDTH)), *(wgrt.zeros(WIDTH) for _ in range(3)))
        for _ in range(steps // 5)
    ]

    def function(x):
        for weights, bias, gain, shift in layers:
            x = ops.softmax(ops.layer_norm(ops.gelu(x @ weights + bias), gain, shift))
        return x

    return wgrt.pipeline(function), [wgrt.zeros((32, WIDTH))]


def closed_over_buffers(steps):
    terms = [wgrt.zeros(LENGTH) for _ in range(steps)]
    return wgrt.pipeline(lambda x: sum(terms, x)), [wgrt.zeros(LENGTH)]


def many_arguments(steps):
    terms = [wgrt.zeros(LENGTH) for _ in range(steps)]
    return wgrt.pipeline(lambda x, terms: sum(terms, x)), [wgrt.zeros(LENGTH), terms]


def custom_kernels(steps):
    """A shader and an expression by turns, each with a new parameter."""
    scale = wgrt.Kernel(SCALE)
    shift = wgrt.elementwise("x + by", params={"by": 0.0})

    def function(x):
        for step in range(steps // 2):
            x = shift(scale(x, gain=1 + step / 2**20), by=step / 2)
        return x

    return wgrt.pipeline(function), [wgrt.zeros(LENGTH)]


WORKLOADS = {
    workload.__name__: workload
    for workload in (
        chain,
        unfused_chain,
        in_place,
        independent_chains,
        network,
        closed_over_buffers,
        many_arguments,
        custom_kernels,
    )
}


def seconds_per_step(workload, steps):
    """The caller's CPU time, once shader files have been read. It is planned, and never run."""
    for count in (20, steps):
        pipeline, arguments = workload(count)
        gc.collect()
        started = time.thread_time()
        wgrt.Pipeline().add(pipeline, *arguments)
        seconds = time.thread_time() - started
    return seconds / steps


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 2000
    for name in sys.argv[2:] or WORKLOADS:
        print(f"{name:22}{seconds_per_step(WORKLOADS[name], steps) * 1e6:8.0f} µs a step")
