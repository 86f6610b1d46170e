import itertools
import threading

import numpy as np
import pytest
import trio
from support import held

import wgrt
from wgrt import ops
from wgrt.gpu import pacing


def fail(message="boom"):
    raise ValueError(message)


def test_a_stream_describes_itself():
    first, second = wgrt.Stream(priority=3), wgrt.Stream()
    assert (first.priority, first.device, first.idle) == (3, wgrt.device(), True)
    assert first.id != second.id and first.fork().priority == 3
    with held(first):
        assert not first.idle and second.idle
    first.synchronize().result()
    assert first.idle


async def test_each_task_has_its_own_current_stream():
    shared = wgrt.Stream()

    async def task(stream):
        async with stream:
            await trio.sleep(0.001)
            assert wgrt.current_stream() is stream
        assert wgrt.current_stream() is wgrt.device().default_stream

    async with trio.open_nursery() as nursery:
        for stream in (shared, wgrt.Stream(), shared):
            nursery.start_soon(task, stream)


def test_urgent_work_overtakes_a_long_kernel(fresh_device, monkeypatch):
    """The kernel is made to look long. Were it one command buffer, nothing could come between."""
    large, small = wgrt.zeros(2**23), wgrt.zeros(4)
    wgrt.submit("add", small, 1).result()
    monkeypatch.setattr(pacing, "learn", lambda *arguments: None)
    for program in fresh_device._engine.gpu.compiled.values():
        program.rate.seconds = 1e-6
    before = fresh_device.stats().submissions
    slow = wgrt.Stream(priority=-1).submit("add", large, 1)
    while slow.status == "pending":
        pass
    wgrt.Stream(priority=1).submit("add", small, 1).result()
    assert slow.status == "running"
    assert (slow.result().numpy() == 1).all()
    assert fresh_device.stats().submissions - before > 500


def test_cancel_withdraws_unstarted_work():
    x, stream = wgrt.array([1.0]), wgrt.Stream()
    with held(stream):
        commands = [stream.submit("neg", x) for _ in range(3)]
        assert stream.cancel() == 3
    assert [command.status for command in commands] == ["cancelled"] * 3
    assert stream.submit("neg", x).result().numpy() == -1
    stream.synchronize().result()


async def test_a_scope_drains():
    async with wgrt.Stream() as stream:
        command = wgrt.submit("neg", wgrt.array([1.0]))
    with wgrt.Stream():
        other = wgrt.submit("neg", command.output)
    assert stream.idle and command.status == other.status == "completed"


async def test_a_scope_raises_its_unseen_failures():
    with pytest.raises(ValueError, match="only"):
        async with wgrt.Stream() as stream:
            stream.call(fail, "only")
    with pytest.raises(wgrt.FailureGroup) as group, stream:
        stream.call(fail, "first")
        stream.call(fail, "second")
    assert list(map(str, group.value.exceptions)) == ["first", "second"]
    await stream.synchronize()


def test_the_blocks_own_exception_wins(caplog):
    with pytest.raises(KeyError), wgrt.Stream() as stream:
        stream.call(fail)
        raise KeyError
    assert stream.idle and "boom" in caplog.text


@pytest.mark.parametrize("in_body", [True, False])
async def test_a_timeout_sheds_the_scopes_work(in_body):
    stream = wgrt.Stream()
    with held(stream):
        with trio.move_on_after(0.01):
            async with stream:
                command = wgrt.submit("neg", wgrt.zeros(1))
                if in_body:
                    await command
        assert command.status == "cancelled"


def test_ctrl_c_sheds_the_scopes_work():
    stream = wgrt.Stream()
    with held(stream), pytest.raises(KeyboardInterrupt), stream:
        command = wgrt.submit("neg", wgrt.zeros(1))
        raise KeyboardInterrupt
    assert command.status == "cancelled"


@pytest.mark.parametrize("link", ["event", "call", "fork", "join", "other device"])
def test_streams_can_be_ordered_without_shared_data(link, kernel_devices):
    order, first = [], wgrt.Stream(priority=-1)
    second = wgrt.Stream(1, kernel_devices["native"] if link == "other device" else None)
    with held(first):
        call = first.call(order.append, "first")
        if link == "fork":
            second = first.fork()
        elif link == "join":
            second.join(first)
        else:
            second.wait_for(call if link == "call" else first.record())
        last = second.call(order.append, "second")
        with pytest.raises(TimeoutError):
            last.result(0.02)
    last.result()
    assert order == ["first", "second"]


def test_waiting_for_a_failed_command_is_not_a_failure():
    first, second = wgrt.Stream(), wgrt.Stream()
    with held(first):
        failing = first.call(fail)
        second.wait_for(failing)
    assert second.synchronize().result() is None
    assert isinstance(failing.exception(), ValueError)


def test_a_cancelled_wait_frees_its_stream():
    first, second = wgrt.Stream(), wgrt.Stream()
    with held(first):
        second.wait_for(first.call(int))
        with pytest.raises(TimeoutError):
            second.record().result(0.02)
        second.cancel()
        assert second.call(int, "7").result(60) == 7


