"""Metal's way of waiting, and the command buffers that macOS kills.

Nothing in either is particular to Metal, so they run on the fake GPU and on the real driver.
"""

import dataclasses
import itertools
import threading
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from fake_gpu import FakeGpu, Mix
from support import held

import wgrt
from wgrt import ops
from wgrt.gpu import polling


@pytest.mark.parametrize("seconds", [0, 1e-4, 5e-4, 0.01, 3])
def test_polling_spins_briefly_and_is_never_very_late(monkeypatch, seconds):
    clock, sleeps = SimpleNamespace(now=0.0), []

    def sleep(length):
        sleeps.append(length)
        clock.now += length

    def poll():
        clock.now += 1e-6
        return clock.now >= seconds

    monkeypatch.setattr(
        polling, "time", SimpleNamespace(perf_counter=lambda: clock.now, sleep=sleep)
    )
    polling.wait_until(poll)
    assert seconds <= clock.now <= seconds + min(seconds / 8, 0.001) + 2e-6
    assert clock.now - sum(sleeps) < 0.0003 + seconds / 100


class FakeMetal(FakeGpu):
    """A killed batch stops half way, and then looks as if it had ended."""

    killed = None

    def __init__(self, *arguments):
        super().__init__(0)
        self._counted = self._ended = 0

    def wait(self):
        from wgrt.gpu.receipts import check_count

        polling.wait_until(self.running.is_set)
        self._ended += 1
        if self._ended == self.killed:
            del self._flying[0][len(self._flying[0]) // 2 :]
        else:
            self._counted += 1
        super().wait()
        check_count(self._counted, self._ended)


def test_on_the_fake_gpu_no_waiter_is_given_a_killed_batch_s_results():
    wgrt.is_available()
    with mock.patch("wgrt.gpu.device.Gpu", FakeMetal), wgrt.Device(baseline=True) as device:
        x, mix = wgrt.array(np.uint32([1, 2])), Mix()
        assert mix(x, x).numpy().tolist() == [4, 8]
        device._engine.gpu.running.clear()
        device._engine.gpu.killed = device.stats().submissions + 1
        commands = [mix(x, x).read() for _ in range(20)]
        with pytest.raises(TimeoutError):
            commands[0].result(0.01)
        device._engine.gpu.running.set()
        for command in commands:
            with pytest.raises(wgrt.DeviceLostError, match="stopped a command buffer"):
                command.result()
        assert device.closed


@pytest.fixture
def as_metal():
    adapter = wgrt.device().adapter
    if adapter.backend == "OpenGL":
        pytest.skip("an OpenGL device must not get a thread of its own")
    with wgrt.Device(dataclasses.replace(adapter, backend="Metal"), baseline=True) as device:
        yield device


def test_work_never_waits_in_the_blocking_poll(as_metal, monkeypatch):
    from wgrt.gpu import native

    wait, were_idle = native.wait, []

    def watched_wait(device):
        were_idle.append(native.is_idle(device))
        wait(device)

    monkeypatch.setattr(native, "wait", watched_wait)
    x = wgrt.array(np.ones((256, 256), np.float32))
    assert (x.copy().numpy() == 1).all()
    assert (ops.relu((x @ x).copy() + 1).numpy() == 257).all()
    assert were_idle and all(were_idle)


@pytest.mark.parametrize("killed", range(3))
def test_a_killed_pass_loses_the_device_though_later_ones_run(as_metal, monkeypatch, killed):
    from wgrt.gpu import native

    # A copy parts the passes.
    chain = wgrt.pipeline(lambda x: ((x + 1).copy() + 1).copy() + 1, fuse=False)
    x = wgrt.zeros(4)
    assert chain(x).numpy().tolist() == [3] * 4
    begin, dispatch, numbers, state = native.begin_pass, native.dispatch, itertools.count(), {}

    def numbered_begin(*arguments):
        state["is_killed"] = next(numbers) == killed
        return begin(*arguments)

    monkeypatch.setattr(native, "begin_pass", numbered_begin)
    monkeypatch.setattr(native, "dispatch", lambda *grid: state["is_killed"] or dispatch(*grid))
    with pytest.raises(wgrt.DeviceLostError, match="stopped a command buffer"):
        chain(x).numpy()
    assert as_metal.closed


def test_a_killed_batch_of_copies_loses_the_device(as_metal, monkeypatch):
    from wgrt.gpu import native

    x, is_killing = wgrt.array([1.0]), threading.Event()
    x.numpy()
    copy = native.copy_buffer
    monkeypatch.setattr(native, "copy_buffer", lambda *each: is_killing.is_set() or copy(*each))
    with held():
        read = x.read()
        is_killing.set()
    with pytest.raises(wgrt.DeviceLostError, match="stopped a command buffer"):
        read.result()
