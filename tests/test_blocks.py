"""The context managers, used in other ways than a plain `with`."""

import contextlib
import gc

import pytest
import trio

import wgrt


def test_a_block_without_a_with_statement_lasts_until_it_is_left():
    stream, x = wgrt.Stream(), wgrt.zeros(1)
    with contextlib.ExitStack() as stack:
        stack.enter_context(stream)
        stack.enter_context(x.map())
        gc.collect()
        assert wgrt.current_stream() is stream
        with pytest.raises(wgrt.BufferMappedError):
            x.read()
    assert hasattr(stream, "__exit__")
    stream.__enter__()
    assert wgrt.current_stream() is stream
    stream.__exit__(None, None, None)
    assert wgrt.current_stream() is wgrt.device().default_stream and x.numpy() == 0


def test_use_and_capture_decorate_functions():
    stream, graph, x = wgrt.Stream(), wgrt.Pipeline(), wgrt.zeros(1)

    @wgrt.device().use()
    @stream.use()
    @stream.capture(into=graph)
    def record():
        x.fill(1)

    record()
    record()
    assert len(graph.steps) == 2 and x.numpy() == 0


def test_generators_may_leave_in_any_order():
    def using(stream):
        with stream.use():
            yield

    outer, first, second = wgrt.Stream(), wgrt.Stream(), wgrt.Stream()
    with outer:
        generators = [using(first), using(second)]
        for generator in generators:
            next(generator)
        generators[0].close()
        assert wgrt.current_stream() is second
        generators[1].close()
        assert wgrt.current_stream() is outer


async def test_a_task_keeps_the_stream_of_the_block_that_started_it():
    has_left, seen = trio.Event(), []

    async def look():
        await has_left.wait()
        seen.append(wgrt.current_stream())

    async with trio.open_nursery() as nursery:
        async with wgrt.Stream() as stream:
            nursery.start_soon(look)
        has_left.set()
    assert seen == [stream]
