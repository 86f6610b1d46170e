"""Records uploads, downloads, copies and clears into a batch."""

import ctypes
import time

import numpy as np

from wgrt.gpu import native, pacing
from wgrt.gpu.backend import Observer, Span
from wgrt.gpu.batch import Batch
from wgrt.gpu.mailboxes import Mailboxes
from wgrt.gpu.pool import Pool, Storage
from wgrt.plan import Download, Upload
from wgrt.spec import Array, round_up

# A write needs staging memory of wgpu's own, and loses the device if there is none. So writes are
# short, and a command buffer ends once it has this much of them.
_WRITE_BYTES, _BATCH_WRITE_BYTES = 4 * 2**20, 32 * 2**20
_LEAST_MAPPED_BYTES = 2**16


class Transfers:
    def __init__(
        self, device: int, queue: int, staging: Pool, mailboxes: Mailboxes, is_software: bool
    ) -> None:
        self._mailboxes = mailboxes
        self._device, self._queue, self._staging = device, queue, staging
        slow, quick = pacing.SOFTWARE_SECONDS_PER_CLEARED_BYTE, pacing.SECONDS_PER_BYTE
        self._seconds_per_cleared_byte = slow if is_software else quick
        # The number of the last batch that is known to have run.
        self._finished = 0

    def copy(
        self, batch: Batch, source: Storage, skip: int, target: Storage, start: int, nbytes: int
    ) -> None:
        batch.encoder.copy(source.handle, skip, target.handle, start, nbytes)
        source.batch = target.batch = batch.number
        batch.seconds += nbytes * pacing.SECONDS_PER_BYTE

    def clear(self, batch: Batch, target: Storage, start: int, nbytes: int) -> None:
        batch.encoder.clear(target.handle, start, nbytes)
        target.batch = batch.number
        batch.seconds += nbytes * self._seconds_per_cleared_byte

    def upload(
        self,
        batch: Batch,
        step: Upload,
        target: Storage,
        data: Array | None,
        observer: Observer | None,
    ) -> None:
        started = time.perf_counter()
        data = data if step.data is None else np.frombuffer(step.data, np.uint8)
        assert data is not None
        _, start, stop = step.target
        mailbox = self._mailboxes.seal(data)
        if mailbox is None:
            self._upload(batch, target, start, data[step.offset : step.offset + stop - start])
        else:
            self.copy(batch, mailbox, step.offset, target, start, round_up(stop - start, 4))
        if observer is not None:
            observer(Span("upload", "upload", started, time.perf_counter() - started, stop - start))

    def download(
        self, batch: Batch, step: Download, source: Storage, data: Array, observer: Observer | None
    ) -> None:
        _, start, stop = step.source
        skip = start % 4
        nbytes = round_up(stop - start + skip, 4)
        staging = self._staging.acquire(nbytes, mappable=True)
        batch.staging.append(staging)
        self.copy(batch, source, start - skip, staging, 0, nbytes)
        into = data[step.offset : step.offset + stop - start]
        batch.downloads.append((staging, skip, into, observer))

    def finish(self, batch: Batch) -> None:
        """Fills the downloads of a batch that has run."""
        self._finished = batch.number
        if batch.downloads:
            self._fill_downloads(batch)
        self._staging.dead.extend(batch.staging)
        self._mailboxes.restock(batch.number)

    def map(self, storage: Storage) -> None:
        # These buffers stay mapped underneath, and are coherent. Unmapping at once means that no
        # submit can ever meet a mapped buffer, which would abort the process.
        (storage.address,) = native.map_now(self._device, [storage.buffer])
        native.unmap(storage.handle)
        storage.batch = max(storage.batch, 0)

    def _upload(self, batch: Batch, target: Storage, start: int, data: Array) -> None:
        is_idle = target.batch <= self._finished
        can_map = target.mappable and batch.number == self._finished + 1
        if is_idle and can_map and not target.address and len(data) >= _LEAST_MAPPED_BYTES:
            self.map(target)
        if is_idle and target.address:
            ctypes.memmove(target.address + start, data.ctypes.data, len(data))
        elif target.batch < batch.number:
            self._write(batch, target, start, data)
        else:
            # A write would overtake the steps that are recorded and not yet submitted.
            staging = self._staging.acquire(len(data), mappable=False)
            batch.staging.append(staging)
            self._write(batch, staging, 0, data)
            self.copy(batch, staging, 0, target, start, round_up(len(data), 4))

    def _write(self, batch: Batch, target: Storage, start: int, data: Array) -> None:
        words, spare = len(data) // 4 * 4, len(data) % 4
        for at in range(0, words, _WRITE_BYTES):
            nbytes = min(words - at, _WRITE_BYTES)
            native.write_buffer(
                self._queue, target.handle, start + at, data.ctypes.data + at, nbytes
            )
        if spare:
            last = data[words:].tobytes().ljust(4, b"\0")
            native.write_buffer(self._queue, target.handle, start + words, last, 4)
        target.batch = batch.number
        batch.seconds += len(data) * pacing.SECONDS_PER_BYTE
        batch.written += len(data)
        if batch.written >= _BATCH_WRITE_BYTES:
            batch.fill()

    def _fill_downloads(self, batch: Batch) -> None:
        addresses = native.map_now(self._device, [each[0].buffer for each in batch.downloads])
        for address, (staging, skip, into, observer) in zip(
            addresses, batch.downloads, strict=True
        ):
            started = time.perf_counter()
            ctypes.memmove(into.ctypes.data, address + skip, len(into))
            native.unmap(staging.handle)
            if observer is not None:
                seconds = time.perf_counter() - started
                observer(Span("download", "download", started, seconds, len(into)))
