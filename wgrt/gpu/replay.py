"""Records a pipeline again from the calls that recorded it last time.

A command buffer cannot be submitted twice. But from one run to the next only a few slots get other
storage, so nearly every call is the same.
"""

from collections import defaultdict
from collections.abc import Sequence
from ctypes import c_void_p
from itertools import chain
from typing import Any, NamedTuple

from wgrt.gpu import native, pacing
from wgrt.gpu.batch import Batch
from wgrt.gpu.dispatching import Dispatcher
from wgrt.gpu.pool import Storage
from wgrt.plan import Dispatch, Plan
from wgrt.weakmap import WeakKeyMap

# Fewer dispatches are as quickly recorded one by one, and more would not let a job be cut.
_SHORTEST, _LONGEST = 4, 256
_MAX_LONE = 4096


class _Run:
    """Dispatches that follow each other in a plan."""

    def __init__(self, steps: Sequence[Dispatch]) -> None:
        self.steps = steps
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


class _Lone(NamedTuple):
    """A plan's only dispatch, on certain storage."""

    calls: list[native.Call]
    rate: pacing.Rate


class Replays:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        # Each by the index of its first step.
        self._runs: WeakKeyMap[Plan, dict[int, _Run] | None] = WeakKeyMap()
        # By a step and its slots. None for what has been seen once.
        self._lone: dict[Any, _Lone | None] = {}
        self._lone_epoch, self._pass = 0, c_void_p()
        self._bindings = dispatcher.bindings

    def record_lone(self, batch: Batch, step: Dispatch, slots: list[Storage]) -> bool:
        """For the one step of a plain call. Records nothing, and returns False, if it is new."""
        key = step, *slots
        lone = self._lone.get(key)
        if lone is None or self._lone_epoch != self._bindings.epoch:
            lone = self._prepare_lone(batch, key, step, slots)
            if lone is None:
                return False
        calls, rate = lone
        seconds = step.work * rate.seconds
        if seconds >= pacing.CUT_SECONDS:
            return False
        batch.encoder.replay(self._pass, calls, 1)
        for storage in slots:
            storage.batch = batch.number
        batch.shares[rate] += seconds
        batch.seconds += seconds + pacing.DISPATCH_SECONDS
        return True

    def record(
        self, batch: Batch, plan: Plan, index: int, slots: list[Storage], limit: float
    ) -> int:
        """Returns how many steps from `index` it has recorded, which may be none."""
        runs = self._runs.get(plan)
        if runs is None and index == 0:
            # Many plans run only once, and so are not worth preparing.
            runs = self._runs[plan] = self._find_runs(plan) if plan in self._runs else None
        run = None if runs is None else runs.get(index)
        if run is None or not run.record(self._dispatcher, batch, slots, limit):
            return 0
        return len(run.steps)

    def _prepare_lone(
        self, batch: Batch, key: Any, step: Dispatch, slots: list[Storage]
    ) -> _Lone | None:
        if self._lone_epoch != self._bindings.epoch or len(self._lone) >= _MAX_LONE:
            self._lone, self._lone_epoch = {}, self._bindings.epoch
        if key not in self._lone or not self._dispatcher.is_plain(step):
            self._lone[key] = None
            return None
        bound, offset = self._dispatcher.bind(batch, step, slots, step.origin)
        calls = native.dispatch_calls(self._pass, bound.groups, offset, step.grid)
        calls.insert(0, native.pipeline_call(self._pass, bound.program.handle))
        lone = self._lone[key] = _Lone(calls, bound.program.rate)
        return lone

    def _find_runs(self, plan: Plan) -> dict[int, _Run]:
        rows: list[tuple[int, list[Dispatch]]] = [(0, [])]
        for index, step in enumerate(plan.steps):
            if type(step) is Dispatch and self._dispatcher.is_plain(step):
                if len(rows[-1][1]) == _LONGEST:
                    rows.append((index, []))
                rows[-1][1].append(step)
            else:
                rows.append((index + 1, []))
        return {first: _Run(steps) for first, steps in rows if len(steps) >= _SHORTEST}
