"""Random programs over streams, tasks and threads give the results of running them one by one.

A lock fixes the order of submission. What was done is logged, and replayed in NumPy once it is
known which cancellations took effect. `make soak` runs many more seeds.
"""

import contextlib
import gc
import os
import random
import threading
import time
from dataclasses import dataclass, replace

import numpy as np
import pytest
import trio
from fake_gpu import Mix, fake_device

import wgrt

SEEDS = int(os.environ.get("WGRT_SOAK_SEEDS", 12))
LENGTH, STEPS = 200, 250
mix = Mix()


@wgrt.pipeline
def mix_by_builtins(a, b):
    return a * 3 + b


@dataclass
class Value:
    """A buffer, and its model: the elements, and which of them a cancelled command has spoiled."""

    buffer: wgrt.Buffer
    values: np.ndarray
    spoiled: np.ndarray

    @classmethod
    def of(cls, buffer):
        return cls(buffer, np.zeros(buffer.size, np.uint32), np.zeros(buffer.size, bool))

    def __getitem__(self, index):
        return Value(self.buffer[index], self.values[index], self.spoiled[index])

    def model(self):
        return Value(None, self.values, self.spoiled)


class Program:
    def __init__(self, seed, device, kernels):
        self.random, self.kernels, self.lock = random.Random(seed), kernels, threading.Lock()
        priorities = [self.random.randint(-1, 1) for _ in range(4)]
        self.streams = [wgrt.Stream(priority, device) for priority in priorities]
        with device.use():
            self.values = [Value.of(wgrt.zeros(LENGTH, "u32")) for _ in range(5)]
        self.log, self.commands, self.graphs = [], [], []

    def views(self, count):
        length = self.random.choice([LENGTH, LENGTH, 64, self.random.randint(1, LENGTH)])
        starts = [self.random.choice([0, self.random.randint(0, LENGTH - length)]) for _ in "abc"]
        return [self.random.choice(self.values)[at : at + length] for at in starts[:count]]

    def note(self, command, reads, target=None, compute=None, result=None):
        """`compute` gives the target's new values from the reads, and `result` what was read."""
        self.commands.append(command)
        # Only the job is kept, so that dropped buffers really are dropped.
        models = [each.model() for each in reads]
        self.log.append((command._job, models, target and target.model(), compute, result))

    def step(self):
        actions = [self.kernel] * 5 + [self.write, self.read] * 3 + [self.map, self.call]
        actions += [self.cancel, self.capture, self.replay, self.event, self.drop]
        with self.lock, self.random.choice(self.streams).use() as stream:
            self.random.choice(actions)(stream)
            return self.random.choice([None, None, *self.commands[-2:]])

    def kernel(self, stream):
        a, b, out = self.views(3)
        is_fresh = a.buffer.size == LENGTH and self.random.random() < 0.5
        kernel = self.random.choice(self.kernels)
        command = wgrt.submit(kernel, a.buffer, b.buffer, out=None if is_fresh else out.buffer)
        if is_fresh:
            out = self.values[self.random.randrange(5)] = Value.of(command.output)
        self.note(command, [a, b], out, lambda a, b: 3 * a + b)

    def data(self, like):
        return np.arange(like.buffer.size, dtype=np.uint32) + self.random.getrandbits(31)

    def write(self, stream):
        (target,) = self.views(1)
        data = self.data(target)
        self.note(target.buffer.write(data), [], target, lambda: data)

    def read(self, stream):
        (source,) = self.views(1)
        command = source.buffer.read()
        self.note(command, [source], result=command.result)

    def call(self, stream):
        (source,) = self.views(1)
        pause = self.random.choice([0, 0.003])
        command = stream.call(lambda values: time.sleep(pause) or values, source.buffer)
        self.note(command, [source], result=command.result)

    def map(self, stream):
        (target,) = self.views(1)
        data = self.data(target)
        try:
            with target.buffer.map("rw") as view:
                seen = view.copy()
                view[:] = data
        except wgrt.CommandCancelledError:
            seen = None
        self.log.append((None, [target.model()], target.model(), lambda _: data, lambda: seen))

    def cancel(self, stream):
        if self.random.random() < 0.1:
            stream.cancel()
        elif self.commands:
            self.random.choice(self.commands[-4:]).cancel()

    def capture(self, stream):
        a, b, out = self.views(3)
        with stream.capture() as graph:
            branch = stream.fork()
            between = branch.submit(mix, a.buffer, b.buffer).output
            stream.join(branch)
            stream.submit(mix, between, a.buffer, out=out.buffer)
        self.graphs = [*self.graphs[-2:], (graph, a.model(), b.model(), out.model())]

    def replay(self, stream):
        if self.graphs:
            graph, a, b, out = self.random.choice(self.graphs)
            self.note(wgrt.submit(graph), [a, b], out, lambda a, b: 3 * (3 * a + b) + a)

    def event(self, stream):
        other = self.random.choice(self.streams)
        stream.wait_for(self.random.choice([other.record(), *self.commands[-3:]]))

    def drop(self, stream):
        self.commands = self.commands[-1:]
        self.streams[self.random.randrange(4)] = stream.fork(self.random.randint(-1, 1))
        gc.collect(0)

    def check(self):
        for value in self.values:
            command = value.buffer.read()
            self.note(command, [value], result=command.result)
        for job, reads, target, compute, result in self.log:
            is_spoiled = any(each.spoiled.any() for each in reads)
            if job is None:
                assert (result() is None) == is_spoiled
                if is_spoiled:
                    continue
            else:
                assert wgrt.scheduler.waiting.block(job, 60)
                if job.failure is not None:
                    job.failure.take(job.lane)
                is_cancelled = job.status == "cancelled"
                assert is_cancelled or job.status == ("failed" if is_spoiled else "completed")
                is_spoiled |= is_cancelled
            if result is not None and not is_spoiled:
                np.testing.assert_array_equal(result(), reads[0].values)
            if target is not None:
                target.values[:] = compute(*(each.values for each in reads))
                target.spoiled[:] = is_spoiled


def run(program):
    def thread():
        for _ in range(STEPS // 5):
            if (command := program.step()) is not None:
                wgrt.scheduler.waiting.block(command._job, 0.001)

    async def task():
        for _ in range(STEPS // 5):
            command = program.step()
            with trio.move_on_after(0.001), contextlib.suppress(wgrt.CommandCancelledError):
                await (command or trio.lowlevel.checkpoint())

    async def main():
        async with trio.open_nursery() as nursery:
            for _ in range(2):
                nursery.start_soon(trio.to_thread.run_sync, thread)
            for _ in range(3):
                nursery.start_soon(task)

    trio.run(main)
    program.check()


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_on_the_fake_gpu(seed):
    with fake_device(seed) as device:
        run(Program(seed, device, [mix]))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_on_the_real_driver(seed, kernel_devices):
    device = [wgrt.device(), *kernel_devices.values()][seed % 4]
    run(Program(seed, device, [mix, mix_by_builtins]))


@pytest.mark.parametrize("seed", range(SEEDS // 3))
def test_on_the_real_driver_as_a_gpu_is_driven(seed):
    """With early submits and dynamic offsets, which a software adapter is spared."""
    with wgrt.Device(replace(wgrt.device().adapter, kind="discrete")) as device:
        run(Program(seed, device, [mix, mix_by_builtins]))
