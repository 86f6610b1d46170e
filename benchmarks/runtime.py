"""What a command costs, how free the event loop stays, and how much memory a long run takes."""

import asyncio
import random
import statistics
import time

import numpy as np
import psutil
import trio
from harness import print_table, race
from plain import LENGTH, Plain

import wgrt
from wgrt import ops

ADDS = 1000


def commands():
    plain, holds = Plain(), {"wgrt": [], "plain": []}
    zeros, ones = wgrt.zeros(LENGTH), wgrt.array(np.ones(LENGTH, np.float32))

    async def awaited(count=ADDS):
        total = zeros
        for _ in range(count):
            total = await wgrt.submit("add", total, ones)
        assert count < ADDS or (await total.read() == count).all()
        return total

    async def chained():
        total, started = zeros, time.perf_counter()
        for _ in range(ADDS):
            total = wgrt.submit("add", total, ones).output
        holds["wgrt"].append(time.perf_counter() - started)
        assert (await total.read() == ADDS).all()

    async def tasks():
        totals = []

        async def task():
            totals.append(await awaited(ADDS // 100))

        async with trio.open_nursery() as nursery:
            for _ in range(100):
                nursery.start_soon(task)
        assert (await totals[-1].read() == ADDS // 100).all()

    @wgrt.pipeline
    def traced(total, step):
        for _ in range(ADDS):
            total = total + step
        return total

    def run_traced():
        assert (traced(zeros, ones).numpy() == ADDS).all()

    def plain_chained():
        started = time.perf_counter()
        for _ in range(ADDS):
            plain.add()
        holds["plain"].append(time.perf_counter() - started)
        plain.wait()

    times = race(
        {
            "plain, waiting": lambda: plain.run(ADDS, wait_each=True),
            "awaited": lambda: trio.run(awaited),
            "asyncio": lambda: asyncio.run(awaited()),
            "plain": plain_chained,
            "chained": lambda: trio.run(chained),
            "tasks": lambda: trio.run(tasks),
            "traced": run_traced,
        },
        rounds=15,
    )
    plain.check()
    for name, each in holds.items():
        times[f"{name} holds"] = (statistics.median(each[1:]), each[0])
    rows = [
        ("each awaited", "awaited", "plain, waiting"),
        ("each awaited, under asyncio", "asyncio", "plain, waiting"),
        ("chained, one await", "chained", "plain"),
        ("100 tasks, each awaiting 10", "tasks", "plain, waiting"),
        ("the same, beside plain with no waits", "tasks", "plain"),
        ("time that submitting holds the caller", "wgrt holds", "plain holds"),
        ("chained, as a traced pipeline", "traced", "plain"),
    ]
    print_table(
        f"{ADDS:,} adds of {LENGTH} elements",
        ["work", "wgrt µs/add", "plain wgpu-py µs/add", "ratio", "first run, ms"],
        [
            (
                label,
                f"{times[ours][0] / ADDS * 1e6:.1f}",
                f"{times[theirs][0] / ADDS * 1e6:.1f}",
                f"{times[theirs][0] / times[ours][0]:.1f}x",
                f"{times[ours][1] * 1e3:.0f}",
            )
            for label, ours, theirs in rows
        ],
    )


async def heartbeat_delays(work):
    delays = []

    async def heartbeat():
        while True:
            due = trio.current_time() + 0.002
            await trio.sleep_until(due)
            delays.append(trio.current_time() - due)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(heartbeat)
        await trio.sleep(0.01)
        await work()
        nursery.cancel_scope.cancel()
    return delays


async def responsiveness():
    large, small = wgrt.zeros(2**24), wgrt.zeros(LENGTH)
    await wgrt.submit(ops.tanh, large, out=large)
    await wgrt.submit(ops.tanh, small)

    async def keep_busy():
        until = trio.current_time() + 3
        while trio.current_time() < until:
            for _ in range(10):
                ops.tanh(large, out=large)
            await wgrt.synchronize()

    # New constants each time, so that no shader cache has them.
    terms = (f"tanh(x + {random.random()})" for _ in range(150))
    new_kernel = wgrt.elementwise(" + ".join(terms), inputs=["x"])
    # Reading so long an expression takes the caller tens of milliseconds, which is not compiling.
    wgrt.Pipeline().add(new_kernel, small)

    async def spin():
        while True:
            until = time.perf_counter() + 0.0005
            while time.perf_counter() < until:
                pass
            await trio.lowlevel.checkpoint()

    async def completion_delays():
        delays = []
        async with trio.open_nursery() as nursery:
            nursery.start_soon(spin)
            for _ in range(200):
                started = time.perf_counter()
                await wgrt.submit(ops.tanh, small)
                delays.append(time.perf_counter() - started)
            nursery.cancel_scope.cancel()
        return delays

    measured = {
        "a heartbeat, with nothing to do": await heartbeat_delays(lambda: trio.sleep(3)),
        "a heartbeat, while the GPU is busy for 3 s": await heartbeat_delays(keep_busy),
        "a heartbeat, while a kernel compiles": await heartbeat_delays(
            lambda: wgrt.submit(new_kernel, small)
        ),
        "a command, beside a task that never sleeps": await completion_delays(),
    }
    print_table(
        "Delays under trio",
        ["of", "samples", "median ms", "worst ms"],
        [
            (label, len(each), f"{statistics.median(each) * 1e3:.1f}", f"{max(each) * 1e3:.1f}")
            for label, each in measured.items()
        ],
    )


def resident_mib():
    return psutil.Process().memory_info().rss / 2**20


async def memory():
    rows = []
    with wgrt.Device() as device:
        total = wgrt.zeros(LENGTH)
        for count in range(1, 100_001):
            await wgrt.ready()
            total = total + 1
            if count in (10_000, 50_000, 100_000):
                assert (await total.read() == count).all()
                rows.append((f"after {count:,} submissions", device.memory(), resident_mib()))
        total = wgrt.zeros(2**18)
        for _ in range(10_000):
            total = total + 1
        assert (await total.read() == 10_000).all()
        rows.append(("after 10,000 unawaited ops on 1 MiB", device.memory(), resident_mib()))
    print_table(
        "Memory",
        ["when", "device peak, MiB", "process, MiB"],
        [(label, f"{used.peak / 2**20:.3f}", f"{resident:.1f}") for label, used, resident in rows],
    )


if __name__ == "__main__":
    commands()
    trio.run(responsiveness)
    trio.run(memory)