def test_call_sees_buffers_as_they_were_at_that_point():
    x, stream = wgrt.array([1, 2, 3], "u8"), wgrt.Stream()
    with held(stream):
        call = stream.call(lambda a, b, c: (a.tolist(), b[0].tolist(), c), x, [x[1:]], "plain")
        x.fill(9)
    assert call.result() == ([1, 2, 3], [2, 3], "plain")
    assert stream.call(threading.get_ident).result() != threading.get_ident()


def test_a_call_that_raises_fails_alone():
    stream = wgrt.Stream()
    failing, exiting, later = stream.call(fail), stream.call(exit), stream.call(int, "3")
    assert later.result() == 3
    with pytest.raises(ValueError, match="boom") as raised:
        failing.result()
    assert raised.traceback[-1].name == "fail"
    assert "SystemExit" in str(exiting.exception())


def test_a_slow_call_holds_back_no_other_stream():
    with held(wgrt.Stream(priority=9)):
        assert (wgrt.array([1.0]) + 1).numpy() == 2


def test_a_call_may_wait_for_other_work():
    x = wgrt.array([1.0])
    assert wgrt.Stream().call(lambda: (x + 1).numpy()).result() == 2


def test_a_call_that_waits_for_work_behind_itself_raises():
    x, stream, queued = wgrt.zeros(1), wgrt.Stream(), threading.Event()

    async def await_own_stream():
        await stream.record()

    def read_what_comes_later():
        queued.wait()
        return x.numpy()

    calls = [
        stream.call(read_what_comes_later),
        stream.call(lambda: stream.synchronize().result()),
        stream.call(trio.run, await_own_stream),
    ]
    stream.submit("add", x, 1, out=x)
    queued.set()
    for call in calls:
        with pytest.raises(wgrt.DeadlockError, match="cannot start until it returns"):
            call.result(60)
    assert x.numpy() == 1


def test_two_calls_that_wait_for_each_other_do_not_hang():
    first, second, both = wgrt.Stream(), wgrt.Stream(), threading.Barrier(2)

    def wait_for(stream):
        both.wait()
        stream.record().result()

    calls = [first.call(wait_for, second), second.call(wait_for, first)]
    errors = [type(call.exception(60)) for call in calls]
    assert set(errors) == {wgrt.DeadlockError, type(None)}


def test_call_raw_works_with_other_wgpu_code():
    def double_up(device, source, target):
        data = device.queue.read_buffer(source)
        device.queue.write_buffer(target, 0, bytes(data) * 2)
        return source.size

    x, y = wgrt.array([1.0, 2.0]) + 1, wgrt.zeros(4)
    command = wgrt.current_stream().call_raw(double_up, x, y)
    assert (-y).numpy().tolist() == [-2, -3, -2, -3]
    assert command.result() == 8


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda device, buffer: buffer.destroy(), wgrt.ArgumentError),
        (lambda device, buffer: buffer.map_sync("READ"), wgrt.ArgumentError),
        (lambda device, buffer: wgrt.array([1.0]).numpy(), wgrt.DeadlockError),
    ],
)
def test_call_raw_refuses_what_would_abort_or_hang(misuse, error):
    x = wgrt.zeros(1)
    with pytest.raises(error):
        wgrt.current_stream().call_raw(misuse, x).result()
    assert ops.neg(np.ones(1, np.float32), out=x).numpy() == -1


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda stream: wgrt.Stream("high"), "priority"),
        (lambda stream: wgrt.Stream(device=0), "wgrt.Device"),
        (lambda stream: stream.wait_for(stream), "wgrt.Command"),
        (lambda stream: stream.join(None), "wgrt.Stream"),
        (lambda stream: stream.call(5), "plain function"),
        (lambda stream: stream.call(trio.sleep, 1), "plain function"),
        (lambda stream: stream.call_raw(print, 1), "must be buffers"),
        (lambda stream: stream.call_raw(print, wgrt.zeros(4)[1:]), "slice"),
    ],
)
def test_bad_arguments_raise_at_the_call(misuse, message):
    with pytest.raises(wgrt.ArgumentError, match=message):
        misuse(wgrt.Stream())


def test_overlapping_blocks_of_one_stream_each_end_their_own_scope():
    stream = wgrt.Stream()

    def is_current(count):
        with stream:
            for _ in range(count):
                yield wgrt.current_stream() is stream

    assert list(itertools.zip_longest(is_current(1), is_current(3)))[-1] == (None, True)
    assert wgrt.current_stream() is not stream


def test_a_block_may_be_entered_by_hand():
    def enter(manager):
        leave = manager.__exit__
        return leave == manager.__exit__ and manager.__enter__()

    stream = enter(wgrt.Stream())
    assert wgrt.current_stream() is stream
    stream.__exit__(None, None, None)
    assert wgrt.current_stream() is not stream
