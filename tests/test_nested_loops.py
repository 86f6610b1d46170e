"""One async library inside another."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trio

import wgrt


async def work():
    async def frames():
        for value in range(3):
            await checkpoint()
            yield np.float32([value])

    async def checkpoint():
        await wgrt.Stream().call(int)

    async with wgrt.Stream(), wgrt.imap("neg", frames(), read=True) as results:
        assert [each[0] async for each in results] == [0, -1, -2]
    return "worked"


def run(library, main):
    if library == "trio":
        return trio.run(main)
    # Windows' default loop takes the signals' wake-up socket, and trio cannot start inside that.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(main())


@pytest.mark.parametrize(("outer", "inner"), [("trio", "asyncio"), ("asyncio", "trio")])
def test_a_loop_inside_a_task_of_the_other_library(outer, inner):
    async def main():
        return [await work(), run(inner, work), await work()]

    # On Windows's main thread, both libraries would claim the signal wake-up socket.
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(run, outer, main).result() == ["worked"] * 3


def test_trio_as_a_guest_of_asyncio():
    async def main():
        loop = asyncio.get_running_loop()
        guest = loop.create_future()
        trio.lowlevel.start_guest_run(
            work,
            run_sync_soon_threadsafe=loop.call_soon_threadsafe,
            done_callback=guest.set_result,
            host_uses_signal_set_wakeup_fd=True,
        )
        return [await work(), (await guest).unwrap()]

    assert asyncio.run(main()) == ["worked"] * 2


def test_a_command_cannot_be_awaited_without_a_loop():
    with pytest.raises(RuntimeError, match="under trio or asyncio"):
        next(wgrt.synchronize().__await__())
