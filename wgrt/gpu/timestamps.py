"""GPU times of single dispatches, for the profiler."""

from typing import Any

import numpy as np
import wgpu

from wgrt.gpu import native
from wgrt.gpu.backend import Observer, Span
from wgrt.gpu.encoder import Encoder
from wgrt.gpu.programs import Bound
from wgrt.plan import Grid

_PER_SET = 512


class Timestamps:
    """The timed dispatches of one batch."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._query_sets: list[Any] = []
        self._resolved: list[Any] = []
        self._dispatches: list[tuple[Observer, str]] = []

    def dispatch(
        self, encoder: Encoder, bound: Bound, grid: Grid, observer: Observer, label: str
    ) -> None:
        index = len(self._dispatches) % _PER_SET
        if index == 0:
            self._query_sets.append(
                self._device.create_query_set(type="timestamp", count=2 * _PER_SET)
            )
        encoder.timed_dispatch(bound, grid, self._query_sets[-1], 2 * index)
        self._dispatches.append((observer, label))

    def resolve(self, encoder: Encoder) -> None:
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        for index, query_set in enumerate(self._query_sets):
            count = 2 * min(len(self._dispatches) - index * _PER_SET, _PER_SET)
            self._resolved.append(self._device.create_buffer(size=8 * count, usage=usage))
            encoder.resolve(query_set, count, native.handle(self._resolved[-1]))

    def report(self, started: float) -> None:
        """The GPU's clock has its own zero, so the first dispatch is put at `started`."""
        data = b"".join(self._device.queue.read_buffer(buffer) for buffer in self._resolved)
        ticks = np.frombuffer(data, np.int64).reshape(-1, 2)
        times = (ticks - ticks[0, 0]) * native.nanoseconds_per_tick(self._device) * 1e-9
        for (observer, label), (begin, end) in zip(self._dispatches, times.tolist(), strict=True):
            observer(Span("kernel", label, started + begin, end - begin))
