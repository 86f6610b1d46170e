"""Ctrl-C at any place arrives, and leaves the runtime working."""

import ast
import asyncio
import contextlib
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import anyio
import numpy as np
import pytest
import trio
from fake_gpu import Mix, fake_device
from interrupting import finalizers_run_by, interrupts
from support import held

import wgrt
from wgrt import ops
from wgrt.runtime import channel
from wgrt.scheduler import waiting
from wgrt.scheduler.interrupts import Lock
from wgrt.scheduler.promise import signal
from wgrt.scheduler.thread import DriverThread

# An interrupt can part a coroutine from its `await`.
pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
PATIENCE = 60
mix = Mix()


class World:
    """What the scenarios use, and what must hold after each."""

    def __init__(self, device, other_thread):
        self.device, self._other_thread = device, other_thread
        self.stream, self.x = wgrt.Stream(), wgrt.array(np.uint32([1]))
        self.other_device = fake_device()
        self.report = wgrt.profile()

    def check(self, interrupt):
        where = interrupt.where
        assert wgrt.device() is self.device, where
        assert wgrt.current_stream() is self.device.default_stream, where
        assert self.stream.capture_status == "none", where
        self.stream.submit(mix, self.x, self.x).result(PATIENCE)
        assert not channel.watchers, where
        assert mix(self.x, self.x).read().result(PATIENCE) == 4, where
        # The locks are reentrant, so only another thread finds one that was left held.
        self._other_thread.submit(lambda: self._in_device(wgrt.ready).result()).result(PATIENCE)

    def _in_device(self, function):
        with self.device.use():
            return function()


@pytest.fixture
def world():
    with fake_device() as device, ThreadPoolExecutor(1) as other_thread:
        world = World(device, other_thread)
        yield world
        world.other_device.close()


def stream_scope(world):
    with world.stream:
        mix(world.x, world.x)


def stream_scope_that_raises(world):
    with contextlib.suppress(KeyError), world.stream:
        mix(world.x, world.x)
        raise KeyError


def nested_uses(world):
    with world.stream.use(), world.other_device.use(), world.stream.use():
        pass


def staged_map(world):
    with world.x.map("rw") as view:
        view[0] = 1


def capture(world):
    with world.stream.capture(), world.stream.use():
        world.stream.join(world.stream.fork())
        mix(world.x, world.x)


def profile(world):
    with world.report:
        mix(world.x, world.x)


def new_plan(world):
    with world.other_device.use():
        x = wgrt.zeros(1, "u32")
    Mix()(x, x)


def trace(world):
    wgrt.pipeline(lambda x: mix(x, x))(world.x)


def ready(world):
    wgrt.ready().result()


def host_function(world):
    world.stream.call(len, world.x).result()


@pytest.mark.parametrize(
    "scenario",
    [
        stream_scope,
        stream_scope_that_raises,
        nested_uses,
        staged_map,
        capture,
        profile,
        new_plan,
        trace,
        ready,
        host_function,
    ],
)
def test_an_interrupt_leaves_no_state_on(world, scenario):
    scenario(world)
    for interrupt in interrupts():
        with interrupt:
            scenario(world)
        world.check(interrupt)


async def async_stream_scope(world):
    async with world.stream:
        await wgrt.submit(mix, world.x, world.x)


async def async_map(world):
    async with world.x.map("rw"):
        pass


async def async_profile(world):
    async with world.report:
        mix(world.x, world.x)


@pytest.mark.parametrize("library", ["trio", "asyncio"])
@pytest.mark.parametrize("scenario", [async_stream_scope, async_map, async_profile])
def test_an_interrupt_in_a_task_leaves_no_state_on(world, scenario, library):
    async def main():
        await scenario(world)
        for interrupt in interrupts():
            with interrupt:
                await scenario(world)
            world.check(interrupt)

    anyio.run(main, backend=library)


def test_an_interrupt_leaves_no_shared_map_open():
    x = wgrt.array([1.0])
    for interrupt in interrupts():
        with interrupt, x.map("rw"):
            pass
        assert x.read().result(PATIENCE) == 1, interrupt.where


def test_an_interrupted_device_block_is_left_and_the_device_can_be_closed(world):
    for interrupt in interrupts():
        device = fake_device()
        with interrupt, device:
            pass
        world.check(interrupt)
        assert not device.closed or waiting.block(device._engine.driver.ended, PATIENCE), (
            interrupt.where
        )
        device.close()
        assert device._engine.driver.ended.done, interrupt.where


