import asyncio
import itertools
import threading

import anyio
import numpy as np
import pytest
import trio
from support import held

import wgrt


@pytest.fixture(params=["trio", "asyncio"])
def run(request):
    return lambda main: anyio.run(main, backend=request.param)


@pytest.fixture(params=["sync", "async"])
def source(request):
    class Async:
        def __init__(self, items):
            self._items = iter(items)

        def __aiter__(self):
            return self

        async def __anext__(self):
            await anyio.lowlevel.checkpoint()
            for item in self._items:
                return item
            raise StopAsyncIteration

    return iter if request.param == "sync" else Async


def frame(value):
    return np.full(3, value, np.float32)


def test_outputs_come_in_order_and_tuples_are_unpacked(run, source):
    async def main():
        async with wgrt.imap("add", source((frame(n), frame(100)) for n in range(20))) as results:
            return [(await each.read())[0] async for each in results]

    assert run(main) == list(range(100, 120))


def test_read_gives_arrays(run, source):
    both = wgrt.pipeline(lambda x: (x + 1, -x))

    async def main():
        async with wgrt.imap(both, source(map(frame, range(3))), read=True) as results:
            return [(first[0], second[0]) async for first, second in results]

    assert run(main) == [(1, 0), (2, -1), (3, -2)]


def test_only_a_few_items_are_pulled_ahead(run, source):
    pulled = itertools.count()

    async def main():
        frames = source(map(frame, pulled))
        async with wgrt.imap("scalar_mul", frames, ahead=3, scalar=2) as results:
            async for each in results:
                await anyio.sleep(0.005)
                if (await each.read())[0] == 8:
                    break

    run(main)
    assert 5 <= next(pulled) <= 5 + 3


def test_a_result_does_not_wait_for_the_next_item(run):
    seen, threads = threading.Event(), []

    def camera():
        threads.append(threading.get_ident())
        yield frame(1)
        assert seen.wait(60)
        yield frame(2)

    async def main():
        async with wgrt.imap("neg", camera()) as results:
            return [seen.set() async for _ in results]

    assert len(run(main)) == 2 and threads != [threading.get_ident()]


@pytest.mark.parametrize("error", [OSError, wgrt.DTypeError])
def test_an_error_comes_at_its_items_turn(run, source, error):
    def frames():
        yield from map(frame, range(2))
        if error is OSError:
            raise OSError("the disk is gone")
        yield np.ones(3, np.int32)

    async def main():
        seen = []
        with pytest.raises(error):
            async with wgrt.imap("exp", source(frames())) as results:
                async for each in results:
                    seen.append(each)
        return seen

    assert len(run(main)) == 2


def test_a_source_that_awaits_something_cancelled_raises_at_its_turn():
    async def frames():
        yield frame(1)
        download = asyncio.create_task(asyncio.Event().wait())
        download.cancel()
        yield await download

    async def main():
        async with wgrt.imap("neg", frames(), read=True) as results:
            assert (await anext(results))[0] == -1
            with pytest.raises(asyncio.CancelledError):
                await anext(results)

    asyncio.run(main())


async def test_a_shielded_consumer_is_told_that_its_source_was_cancelled():
    async def frames():
        yield await trio.sleep_forever()

    with trio.CancelScope() as scope:
        async with wgrt.imap("neg", frames()) as results:
            scope.cancel()
            with trio.CancelScope(shield=True), pytest.raises(wgrt.CommandCancelledError):
                await anext(results)


def test_leaving_cancels_the_rest(run, source, fresh_device):
    async def main():
        with held(), anyio.move_on_after(0.05):
            async with wgrt.imap("neg", source(itertools.repeat(wgrt.zeros(3)))) as results:
                await anext(results)
        await wgrt.synchronize()

    run(main)
    assert fresh_device.stats().dispatches == 0


def test_the_blocks_exception_is_not_wrapped(run, source):
    async def main():
        async with wgrt.imap("neg", source(map(frame, itertools.count()))):
            raise KeyError

    with pytest.raises(KeyError):
        run(main)


def test_bad_arguments_raise_at_the_call():
    for arguments, params in [((5,), {}), (([],), {"ahead": 0}), (([],), {"out": None})]:
        with pytest.raises(wgrt.ArgumentError, match="imap"):
            wgrt.imap("neg", *arguments, **params)
