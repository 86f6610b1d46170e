import threading

import numpy as np
import pytest
import trio
import trio.testing
from support import held

import wgrt
from wgrt import ops
from wgrt.scheduler import admission


@pytest.fixture
def small_queue(monkeypatch, fresh_device):
    limits = {"SOFT_COMMANDS": 10, "HARD_COMMANDS": 40, "SOFT_BYTES": 4000, "HARD_BYTES": 16000}
    for name, value in limits.items():
        monkeypatch.setattr(admission, name, value)


async def test_the_stated_limit_raises_on_a_loop_and_spares_reads(fresh_device):
    x = wgrt.zeros(4)
    with held():
        for _ in range(65535):
            ops.add(x, 1, out=x)
        with pytest.raises(wgrt.QueueFullError, match=r"65,536 commands.*wgrt.ready\(\)"):
            ops.add(x, 1, out=x)
        read = x.read()
        wgrt.current_stream().cancel()
    assert read.status == "cancelled"


def test_a_thread_blocks_at_the_hard_limit(small_queue, fresh_device):
    x = wgrt.zeros(4)
    producer = threading.Thread(target=lambda: [ops.add(x, 1, out=x) for _ in range(100)])
    with held():
        producer.start()
        while not fresh_device._engine.scheduler.admission.waiting:
            producer.join(0.001)
        assert len(wgrt.current_stream()._channel.lane.jobs) == 39
    producer.join()
    assert (x.numpy() == 100).all()


async def test_bytes_to_upload_count_too(small_queue):
    with held():
        buffers = [wgrt.array(np.ones(1000, np.float32)) for _ in range(4)]
        ticket = wgrt.ready()
        assert not ticket.done()
        with pytest.raises(wgrt.QueueFullError, match="16,000 bytes"):
            wgrt.array(np.ones(1000, np.float32))
    await ticket
    assert (await buffers[-1].read() == 1).all()


async def test_waiters_are_let_in_by_turns(small_queue, fresh_device, monkeypatch):
    monkeypatch.setattr(admission, "TURN_SECONDS", 60)
    x, tickets = wgrt.zeros(4), []

    async def producer():
        tickets.append(ticket := wgrt.ready())
        await ticket
        done = [each.done() for each in reversed(tickets)]
        assert done == sorted(done)
        # With 500 let in at once, this would pass the hard limit.
        ops.add(x, 1, out=x)

    async with trio.open_nursery() as nursery:
        with held():
            for _ in range(500):
                nursery.start_soon(producer)
            await trio.testing.wait_all_tasks_blocked()
    assert (await x.read() == 500).all()


def test_a_ticket_that_nobody_collects_does_not_block_the_rest(fresh_device):
    tickets = [wgrt.ready() for _ in range(20)]
    assert tickets[-1].result(60) is None


def test_ready_in_a_host_function_does_not_wait_for_the_work_behind_it(small_queue):
    x = wgrt.zeros(4)
    with held():
        call = wgrt.current_stream().call(lambda: wgrt.ready().result(60))
        for _ in range(20):
            x += 1
    assert call.result() is None
