"""The contract of a command: the same under trio, asyncio and plain threads."""

import asyncio
import concurrent.futures
import gc
import itertools
import queue
import threading
import weakref
from types import SimpleNamespace

import anyio
import numpy as np
import pytest
import trio
import trio.testing
from fake_gpu import Mix, fake_device
from support import held

import wgrt
from wgrt import ops
from wgrt.scheduler import waiting


class Trio:
    def run(self, test):
        trio.run(test)

    async def wait(self, command):
        return await command

    async def wait_briefly(self, command):
        try:
            with anyio.fail_after(0.02):
                await command
        except TimeoutError:
            return False
        return True


class Asyncio(Trio):
    def run(self, test):
        asyncio.run(test())


class Thread:
    def run(self, test):
        def drive():
            with pytest.raises(StopIteration):
                test().send(None)

        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            pool.submit(drive).result()

    async def wait(self, command):
        return command.result()

    async def wait_briefly(self, command):
        try:
            command.result(timeout=0.02)
        except TimeoutError:
            return False
        return True


def contract(test):
    @pytest.mark.parametrize(
        "caller", [Trio(), Asyncio(), Thread()], ids=lambda c: type(c).__name__
    )
    def under_each(caller):
        async def in_own_stream():
            with wgrt.Stream().use():
                await test(caller)

        caller.run(in_own_stream)

    return under_each


def ones():
    return wgrt.array(np.ones(8, np.float32))


def fail(message="boom"):
    raise ValueError(message)


@contract
async def test_a_command_gives_its_output(caller):
    command = wgrt.submit("add", ones(), 2)
    later = ops.neg(command.output)
    assert await caller.wait(command) is command.output
    assert (command.status, command.done(), command.exception()) == ("completed", True, None)
    assert not command.cancel()
    assert (await caller.wait(later.read()) == -3).all()


@contract
async def test_a_wait_that_is_given_up_leaves_the_work_running(caller):
    with held():
        command = wgrt.submit(ops.add, ones(), ones())
        assert not await caller.wait_briefly(command)
        assert (command.status, command.done()) == ("pending", False)
        assert not command._job.waiters
    assert (await caller.wait((await caller.wait(command)).read()) == 2).all()


@contract
async def test_cancelling_fails_the_readers_and_nothing_else(caller):
    x = ones()
    with held():
        command = wgrt.submit("add", x, 1)
        reader, other = wgrt.submit("neg", command.output), wgrt.submit("neg", x)
        assert command.cancel() and command.cancel()
        assert (command.status, command.done()) == ("cancelled", True)
        with pytest.raises(wgrt.CommandCancelledError, match="add was cancelled"):
            await caller.wait(command)
    with pytest.raises(wgrt.CommandCancelledError, match="add was cancelled"):
        await caller.wait(reader)
    assert reader.status == "failed"
    assert (await caller.wait(other.output.read()) == -1).all()


@contract
async def test_a_spoiled_buffer_recovers_where_it_is_overwritten(caller):
    x = ones()
    with held():
        wgrt.submit("neg", x[2:6], out=x[2:6]).cancel()
    assert (await caller.wait(x[:2].read()) == 1).all()
    x[2:5].fill(7)
    assert (await caller.wait(x[:5].read())).tolist() == [1, 1, 7, 7, 7]
    with pytest.raises(wgrt.CommandCancelledError):
        await caller.wait(x.read())
    ops.neg(ones(), out=x)
    assert (await caller.wait(x.read()) == -1).all()


@contract
async def test_synchronize_raises_each_unseen_failure_once(caller):
    stream = wgrt.current_stream()
    stream.call(fail, "first")
    with pytest.raises(ValueError, match="seen"):
        await caller.wait(stream.call(fail, "seen"))
    stream.call(fail, "second")
    for message in ("first", "second"):
        with pytest.raises(ValueError, match=message):
            await caller.wait(wgrt.synchronize())
    assert await caller.wait(wgrt.synchronize()) is None


@contract
async def test_done_callbacks_run_on_a_worker_thread(caller):
    calls = queue.SimpleQueue()
    with held():
        command = wgrt.submit("neg", ones())
        command.add_done_callback(lambda done: calls.put((done.result(), threading.get_ident())))
    await caller.wait(command)
    command.add_done_callback(lambda done: calls.put((done.result(), threading.get_ident())))
    for _ in range(2):
        output, thread = calls.get(timeout=60)
        assert output is command.output and thread != threading.get_ident()


@contract
async def test_ready_waits_while_the_queue_is_over_the_soft_mark(caller):
    x = ones()
    assert await caller.wait(wgrt.ready()) is None
    with held():
        for _ in range(1100):
            ops.neg(x, out=x)
        assert not await caller.wait_briefly(wgrt.ready())
        waiting = wgrt.ready()
    await caller.wait(waiting)
    await caller.wait(wgrt.synchronize())


