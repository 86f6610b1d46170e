"""The workloads of `host.py`. They use only the first release's API, so that it can run them too.

Usage: python host_work.py. For each line of stdin, which is a function's name or else
`trace WORKLOAD STEPS`, it runs that work once and prints the seconds of one item.
"""

import functools
import itertools
import sys
import time

import numpy as np
import tracing
import trio

import wgrt
from wgrt import ops

FRAMES, LAYERS, ADDS = 40, 100, 400
_random = np.random.default_rng(0)


def _look():
    lut = wgrt.Lut(_random.random((33, 33, 33, 3), np.float32))
    return wgrt.pipeline(lambda image: ops.lut(ops.sharpen(ops.blur(image, sigma=2.0)), lut))


def _frame():
    return _random.integers(0, 256, (1080, 1920, 3), np.uint8)


def frames_one_by_one():
    look, frame = _look(), _frame()

    def run():
        for _ in range(FRAMES):
            look(frame).numpy()

    return run, FRAMES


def _through_imap(work, item, count, read):
    async def run():
        async with wgrt.imap(work, itertools.repeat(item, count), read=read) as results:
            async for _ in results:
                pass

    return functools.partial(trio.run, run), count


def frames_through_imap(count=FRAMES):
    return _through_imap(_look(), _frame(), count, read=True)


def _network():
    """Four dispatches a layer, each with weights of its own."""
    layers = [
        [wgrt.array(_random.random(shape, np.float32)) for shape in ((64, 64), 64)]
        for _ in range(LAYERS)
    ]

    def forward(x):
        for weight, bias in layers:
            x = ops.softmax(ops.relu(ops.add(ops.matmul(x, weight), bias)))
        return x

    return forward, wgrt.zeros((16, 64))


def _branches():
    """Twenty chains of twenty elementwise steps, whose results are all kept."""

    def forward(x):
        ends = []
        for branch in range(20):
            y = x
            for _ in range(10):
                y = ops.relu(y + branch)
            ends.append(y)
        return ends

    return forward, wgrt.zeros(1024)


def _ten_times(forward, x):
    def run():
        for _ in range(10):
            result = forward(x)
            wgrt.synchronize().result()
            del result

    return run, 10


def network_traced():
    forward, x = _network()
    return _ten_times(wgrt.pipeline(forward, fuse=False), x)


def network_through_imap():
    forward, x = _network()
    return _through_imap(wgrt.pipeline(forward, fuse=False), x, 40, read=False)


def network_as_calls():
    return _ten_times(*_network())


def branches_traced():
    forward, x = _branches()
    return _ten_times(wgrt.pipeline(forward, fuse=False), x)


def branches_as_calls():
    return _ten_times(*_branches())


def new_scalars():
    x, numbers = wgrt.zeros(256), itertools.count(0.5)

    def run():
        for _ in range(ADDS):
            ops.add(x, next(numbers))
        wgrt.synchronize().result()

    return run, ADDS


def many_buffers():
    total, buffers = wgrt.pipeline(lambda *each: each[0] + each[-1]), []
    buffers += (wgrt.zeros(4) for _ in range(2000))
    return lambda: total(*buffers).numpy(), 1


@functools.cache
def _ready(name):
    run, count = globals()[name]()
    for _ in range(3):
        run()
    return run, count


def _seconds(name, *arguments):
    if name == "trace":
        workload, steps = arguments
        return tracing.seconds_per_step(tracing.WORKLOADS[workload], int(steps))
    run, count = _ready(name)
    started = time.perf_counter()
    run()
    return (time.perf_counter() - started) / count


def main():
    for line in sys.stdin:
        print(_seconds(*line.split()), flush=True)


if __name__ == "__main__":
    main()
