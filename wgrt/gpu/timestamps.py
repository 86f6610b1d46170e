"""GPU times of single dispatches, for the profiler."""

from typing import Any

import numpy as np
import wgpu

from wgrt.gpu import native
from wgrt.gpu.backend import Observer, Span
from wgrt.gpu.encoder import Encoder

_PER_SET = 512


class Timestamps:
    """The timed dispatches of one batch."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._query_sets: list[Any] = []
        self._dispatches: list[tuple[Observer, str]] = []

    def begin(self, encoder: Encoder, observer: Observer, label: str) -> None:
        """Begins a pass for one dispatch."""
        index = len(self._dispatches) % _PER_SET
        if index == 0:
            self._query_sets.append(
                self._device.create_query_set(type="timestamp", count=2 * _PER_SET)
            )
        encoder.begin_timed_pass(self._query_sets[-1], 2 * index)
        self._dispatches.append((observer, label))

    def report(self, started: float) -> None:
        """Call this once the batch has run.

        The GPU's clock has its own zero, so the first dispatch is put at `started`.
        """
        ticks = np.frombuffer(self._resolve(), np.int64).reshape(-1, 2)
        # A driver leaves zero where it took no sample.
        is_timed = (ticks[:, 0] > 0) & (ticks[:, 1] >= ticks[:, 0])
        seconds = native.nanoseconds_per_tick(self._device) * 1e-9
        starts = np.where(is_timed, ticks[:, 0] - ticks[is_timed.argmax(), 0], 0) * seconds
        lengths = np.where(is_timed, (ticks[:, 1] - ticks[:, 0]) * seconds, np.nan)
        for (observer, label), start, length in zip(
            self._dispatches, starts.tolist(), lengths.tolist(), strict=True
        ):
            observer(Span("kernel", label, started + start, length))

    def _resolve(self) -> bytes:
        """In a command buffer of its own: in the timed one, macOS 26 mostly resolves to zero."""
        usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
        buffer = self._device.create_buffer(size=16 * len(self._dispatches), usage=usage)
        encoder = self._device.create_command_encoder()
        for index, query_set in enumerate(self._query_sets):
            first = index * _PER_SET
            count = min(len(self._dispatches) - first, _PER_SET)
            encoder.resolve_query_set(query_set, 0, 2 * count, buffer, 16 * first)
        self._device.queue.submit([encoder.finish()])
        return bytes(self._device.queue.read_buffer(buffer))
