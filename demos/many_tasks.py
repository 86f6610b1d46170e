"""A hundred trio tasks share the GPU, while a heartbeat shows that the event loop stays free."""

import numpy as np
import trio

import wgrt

TASKS, STEPS = 100, 50


async def count_up(step, totals):
    total = wgrt.zeros(4096)
    steps = wgrt.array(np.full(4096, step, np.float32))
    for _ in range(STEPS):
        total = await wgrt.submit("add", total, steps)
    totals[step] = await total.read()


async def heartbeat(delays):
    while True:
        due = trio.current_time() + 0.005
        await trio.sleep_until(due)
        delays.append(trio.current_time() - due)


async def main():
    device = await wgrt.open()
    totals, delays, started = {}, [], trio.current_time()
    async with trio.open_nursery() as background:
        background.start_soon(heartbeat, delays)
        async with trio.open_nursery() as workers:
            for step in range(TASKS):
                workers.start_soon(count_up, step, totals)
        background.cancel_scope.cancel()
    right = sum((total == step * STEPS).all() for step, total in totals.items())
    stats = device.stats()
    print(device.adapter)
    print(f"{right} of {TASKS} tasks got the right total in {trio.current_time() - started:.2f} s")
    print(f"{stats.dispatches} adds went out in {stats.submissions} command buffers")
    print(f"The heartbeat was at most {max(delays, default=0) * 1e3:.1f} ms late")


if __name__ == "__main__":
    trio.run(main)
