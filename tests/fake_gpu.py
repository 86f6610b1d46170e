"""A `Backend` with no driver behind it, for testing the scheduler alone.

Steps take effect only when their batch is waited for. Seeded chance decides where batches end,
which dispatches are cut in two, how long a batch takes, and when shaders must be compiled again.
"""

import random
import threading
import time
from collections import deque
from unittest import mock

import numpy as np

import wgrt
from wgrt.core.work import Work
from wgrt.gpu.backend import Stats
from wgrt.gpu.hostpool import HostPool
from wgrt.gpu.pacing import BATCH_SECONDS
from wgrt.gpu.pool import Pool, Storage
from wgrt.plan import Binding, Clear, Copy, Dispatch, Shader, Upload
from wgrt.planning.delivery import deliver
from wgrt.planning.operations import CustomLaunch, Zero

_MIX = Shader(
    "mix",
    """
    @group(0) @binding(0) var<storage, read> a: array<u32>;
    @group(0) @binding(1) var<storage, read> b: array<u32>;
    @group(0) @binding(2) var<storage, read_write> mixed: array<u32>;
    @compute @workgroup_size(1) fn main() {
      for (var i = 0u; i < arrayLength(&mixed); i++) { mixed[i] = 3u * a[i] + b[i]; }
    }
    """,
    (Binding(0, 0, "read"), Binding(0, 1, "read"), Binding(0, 2, "read_write")),
)


class Mix(Work):
    """`3 * a + b` in u32: the one kernel that both real and fake GPUs run."""

    def __init__(self, name="mix"):
        super().__init__()
        self.name = name

    def _plan(self, builder, inputs, params, out):
        since, result = builder.mark(), builder.new(inputs[0].shape, inputs[0].dtype)
        builder.add(Zero(result))
        tensors = (*inputs, result)
        builder.add(
            CustomLaunch(
                shader=_MIX, tensors=tensors, uniforms=(), grid=(1, 1, 1), origin=None, work=1
            )
        )
        return deliver(builder, since, result, out)


class FakeGpu:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._pool = Pool(self._create, lambda _: None, lambda: None, limit=2**30, largest=2**30)
        self._open, self._flying = [], deque()
        self.compiled, self.host = {}, HostPool()
        self.upload_memory = self.host.empty
        self.depth, self.compiles_anywhere = (1, False) if seed % 3 == 2 else (2, True)
        self.dead, self.memory, self.trim = self._pool.dead, self._pool.memory, self._pool.trim
        self.stats, self.seconds, self.observer = Stats(), 0.0, None
        self.is_software = seed % 2 == 0
        # Clearing this keeps the batch in flight from completing.
        self.running = threading.Event()
        self.running.set()

    def _create(self, capacity, mappable):
        return Storage(np.full(capacity, 0xEE, np.uint8), 0, capacity, mappable)

    def acquire(self, nbytes, clear, wanted=None):
        storage = self._pool.acquire(nbytes, False, wanted)
        if clear:
            self._open.append(lambda: storage.buffer.fill(0))
        return storage

    def record(self, step, slots, data, done):
        self.seconds += self._random.choice([0, 0, 0, BATCH_SECONDS / 3, BATCH_SECONDS * 4])
        if isinstance(step, Dispatch) and not done and self._random.random() < 0.3:
            return 1
        slots = list(slots)
        self._open.append(lambda: self._run(step, slots, data))
        return 0

    def _run(self, step, slots, data):
        def memory(region):
            return slots[region.slot].buffer[region.start : region.stop]

        if isinstance(step, Dispatch):
            a, b, mixed = (memory(region).view(np.uint32) for region in step.regions)
            assert step.regions[2].slot not in (step.regions[0].slot, step.regions[1].slot)
            mixed[:] = 3 * a + b
        elif isinstance(step, Copy):
            assert step.source.slot != step.target.slot
            memory(step.target)[:] = memory(step.source)
        elif isinstance(step, Clear):
            memory(step.target)[:] = 0
        elif isinstance(step, Upload):
            source = data if step.data is None else np.frombuffer(step.data, np.uint8)
            memory(step.target)[:] = source[step.offset :][: step.target.nbytes]
        else:
            data[step.offset :][: step.source.nbytes] = memory(step.source)

    def replay_lone(self, step, slots):
        return False

    def replay(self, plan, index, slots, limit):
        return 0

    def compile(self, shader):
        time.sleep(self._random.choice([0, 0.002]))

    def install(self, step, program):
        assert not (self.is_software and self._flying)
        self.compiled[step.shader] = program

    def should_submit(self):
        return self._random.random() < 0.3

    def submit(self):
        assert len(self._flying) < self.depth
        self._flying.append(self._open)
        self._open, self.seconds = [], 0.0
        self.stats.submissions += 1
        if self._random.random() < 0.1:
            self.compiled.clear()

    def wait(self):
        self.running.wait()
        time.sleep(self._random.choice([0, 0, 0, 0.001]))
        for run in self._flying.popleft():
            run()

    def close(self):
        self._pool.close()


def fake_device(seed=0):
    wgrt.devices()
    with mock.patch("wgrt.gpu.device.Gpu", lambda *arguments: FakeGpu(seed)):
        return wgrt.Device(baseline=True)
