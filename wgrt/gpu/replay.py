"""Records a pipeline again from the calls that recorded it last time.

A command buffer cannot be submitted twice. But from one run to the next only a few slots get other
storage, so nearly every call is the same.
"""

from collections import defaultdict
from collections.abc import Sequence
from ctypes import c_void_p
from itertools import chain
from typing import Any

from wgrt.gpu import faults, native, pacing
from wgrt.gpu.backend import Stats
from wgrt.gpu.batch import Batch
from wgrt.gpu.dispatching import Dispatcher
from wgrt.gpu.pool import Storage
from wgrt.plan import Dispatch, Plan, Step
from wgrt.planning import ordering
from wgrt.weakmap import WeakKeyMap

# Fewer dispatches are as quickly recorded one by one, and more would not let a job be cut.
_SHORTEST, _LONGEST = 4, 256
_MAX_CALLS = 4096


class _Run:
    """Dispatches that follow each other in a plan."""

    def __init__(self, steps: Sequence[Dispatch], starts_pass: bool) -> None:
        self.steps, self._starts_pass = steps, starts_pass
        self._pass = c_void_p()
        self._calls: list[list[native.Call]] = [[] for _ in steps]
        # For each slot, the steps that use it, and the storage that their calls are for.
        users: defaultdict[int, list[int]] = defaultdict(list)
        for index, step in enumerate(steps):
            for region in step.regions:
                users[region.slot].append(index)
        self._users = dict(users)
        self._storages: list[Storage] = []
        self._work: dict[pacing.Rate, float] = {}
        self._epoch = -1

    def record(
        self, dispatcher: Dispatcher, batch: Batch, slots: list[Storage], limit: float
    ) -> bool:
        """Records nothing, and returns False, if the batch would then be longer than `limit`."""
        is_stale = self._epoch != dispatcher.bindings.epoch
        if is_stale:
            self._work = defaultdict(float)
            for step in self.steps:
                self._work[dispatcher.program(step.shader).rate] += step.work
        shares = {rate: work * rate.seconds for rate, work in self._work.items()}
        seconds = sum(shares.values()) + len(self.steps) * pacing.DISPATCH_SECONDS
        if batch.seconds + seconds >= limit:
            return False
        storages = [slots[slot] for slot in self._users]
        if is_stale or storages != self._storages:
            self._rebind(dispatcher, batch, slots, storages, is_stale)
        if self._starts_pass:
            batch.encoder.end_pass()
        batch.encoder.replay(self._pass, chain.from_iterable(self._calls), len(self.steps))
        for storage in storages:
            storage.batch = batch.number
        batch.seconds += seconds
        for rate, share in shares.items():
            batch.shares[rate] += share
        return True

    def _rebind(
        self,
        dispatcher: Dispatcher,
        batch: Batch,
        slots: list[Storage],
        storages: list[Storage],
        is_stale: bool,
    ) -> None:
        changed = set(range(len(self.steps)) if is_stale else ())
        for users, old, new in zip(self._users.values(), self._storages, storages, strict=False):
            if old is not new:
                changed.update(users)
        # Stale, should a binding fail half way.
        self._epoch = -1
        for index in changed:
            step = self.steps[index]
            bound, offset = dispatcher.bind(batch, step, slots, step.origin)
            calls = native.dispatch_calls(self._pass, bound.groups, offset, step.grid)
            if index == 0 or self.steps[index - 1].shader is not step.shader:
                calls.insert(0, native.pipeline_call(self._pass, bound.program.handle))
            self._calls[index] = calls
        self._storages, self._epoch = storages, dispatcher.bindings.epoch


class Replays:
    def __init__(self, dispatcher: Dispatcher, has_barriers: bool) -> None:
        self._dispatcher, self._has_barriers = dispatcher, has_barriers
        # Each by the index of its first step.
        self._runs: WeakKeyMap[Plan, dict[int, _Run | None] | None] = WeakKeyMap()

    def record(
        self, batch: Batch, plan: Plan, index: int, slots: list[Storage], limit: float
    ) -> int:
        """Returns how many steps from `index` it has recorded, which may be none."""
        runs = self._runs.get(plan)
        if runs is None:
            if index == 0:
                # Many plans run only once, and so are not worth preparing.
                self._runs[plan] = {} if plan in self._runs else None
            if (runs := self._runs.get(plan)) is None:
                return 0
        if index not in runs:
            runs |= self._find_runs(plan.steps[index : index + _LONGEST], index)
        run = runs[index]
        if run is None or not run.record(self._dispatcher, batch, slots, limit):
            return 0
        return len(run.steps)

    def _find_runs(self, steps: Sequence[Step], first: int) -> dict[int, _Run | None]:
        """For each of `steps`, which follow the index `first`, the run that starts there."""
        starts = ordering.pass_starts(steps) if self._has_barriers else ()
        rows: list[tuple[int, list[Dispatch]]] = [(0, [])]
        for place, step in enumerate(steps):
            if type(step) is Dispatch and self._dispatcher.is_plain(step):
                if place in starts:
                    rows.append((place, []))
                rows[-1][1].append(step)
            else:
                rows.append((place + 1, []))
        runs: dict[int, _Run | None] = dict.fromkeys(range(first, first + len(steps)))
        for place, row in rows:
            if len(row) >= _SHORTEST:
                runs[first + place] = _Run(row, place in starts)
        return runs


class CallReplays:
    """For the only step of a plain call, which a loop makes on the same few storages."""

    def __init__(self, dispatcher: Dispatcher, stats: Stats) -> None:
        self._dispatcher, self._bindings, self._stats = dispatcher, dispatcher.bindings, stats
        # By a step and its slots. None for what has been seen once, as one with a new scalar is.
        self._known: dict[Any, tuple[list[native.Call], pacing.Rate] | None] = {}
        self._epoch, self._pass = 0, c_void_p()

    def record(self, batch: Batch, step: Dispatch, slots: list[Storage]) -> float:
        """The batch's seconds with it, or 0 if it records nothing."""
        known = self._known.get((step, *slots))
        if known is None or self._epoch != self._bindings.epoch:
            known = self._learn(batch, step, slots)
            if known is None:
                return 0
        calls, rate = known
        seconds = step.work * rate.seconds
        if seconds >= pacing.CUT_SECONDS:
            return 0
        batch.encoder.replay(self._pass, calls, 1)
        number = batch.number
        for storage in slots:
            storage.batch = number
        self._stats.dispatches += 1
        batch.shares[rate] += seconds
        batch.seconds += seconds + pacing.DISPATCH_SECONDS
        return batch.seconds

    def _learn(
        self, batch: Batch, step: Dispatch, slots: list[Storage]
    ) -> tuple[list[native.Call], pacing.Rate] | None:
        if self._epoch != self._bindings.epoch or len(self._known) >= _MAX_CALLS:
            self._known, self._epoch = {}, self._bindings.epoch
        key = step, *slots
        if key not in self._known or not self._dispatcher.is_plain(step):
            self._known[key] = None
            return None
        try:
            bound, offset = self._dispatcher.bind(batch, step, slots, step.origin)
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None
        calls = native.dispatch_calls(self._pass, bound.groups, offset, step.grid)
        calls.insert(0, native.pipeline_call(self._pass, bound.program.handle))
        known = self._known[key] = calls, bound.program.rate
        return known
