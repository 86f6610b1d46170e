"""Replaying a capture, urgent work behind slow work, and the cost of many tasks and streams."""

import math
import statistics
import time

import numpy as np
import trio
from harness import print_table, race
from plain import LENGTH, Plain

import wgrt
from wgrt import ops

KERNELS, COMMANDS, SLOW_SECONDS = 200, 20_000, 5


def replay():
    plain, stream, holds = Plain(), wgrt.Stream(), {"replay": [], "single": []}
    total, ones = wgrt.zeros(LENGTH), wgrt.array(np.ones(LENGTH, np.float32))
    with stream.capture() as graph:
        for _ in range(KERNELS):
            total = stream.submit("add", total, ones).output

    def run(name, *work):
        started = time.perf_counter()
        command = wgrt.submit(*work)
        holds[name].append(time.perf_counter() - started)
        command.result()

    contenders = {
        "plain": lambda: plain.run(KERNELS),
        "replay": lambda: run("replay", graph),
        "plain again": lambda: plain.run(KERNELS),
        "single": lambda: run("single", "add", ones, ones),
    }
    times = {name: seconds for name, (seconds, _) in race(contenders, rounds=31).items()}
    assert (total.numpy() == KERNELS).all()
    plain.check()
    held, single = (statistics.median(holds[name]) for name in ("replay", "single"))
    print_table(
        f"Replaying {KERNELS} captured adds",
        ["measure", "wgrt", "beside", "ratio"],
        [
            (
                "holds the caller",
                f"{held * 1e6:.0f} µs",
                f"one submit: {single * 1e6:.0f} µs",
                f"{held / single:.1f} submits",
            ),
            (
                "in all",
                f"{times['replay'] * 1e3:.1f} ms",
                f"plain wgpu-py: {times['plain'] * 1e3:.1f} ms",
                f"{times['plain'] / times['replay']:.1f}x",
            ),
        ],
    )


def seconds_of(*work):
    wgrt.submit(*work).result()
    started = time.perf_counter()
    wgrt.submit(*work).result()
    return time.perf_counter() - started


def priority():
    slow, urgent = wgrt.Stream(priority=-1), wgrt.Stream(priority=1)
    small, large = wgrt.zeros(LENGTH), wgrt.zeros(2**24)
    seconds_of(ops.tanh, small)
    repeats = math.ceil(1.5 * SLOW_SECONDS / seconds_of(ops.tanh, large))
    square = wgrt.zeros((1024, 1024))
    side = 1024 * math.ceil((SLOW_SECONDS / seconds_of(ops.matmul, square, square)) ** (1 / 3))
    side = min(side, 8192)
    matrix = wgrt.zeros((side, side))
    # Compiling cannot be cut, so it is got out of the way.
    wgrt.submit(ops.matmul, matrix[:1024], matrix).result()
    loads = {
        f"{repeats} kernels": lambda: [slow.submit(ops.tanh, large) for _ in range(repeats)][-1],
        f"one {side}³ matmul": lambda: slow.submit(ops.matmul, matrix, matrix),
    }
    rows = []
    for label, start in loads.items():
        began, last, delays = time.perf_counter(), start(), []
        while not last.done():
            time.sleep(0.02)
            started = time.perf_counter()
            urgent.submit(ops.tanh, small).result()
            delays.append(time.perf_counter() - started)
        last.result()
        summary = (f"{each(delays) * 1e3:.0f}" for each in (statistics.median, max))
        rows.append((label, f"{time.perf_counter() - began:.1f}", len(delays), *summary))
    header = ["low-priority work", "seconds", "urgent ops", "median ms", "worst ms"]
    print_table("A tiny urgent op behind slow work", header, rows)


def scaling():
    ones = wgrt.array(np.ones(LENGTH, np.float32))

    async def tasks(count):
        async def task():
            for _ in range(COMMANDS // count):
                await wgrt.submit("add", ones, ones)

        async with trio.open_nursery() as nursery:
            for _ in range(count):
                nursery.start_soon(task)

    def streams(count):
        each = [wgrt.Stream() for _ in range(count)]
        for index in range(COMMANDS):
            last = each[index % count].submit("add", ones, ones)
        for done in [stream.synchronize() for stream in each]:
            done.result()
        assert (last.output.numpy() == 2).all()

    times = race(
        {
            "100 tasks": lambda: trio.run(tasks, 100),
            "10,000 tasks": lambda: trio.run(tasks, 10_000),
            "1 stream": lambda: streams(1),
            "1,000 streams": lambda: streams(1000),
        },
        rounds=3,
    )
    costs = [(name, seconds / COMMANDS * 1e6) for name, (seconds, _) in times.items()]
    rows = [
        (name, f"{c:.0f}", f"{c / costs[n // 2 * 2][1]:.2f}") for n, (name, c) in enumerate(costs)
    ]
    print_table(f"{COMMANDS:,} commands", ["from", "µs each", "relative"], rows)


if __name__ == "__main__":
    replay()
    priority()
    scaling()