def test_a_profile_ends_after_an_interrupt_that_was_caught_inside_it(world):
    for interrupt in interrupts():
        with wgrt.profile() as report, interrupt:
            mix(world.x, world.x)
        assert "not finished" not in str(report)


def test_an_interrupted_cancel_wakes_every_waiter_once(world):
    async def main():
        for interrupt in interrupts():
            calls, called = [], threading.Event()
            with held(world.stream):
                command = world.stream.submit(mix, world.x, world.x)
                command.add_done_callback(lambda _, c=calls, e=called: (c.append(1), e.set()))
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(waiting.wait, command._job)
                    while len(command._job.waiters) < 2:
                        await trio.lowlevel.checkpoint()
                    with interrupt:
                        command.cancel()
                    if command.status == "pending":
                        command.cancel()
            assert called.wait(PATIENCE) and calls == [1], interrupt.where

    trio.run(main)


def test_an_interrupt_leaves_no_lock_held():
    lock = Lock()
    with ThreadPoolExecutor(1) as other_thread:
        for interrupt in interrupts():
            with interrupt, lock, lock:
                pass
            assert other_thread.submit(lock.acquire, False).result(), interrupt.where
            other_thread.submit(lock.release).result()


def test_no_loop_is_directly_under_a_lock():
    """Python can skip `__exit__` at the end of a turn, where `interrupts` cannot strike."""
    loops = ast.For | ast.While | ast.comprehension
    blocks = [
        (f"{file.name}:{node.lineno}", node)
        for file in Path(wgrt.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.With) and ast.unparse(node.items[0].context_expr).endswith("lock")
    ]
    assert blocks
    for where, block in blocks:
        assert not any(isinstance(node, loops) for node in ast.walk(block)), where


def test_a_thread_whose_start_was_interrupted_starts_once():
    for interrupt in interrupts():
        thread, idents, done = DriverThread("test", ends_when_empty=False), set(), signal()
        with interrupt:
            thread.start()
        thread.start()
        for _ in range(20):
            thread.post(lambda idents=idents: idents.add(threading.get_ident()))
        thread.post(lambda done=done: waiting.finish([done]))
        assert waiting.block(done, PATIENCE) and len(idents) == 1
        thread.post(lambda thread=thread: setattr(thread, "_ends_when_empty", True))


@pytest.mark.parametrize("timeout", [None, 3600, float("inf")])
def test_a_wait_comes_back_to_python_often(timeout, monkeypatch):
    """On Windows, that is the only place where Ctrl-C is noticed."""
    job, slices = signal(), []

    class RecordingLock:
        def acquire(self, timeout=None):
            if timeout is not None:
                slices.append(timeout)
                job.done = len(slices) == 3
            return job.done

    fake = SimpleNamespace(Lock=RecordingLock, TIMEOUT_MAX=threading.TIMEOUT_MAX)
    monkeypatch.setattr(waiting, "threading", fake)
    assert waiting.block(job, timeout)
    assert len(slices) == 3 and max(slices) <= 0.25


def used_buffer():
    return wgrt.submit("neg", wgrt.zeros(4)).result()


def failed_load():
    command = wgrt.image.load(b"no image")
    command.exception()
    return command


def used_lut():
    lut = wgrt.Lut(np.zeros((2, 2, 2, 3), np.float32))
    ops.lut(np.zeros((1, 1, 3), np.float32), lut).numpy()
    return lut


def used_loop():
    async def wait():
        await wgrt.synchronize()

    with contextlib.closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(wait())
    return loop


def used_model():
    class Model:
        @wgrt.pipeline
        def forward(self, x):
            return -x

    model = Model()
    model.forward(wgrt.zeros(1)).numpy()
    return model


@pytest.mark.parametrize(
    "make", [used_buffer, failed_load, fake_device, used_lut, used_loop, used_model]
)
def test_dropping_runs_no_python_in_which_an_interrupt_would_be_lost(make):
    gc.collect()
    kept = [make()]
    wgrt.synchronize().result()
    gc.collect()
    assert finalizers_run_by(kept.clear) + finalizers_run_by(gc.collect) == []


def test_a_dropped_device_closes():
    ended = fake_device()._engine.driver.ended
    # The thread that opened it may not have let go of it yet.
    while not waiting.block(ended, 0.01):
        gc.collect()
