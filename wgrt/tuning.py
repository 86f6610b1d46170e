"""`wgrt.tune`: times each kernel's variants, and keeps the winners."""

import contextvars
import dataclasses
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wgrt.core.device import Device, engine_of
from wgrt.core.device import device as current_device
from wgrt.core.submit import synchronize
from wgrt.errors import LimitError, OutOfMemoryError
from wgrt.planning.target import Target
from wgrt.runtime import tuned
from wgrt.scheduler.promise import off_loop
from wgrt.spec import Array

# Importing wgrt should not pay for `checks`, so it is imported where it is used.
if TYPE_CHECKING:
    from wgrt.checks.case import Call

_ROUNDS = 5
# A win by less than this is as likely to be noise.
_MARGIN = 0.95
_LEAST_SAMPLE_SECONDS = 0.002


@dataclass(frozen=True)
class Trial:
    """One contest. `seconds` has each variant that was right, and the default first."""

    workload: str
    family: str
    bucket: str
    seconds: Mapping[str, float]
    # Variants whose results differed from the default's. They never win.
    wrong: tuple[str, ...]
    winner: str


class Tuner:
    """Times on a device of its own, since it swaps variants under everything on that device."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._winners: dict[str, str] = {}

    def trials(self, workloads: "Sequence[Call] | None" = None) -> Iterator[Trial]:
        from wgrt.checks.table import WORKLOADS

        like = self._device
        bench = Device(like.adapter, baseline=not like.features, limits=like.limits)
        try:
            for call in WORKLOADS if workloads is None else workloads:
                try:
                    yield from self.contests(bench, call)
                except (LimitError, OutOfMemoryError):
                    # What this device cannot run needs no winner.
                    continue
        finally:
            bench.close()

    def keep(self) -> Path | None:
        """Makes the device use the winners, and returns the cache file if it could be written."""
        adapter = self._device.adapter
        winners = tuned.load(adapter) | self._winners
        engine_of(self._device).use_winners(winners)
        return tuned.save(adapter, winners)

    def contests(self, bench: Device, call: "Call") -> Iterator[Trial]:
        """One for each choice that `call` has. Nothing else may be using `bench`."""
        from wgrt.checks.case import upload

        with bench.use():
            inputs = upload(call.values())
        choices: dict[tuple[str, str], Sequence[str]] = {}

        def forcing(forced: Mapping[str, str]) -> Target:
            def chooser(family: str, bucket: str, variants: Sequence[str]) -> str | None:
                choices.setdefault((family, bucket), tuple(variants))
                return (self._winners | dict(forced)).get(tuned.key(family, bucket))

            return dataclasses.replace(engine_of(bench).target, chooser=chooser)

        def run(target: Target, repeats: int = 1) -> tuple[Any, float]:
            started = time.perf_counter()
            with bench.use(), engine_of(bench).planning_for(target):
                for _ in range(repeats):
                    result = call.run(inputs)
                synchronize().result()
            return result, (time.perf_counter() - started) / repeats

        run(forcing({}))
        for (family, bucket), variants in list(choices.items()):
            key = tuned.key(family, bucket)
            if len(variants) < 2 or key in self._winners:
                continue
            targets = {name: forcing({key: name}) for name in variants}
            reference = run(targets[variants[0]])[0].numpy()
            wrong = [n for n in variants[1:] if not _agree(run(targets[n])[0].numpy(), reference)]
            once = {name: run(targets[name])[1] for name in variants if name not in wrong}
            best = min(once.values())
            repeats = min(max(int(_LEAST_SAMPLE_SECONDS / best), 1), 64)
            times = {name: [seconds] for name, seconds in once.items()}
            for _ in range(_ROUNDS):
                for name in (name for name in once if once[name] < 4 * best):
                    times[name].append(run(targets[name], repeats)[1])
            seconds = {name: float(np.median(each[-_ROUNDS:])) for name, each in times.items()}
            winner = min(seconds, key=lambda n: seconds[n] * (_MARGIN if n == variants[0] else 1))
            self._winners[key] = winner
            yield Trial(str(call), family, bucket, seconds, tuple(wrong), winner)


def _agree(result: Array, reference: Array) -> bool:
    """Variants add in different orders, so they may differ by rounding, or by a pixel's level."""
    if reference.dtype.kind == "f":
        allowed = np.sqrt(np.finfo(reference.dtype).eps) * np.nanmax(np.abs(reference))
    else:
        allowed = {1: 1, 2: 257}.get(reference.dtype.itemsize, 0)
    return bool(np.allclose(result, reference, rtol=0, atol=allowed, equal_nan=True))


async def tune(device: Device | None = None) -> list[Trial]:
    """Times every kernel's variants on typical shapes, which takes a minute or so.

    The device then uses the winners, and so do later ones on this adapter and driver. If this is
    cancelled, nothing is kept.
    """
    is_abandoned = threading.Event()
    callers = contextvars.copy_context()

    def work() -> list[Trial]:
        tuner, trials = Tuner(device or callers.run(current_device)), []
        for trial in tuner.trials():
            if is_abandoned.is_set():
                return []
            trials.append(trial)
        tuner.keep()
        return trials

    try:
        return await off_loop(work)
    finally:
        is_abandoned.set()
