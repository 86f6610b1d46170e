"""The share of time that a modelled GPU would be busy. It is a model: no GPU runs anything.

Usage: platforms/run amd navi21 benchmarks/modelled_gpu.py

The host's work is real, down to AMD's driver. Each command buffer is then taken to run, after those
before it, for as long as the model says, and a wait for it sleeps until then.
"""

import statistics
import time

import host_work
from harness import print_table

import wgrt
from wgrt.core.device import engine_of
from wgrt.gpu import native

BYTES_PER_SECOND, SUBMIT_SECONDS, KERNEL_SECONDS = 12e9, 100e-6, 10e-6
WORK = {
    "1080p frames through `imap(read=True)`": lambda: host_work.frames_through_imap(200),
    "1080p frames, each awaited": host_work.frames_one_by_one,
    "a traced pipeline of 400 dispatches, each run awaited": host_work.network_traced,
    "the same through `imap`": host_work.network_through_imap,
    "the same as plain calls": host_work.network_as_calls,
}


class ModelledGpu:
    def __init__(self):
        self.busy = 0.0
        self._stats = engine_of(wgrt.device()).gpu.stats
        self._dispatches = self._nbytes = 0
        self._ends, self._last_end = {}, 0.0
        for name in ("copy_buffer", "write_buffer"):
            setattr(native, name, self._counting_bytes(getattr(native, name)))
        self._submit, self._wait, self._is_idle = native.submit, native.wait, native.is_idle
        native.submit, native.wait, native.is_idle = self.submit, self.wait, self.is_idle

    def _counting_bytes(self, transfer):
        def counted(*arguments):
            self._nbytes += arguments[-1]
            transfer(*arguments)

        return counted

    def submit(self, queue, commands):
        index = self._submit(queue, commands)
        kernels = self._stats.dispatches - self._dispatches
        seconds = SUBMIT_SECONDS + kernels * KERNEL_SECONDS + self._nbytes / BYTES_PER_SECOND
        self._dispatches, self._nbytes = self._stats.dispatches, 0
        self._ends[index] = self._last_end = max(self._last_end, time.perf_counter()) + seconds
        self.busy += seconds
        return index

    def wait(self, device, index=None):
        left = self._ends.pop(index, self._last_end) - time.perf_counter()
        if left > 0:
            time.sleep(left)
        self._wait(device, index)

    def is_idle(self, device):
        return self._is_idle(device) and time.perf_counter() >= self._last_end


def main():
    gpu, rows = ModelledGpu(), []
    for name, make in WORK.items():
        run, count = make()
        shares, times = [], []
        for _ in range(9):
            started, gpu.busy = time.perf_counter(), 0.0
            run()
            times.append(time.perf_counter() - started)
            shares.append(gpu.busy / times[-1])
        each = statistics.median(times[2:]) / count
        rows.append((name, f"{each * 1e3:.2f}", f"{statistics.median(shares[2:]):.0%}"))
    title = "A model of a GPU: transfers at 12 GB/s, 100 µs a submit, 10 µs a kernel"
    print_table(title, ("Work", "ms each", "Busy, in the model"), rows)


if __name__ == "__main__":
    main()