@contract
async def test_a_bad_argument_raises_at_the_call(caller):
    x = ones()
    with pytest.raises(wgrt.ShapeError, match=r"add: shapes \(8,\) and \(3,\)"):
        wgrt.submit("add", x, x[:3])
    assert (await caller.wait((x + x).read()) == 2).all()
    await caller.wait(wgrt.synchronize())


async def test_every_await_is_a_checkpoint():
    command = wgrt.submit("neg", ones())
    for awaitable in (command, command, wgrt.ready(), wgrt.synchronize(), wgrt.open()):
        with trio.testing.assert_checkpoints():
            await awaitable
    with trio.CancelScope() as scope:
        scope.cancel()
        await command
    assert scope.cancelled_caught


def test_one_command_serves_successive_loops():
    async def give_up(command):
        with anyio.move_on_after(0.01):
            await command

    async def wait(command):
        return await command

    with held():
        command = wgrt.submit("neg", ones())
        trio.run(give_up, command)
        asyncio.run(give_up(command))
    assert asyncio.run(wait(command)) is trio.run(wait, command) is command.result()


def test_a_command_is_running_until_its_batch_completes():
    with fake_device() as device:
        x = wgrt.zeros(4, "u32")
        device._engine.gpu.running.clear()
        command = wgrt.submit(Mix(), x, x)
        while command.status == "pending":
            pass
        assert (command.status, command.cancel()) == ("running", False)
        device._engine.gpu.running.set()
        assert command.result() is command.output


def test_exception_behaves_as_in_concurrent_futures():
    stream = wgrt.Stream()
    assert repr(stream.call(fail).exception()) == "ValueError('boom')"
    with held(stream):
        command = stream.submit("neg", ones())
        with pytest.raises(TimeoutError, match="neg"):
            command.exception(timeout=0)
        command.cancel()
    with pytest.raises(wgrt.CommandCancelledError):
        command.exception()


def test_a_raised_failure_does_not_keep_the_callers_buffers_alive():
    with held():
        command = wgrt.submit("neg", ones())
        command.cancel()

    def wait():
        local = ones()
        with pytest.raises(wgrt.CommandCancelledError):
            command.result()
        return weakref.ref(local)

    local = wait()
    gc.collect()
    assert local() is None


def test_a_failure_that_is_never_raised_is_logged(caplog):
    with wgrt.Device():
        stream = wgrt.Stream()
        stream.call(fail, "unseen")
        stream.call(fail, "seen").exception()
    assert [str(record.exc_info[1]) for record in caplog.records] == ["unseen"]


def test_a_callback_that_raises_is_logged(caplog):
    logged = threading.Event()
    caplog.handler.addFilter(lambda record: logged.set() or True)
    wgrt.submit("neg", ones()).add_done_callback(lambda command: fail())
    assert logged.wait(60)


async def test_idle_work_starts_at_once_and_load_is_batched(fresh_device):
    x = ones()
    await wgrt.submit("add", x, x, out=x)
    before = fresh_device.stats()
    with held():
        for _ in range(200):
            ops.add(x, x, out=x)
    await wgrt.synchronize()
    after = fresh_device.stats()
    assert after.dispatches - before.dispatches == 200
    assert after.submissions - before.submissions <= 4
    assert after.compiles == before.compiles


@pytest.mark.parametrize("backend", ["trio", "asyncio"])
def test_work_completes_beside_a_task_that_never_sleeps(backend):
    async def spin():
        while True:
            sum(range(5000))
            await anyio.lowlevel.checkpoint()

    async def main():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(spin)
            x = ones()
            for _ in range(50):
                x = await wgrt.submit("add", x, 1)
            tasks.cancel_scope.cancel()
        return await x.read()

    assert (anyio.run(main, backend=backend) == 51).all()


@pytest.mark.parametrize(("apart", "lingers"), [(0.001, 2), (0.05, 0)])
def test_only_a_task_whose_waits_follow_closely_holds_its_loop(apart, lingers, monkeypatch):
    clock, blocked = itertools.count(1, apart), []
    monkeypatch.setattr(waiting, "time", SimpleNamespace(perf_counter=clock.__next__))
    monkeypatch.setattr(waiting, "block", lambda job, seconds: blocked.append(seconds))
    monkeypatch.setattr(waiting, "_LINGER_SECONDS", 0.0003)
    loop = SimpleNamespace(last_waiter=0, last_wait_began=0.0)
    for _ in range(3):
        waiting._linger(SimpleNamespace(done=False), loop, clock)
    assert len(blocked) == lingers
