import gc
import time

import numpy as np
import pytest
from support import held

import wgrt
from wgrt import ops
from wgrt.gpu import pool
from wgrt.runtime import adapters

MIB = 2**20


def filled(mebibytes, value=1):
    buffer = wgrt.zeros(mebibytes * MIB // 4)
    buffer.fill(value).result()
    return buffer


def live_objects():
    from wgrt.gpu import native

    gc.collect()
    return adapters.call(native.live_objects)


def forget_bind_groups(device):
    """As evicting their storage does."""
    bindings = device._engine.gpu._bindings
    bindings.forget(bindings.bound)


def test_size_classes_waste_at_most_an_eighth():
    for nbytes in [*range(513, 3000), 10**6, 2**20, 2**20 + 1, 10**9]:
        assert nbytes <= pool.size_class(nbytes) <= nbytes * 1.125
        assert pool.size_class(nbytes) % 64 == 0


def test_dropping_or_releasing_a_handle_returns_its_memory(fresh_device):
    first, second = filled(1), filled(2)
    assert fresh_device.memory().live == 3 * MIB
    del first
    second.release()
    memory = fresh_device.memory()
    assert (memory.live, memory.pooled, memory.peak) == (0, 3 * MIB, 3 * MIB)
    again = filled(2)
    assert (fresh_device.memory().live, fresh_device.memory().pooled) == (again.nbytes, MIB)


def test_reused_memory_never_shows_its_old_contents(fresh_device):
    filled(1, 7)
    partly = wgrt.zeros(MIB // 4)
    partly[:4].fill(1)
    assert partly.numpy().sum() == 4
    assert fresh_device.memory().pooled == 0


def test_an_unawaited_chain_needs_only_its_live_values(fresh_device):
    x = filled(1, 0)
    with held():
        for _ in range(300):
            x = x + 1
    assert (x.numpy() == 300).all()
    assert fresh_device.memory().peak <= 3 * MIB


def test_the_pool_makes_room_under_the_limit():
    with wgrt.Device(memory_limit=8 * MIB) as device:
        for size in (1, 2, 3, 4, 5, 8, 1):
            assert filled(size).numpy()[-1] == 1
            assert device.memory().live + device.memory().pooled <= 8 * MIB


def test_garbage_in_cycles_is_collected_before_giving_up():
    with wgrt.Device(memory_limit=8 * MIB):
        gc.disable()
        try:
            cycle = [filled(6)]
            cycle.append(cycle)
            del cycle
            assert filled(6).numpy()[0] == 1
        finally:
            gc.enable()


def test_past_the_limit_only_the_command_fails():
    with wgrt.Device(memory_limit=8 * MIB):
        kept = filled(6, 3)
        with pytest.raises(wgrt.OutOfMemoryError, match=r"neg: .*6 MiB with 6 MiB live.* 8 MiB"):
            wgrt.submit("neg", kept).result()
        with pytest.raises(MemoryError, match="9 MiB is past the device's memory_limit"):
            wgrt.zeros(9 * MIB, "u8")
        assert (ops.neg(kept, out=kept).numpy() == -3).all()


def test_when_the_driver_refuses_the_pool_is_emptied_and_it_is_asked_again(fresh_device):
    create, refusals = fresh_device._engine.gpu._pool._create, [MemoryError()] * 3

    def refusing(*arguments):
        if refusals:
            raise refusals.pop()
        return create(*arguments)

    kept = filled(1)
    filled(2)
    fresh_device._engine.gpu._pool._create = refusing
    with pytest.raises(wgrt.OutOfMemoryError, match="3 MiB with 1 MiB live: the driver refused"):
        filled(3)
    assert fresh_device.memory().pooled == 0
    assert filled(3).numpy()[0] == kept.numpy()[0] == 1


def test_the_largest_buffer_is_named():
    with (
        wgrt.Device(baseline=True),
        pytest.raises(wgrt.LimitError, match="max-buffer-size of 268,"),
    ):
        wgrt.zeros(2**28 + 1, "u8")


def test_an_idle_device_gives_its_pool_back(monkeypatch, fresh_device):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    monkeypatch.setattr("wgrt.scheduler.driver._TRIM_SECONDS", 0.01)
    fresh_device._engine.driver._next_trim = 0
    filled(1)
    while fresh_device.memory().pooled:
        time.sleep(0.01)
    assert fresh_device.memory().live == 0


def test_memory_and_wgpu_objects_level_off(fresh_device):
    image = np.zeros((64, 64, 3), np.uint8)

    def rounds(count):
        for _ in range(count):
            ops.lut(wgrt.array(image), wgrt.Lut(np.ones((5, 5, 5, 3), np.float32))).numpy()
        return live_objects(), fresh_device.memory()

    (early_objects, early), (late_objects, late) = rounds(50), rounds(200)
    assert late.live == early.live == 0
    assert late.peak == early.peak
    # Each pairing of pooled buffers has its bind group, and not all need have met yet.
    assert sum(late_objects.values()) <= sum(early_objects.values()) + 20


@pytest.mark.parametrize("evicting", [False, True])
def test_ever_new_parameters_leave_few_objects(monkeypatch, fresh_device, evicting):
    monkeypatch.setattr("wgrt.gpu.bindings._MAX_BOUND", 16)
    x, before = wgrt.zeros(4), sum(live_objects().values())
    for value in range(300):
        x += value
        if evicting:
            fresh_device.default_stream.call_raw(lambda _: forget_bind_groups(fresh_device))
    assert (x.numpy() == sum(range(300))).all()
    assert sum(live_objects().values()) < before + 60


def test_closing_or_dropping_a_device_frees_its_objects():
    wgrt.device()
    before = live_objects()
    for close in (True, False):
        device = wgrt.Device()
        with device.use():
            with (wgrt.array([1.0]) + 1).map() as view:
                assert view == 2
            del view
        ended = device._engine.driver.ended
        if close:
            device.close()
        del device
        gc.collect()
        assert wgrt.scheduler.waiting.block(ended, 60)
    assert all(count <= before[kind] for kind, count in live_objects().items())
