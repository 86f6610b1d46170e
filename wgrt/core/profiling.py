"""`wgrt.profile`: where the time of submitted work goes."""

import json
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from wgrt.gpu.backend import Observer, Span
from wgrt.runtime.blocks import Block, tracked_exit
from wgrt.runtime.channel import watchers
from wgrt.scheduler import waiting
from wgrt.scheduler.job import Job
from wgrt.scheduler.libraries import on_event_loop
from wgrt.spec import format_bytes

_KINDS = ("kernel", "upload", "download", "compile", "wait")


@dataclass(frozen=True)
class Record:
    """`kind` is "kernel", "upload", "download", "compile" or "wait" (in the queue).

    `start` is in seconds since the profile began. A kernel's `seconds` is its time on the GPU, and
    None on a device without timestamp queries.
    """

    kind: str
    name: str
    stream: int
    start: float
    seconds: float | None
    nbytes: int


class Report:
    """What `wgrt.profile()` gives. It prints as a table."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self._unfinished: set[Job] = set()
        self._blocks: list[Block] = []
        self._began = time.perf_counter()

    def __enter__(self) -> Self:
        block = Block(self)
        self._blocks.append(block)
        watchers[block] = self._watch
        return self

    async def __aenter__(self) -> Self:
        return self.__enter__()

    @tracked_exit
    def __exit__(self, kind: Any, *exception: Any) -> None:
        self._stop_watching()
        if kind is None and not on_event_loop():
            for job in self._unfinished.copy():
                waiting.block(job, None)

    @tracked_exit
    async def __aexit__(self, kind: Any, *exception: Any) -> None:
        self._stop_watching()
        if kind is None:
            for job in self._unfinished.copy():
                await waiting.wait(job)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a trace that Perfetto and Chrome open, with a track for each stream."""
        records = self.records.copy()
        events: list[dict[str, Any]] = [
            {"ph": "M", "name": "thread_name", "tid": id, "args": {"name": f"stream {id}"}}
            for id in sorted({record.stream for record in records})
        ]
        for index, record in enumerate(records):
            start, length = record.start * 1e6, (record.seconds or 0) * 1e6
            event = {"name": record.name, "cat": record.kind, "tid": record.stream, "ts": start}
            if record.kind == "kernel":
                events.append({**event, "ph": "X", "dur": length})
            else:
                # These overlap the kernels and each other, which slices of one track may not.
                event |= {"name": f"{record.kind}, stream {record.stream}", "id": index}
                details = {"name": record.name, "bytes": record.nbytes}
                events.append({**event, "ph": "b", "args": details})
                events.append({**event, "ph": "e", "ts": start + length})
        trace = {"traceEvents": [{**event, "pid": 1} for event in events]}
        Path(path).write_text(json.dumps(trace), encoding="utf-8")

    def __str__(self) -> str:
        groups: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
        for record in self.records.copy():
            groups[record.kind, record.name].append(record)
        totals = {key: sum(r.seconds or 0 for r in records) for key, records in groups.items()}
        rows = [("kind", "name", "count", "total ms", "mean ms", "bytes")]
        for key in sorted(groups, key=lambda key: (_KINDS.index(key[0]), -totals[key])):
            records, total = groups[key], totals[key] * 1e3
            times = (f"{total:.3f}", f"{total / len(records):.3f}")
            if any(record.seconds is None for record in records):
                times = ("not timed", "not timed")
            nbytes = sum(record.nbytes for record in records)
            rows.append((*key, str(len(records)), *times, format_bytes(nbytes) if nbytes else ""))
        lines = _align(rows, text_columns=2)
        if unfinished := sum(not job.done for job in self._unfinished.copy()):
            lines.append(f"{unfinished} commands have not finished, and are not all counted")
        return "\n".join(lines)

    __repr__ = __str__

    def _stop_watching(self) -> None:
        block = next(filter(Block.is_exiting, reversed(self._blocks)), self._blocks[-1])
        self._blocks.remove(block)
        watchers.pop(block, None)

    def _watch(self, job: Job) -> Callable[[], Observer]:
        stream, name, has_started = job.lane.id, job.name, False
        submitted = time.perf_counter()
        waiting.add_waiter(job, self._unfinished.difference_update, job)
        self._unfinished.add(job)

        def observe(span: Span) -> None:
            seconds = None if math.isnan(span.seconds) else span.seconds
            start = span.start - self._began
            self.records.append(Record(span.kind, span.name, stream, start, seconds, span.nbytes))

        def start() -> Observer:
            nonlocal has_started
            if not has_started:
                has_started = True
                observe(Span("wait", name, submitted, time.perf_counter() - submitted))
            return observe

        return start


def _align(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """A line for each row, with the text to the left of its column and numbers to the right."""
    columns = []
    for index, cells in enumerate(zip(*rows, strict=True)):
        width = max(len(cell) for cell in cells)
        pad = str.ljust if index < text_columns else str.rjust
        columns.append([pad(cell, width) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def profile() -> Report:
    """Records the work that any task or thread submits inside a `with` or `async with` block.

    Leaving the block waits for that work, except that plain `with` never blocks an event loop.
    """
    return Report()
