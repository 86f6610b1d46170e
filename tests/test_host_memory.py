"""Host memory is used again, and yet an array that a user holds never changes."""

import dataclasses
import gc
import pickle
import random

import numpy as np
import pytest
from support import held

import wgrt
from wgrt.gpu import hostpool
from wgrt.gpu.hostpool import HostPool

MIB, U8 = 2**20, np.dtype("u1")


@pytest.fixture(autouse=True)
def _pooled_from_the_first(monkeypatch):
    monkeypatch.setattr(hostpool, "_UNPOOLED", 0)


@pytest.fixture
def as_card():
    """A device that uploads through mailboxes, as one with memory of its own does."""
    adapter = wgrt.device().adapter
    if adapter.backend == "OpenGL":
        pytest.skip("OpenGL has no mailboxes")
    with wgrt.Device(dataclasses.replace(adapter, kind="discrete")) as device:
        yield device._engine.gpu._mailboxes


@pytest.mark.parametrize(
    "keep", [lambda a: a, lambda a: a[5:][::2].T, memoryview, np.from_dlpack, lambda a: a.base]
)
def test_whatever_looks_into_a_result_keeps_it(keep):
    x = wgrt.array(np.full(MIB, 1, U8))
    kept = keep(x.numpy())
    for value in range(2, 6):
        x.fill(value)
        assert (x.numpy() == value).all()
    assert (np.asarray(kept) == 1).all()


def test_a_dropped_array_s_memory_is_the_next_one_s():
    pool = HostPool()
    address = pool.empty((MIB,), U8).ctypes.data
    filler = np.empty(MIB, U8)
    assert pool.empty((2, MIB // 2), U8).ctypes.data == address != filler.ctypes.data


def test_a_result_is_an_ordinary_array_and_outlives_its_device():
    with wgrt.Device():
        result = wgrt.array(np.arange(MIB, dtype=np.uint32)).numpy()
    gc.collect()
    result.flags.writeable = False
    result.flags.writeable = True
    result += 1
    assert type(result) is np.ndarray
    assert (pickle.loads(pickle.dumps(result)) == np.arange(1, MIB + 1)).all()


def test_little_is_kept_and_not_for_long():
    pool = HostPool()
    for size in range(1, 12):
        arrays = [pool.empty((8 * size * MIB,), U8) for _ in range(20)]
    late, shelves = arrays.pop(), list(pool._shelves.values())
    del arrays
    assert 0 < sum(block.nbytes for shelf in shelves for block in shelf.blocks) <= 512 * MIB
    assert pool.trim() and not pool.trim(idle_seconds=0)
    del late
    assert not any(shelf.blocks for shelf in shelves)


def test_uploads_through_mailboxes_keep_their_own_contents(as_card):
    chance, used = random.Random(0), 0
    sizes = [MIB + 1, MIB + 2, 17 * MIB]
    data = np.random.default_rng(0).integers(0, 256, max(sizes) + 40, U8)
    whole = wgrt.zeros(MIB + 9, "u8")
    for turn in range(12):
        parts = [data[turn + n :][: chance.choice(sizes)].copy() for n in range(3)]
        used += any(as_card._free.values())
        with held():
            buffers = [wgrt.array(part) for part in parts]
            wgrt.zeros(MIB + 1, "u8").write(data[: MIB + 1]).cancel()
            whole[3 : MIB + 4].write(parts[0][: MIB + 1])
            expected = [part.copy() for part in parts]
            for part in parts:
                part.fill(0)
        assert all(map(np.array_equal, (each.numpy() for each in buffers), expected))
        assert np.array_equal(whole.numpy(), np.pad(expected[0][: MIB + 1], (3, 5)))
    assert used > 6


def test_mailboxes_are_freed_but_for_one_that_a_caller_is_filling(as_card):
    for _ in range(5):
        wgrt.array(np.zeros(MIB, U8)).numpy()
    engine = wgrt.device()._engine
    filling = engine.upload_memory((MIB,), U8)
    wgrt.device().close()
    filling[:] = 1
    assert list(as_card._all) == [filling.base.mailbox]
    assert engine.upload_memory((MIB,), U8).flags.owndata


def test_a_result_that_is_no_stream_s_can_be_resized_in_place(fresh_device, monkeypatch):
    monkeypatch.undo()
    result = wgrt.zeros(MIB).numpy()
    result.resize(2 * MIB)
    assert not result.any()


def test_no_mailbox_is_past_the_device_s_limit(as_card):
    limits = dict.fromkeys(["max-buffer-size", "max-storage-buffer-binding-size"], 10**6)
    with wgrt.Device(wgrt.device().adapter, limits=limits):
        for value in range(5):
            assert (wgrt.array(np.full(999_000, value, U8)).numpy() == value).all()
