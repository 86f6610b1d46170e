"""Orders a plan's steps so that independent ones share a barrier, and gives temporaries memory.

wgpu tracks whole buffers. Before a dispatch it puts a barrier if the pass has already used one of
its buffers, unless both uses only read. What first uses a buffer in a pass shares one barrier at
the start of that pass. A copy, a clear or an upload ends a pass.

So each step gets the earliest phase after those of the steps that it must follow. Odd phases hold
dispatches, none of which depends on another. Even ones hold transfers, in their given order.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

from wgrt.plan import Copy, Dispatch, Download, Step
from wgrt.planning.operations import writable_bindings
from wgrt.planning.target import Target

# Steps on more memory than this keep a GPU busy by themselves.
_SPARE_BYTES = 16 * 2**20
# Each temporary also costs host time on every run, so a small one counts as this much.
_LEAST_CHARGE = 2**16
# A pass costs the host about as much as a few dispatches do.
_LEAST_SHARED_BARRIERS = 4


class Order(NamedTuple):
    steps: list[Step]
    # Each slot's place among the visible ones and then the temporaries.
    numbers: dict[int, int]
    temporaries: list[int]


class _Use(NamedTuple):
    slots: tuple[int, ...]
    written: tuple[int, ...]


def spare_bytes(target: Target) -> int:
    """How much more memory a plan may take than its steps need in their given order."""
    return 0 if target.has_chosen_limit else min(_SPARE_BYTES, target.memory_limit // 256)


def order(
    steps: Sequence[Step], slot_sizes: Sequence[int], visible: Sequence[int], spare: int
) -> Order:
    """Every slot that is not `visible` is a temporary, and they share memory."""
    numbers = {slot: number for number, slot in enumerate(visible)}
    if len(steps) < 3 and len(visible) == len(slot_sizes):
        return Order(list(steps), numbers, [])
    uses = list(map(_use_of, steps))
    dying = _last_uses(uses, numbers)
    homes, sizes = _share_in_order(uses, dying, slot_sizes, numbers)
    if len(steps) < 3:
        numbers |= {slot: len(visible) + home for slot, home in homes.items()}
        return Order(list(steps), numbers, sizes)
    # A temporary may take any memory of the size that it would have had, so there is always some.
    memory, phases = _Phases(len(visible), sizes, spare), []
    for step, use, dead in zip(steps, uses, dying, strict=True):
        is_dispatch = isinstance(step, Dispatch)
        after = memory.latest_conflict(use, numbers)
        for slot in use.slots:
            if slot not in numbers:
                numbers[slot], after = memory.take(sizes[homes[slot]], after, is_dispatch)
        phases.append(memory.place(use, numbers, after, is_dispatch))
        for slot in dead:
            memory.give_back(numbers[slot])
    indexes = sorted(range(len(steps)), key=phases.__getitem__)
    return Order([steps[index] for index in indexes], numbers, memory.sizes)


def pass_starts(steps: Sequence[Step]) -> list[int]:
    """The indexes of the steps of a plan at which a new compute pass would save barriers.

    Inside a pass, each dispatch that reads an earlier one's result gets a barrier of its own, even
    where one before them all would do.
    """
    starts = []
    # For each slot that the pass has used, whether its latest use wrote it.
    states: dict[int, bool] = {}
    for first, uses in _independent_runs(steps):
        barriers = 0
        for use in uses:
            barriers += _needs_barrier(use, states)
            states |= _states_after(use)
        if barriers >= _LEAST_SHARED_BARRIERS:
            starts.append(first)
            states = {slot: state for use in uses for slot, state in _states_after(use).items()}
        elif not uses:
            states = {}
    return starts


def _independent_runs(steps: Sequence[Step]) -> list[tuple[int, list[_Use]]]:
    """Where each starts, and its dispatches. A transfer is a run without any."""
    runs: list[tuple[int, list[_Use]]] = []
    states: dict[int, bool] = {}
    for index, step in enumerate(steps):
        if not isinstance(step, Dispatch):
            runs.append((index, []))
            continue
        use = _use_of(step)
        if not (runs and runs[-1][1]) or _needs_barrier(use, states):
            runs.append((index, []))
            states = {}
        runs[-1][1].append(use)
        states |= _states_after(use)
    return runs


def _needs_barrier(use: _Use, states: dict[int, bool]) -> bool:
    return any(slot in states and (states[slot] or slot in use.written) for slot in use.slots)


def _states_after(use: _Use) -> dict[int, bool]:
    return {slot: slot in use.written for slot in use.slots}


def _use_of(step: Step) -> _Use:
    if isinstance(step, Dispatch):
        slots = tuple([region.slot for region in step.regions])
        return _Use(slots, tuple(compress(slots, writable_bindings(step.shader))))
    if isinstance(step, Download):
        return _Use((step.source.slot,), ())
    written = (step.target.slot,)
    return _Use((step.source.slot, *written) if isinstance(step, Copy) else written, written)


def _last_uses(uses: Sequence[_Use], visible: Collection[int]) -> list[tuple[int, ...]]:
    """For each step, the temporaries that no later one uses."""
    dying: list[tuple[int, ...]] = [()] * len(uses)
    last = {slot: index for index, use in enumerate(uses) for slot in use.slots}
    for slot, index in last.items():
        if slot not in visible:
            dying[index] += (slot,)
    return dying


def _share_in_order(
    uses: Sequence[_Use],
    dying: Sequence[tuple[int, ...]],
    slot_sizes: Sequence[int],
    visible: Collection[int],
) -> tuple[dict[int, int], list[int]]:
    """The memory of each temporary, and its sizes, if the steps ran as they are given."""
    homes: dict[int, int] = {}
    sizes: list[int] = []
    free: defaultdict[int, list[int]] = defaultdict(list)
    for use, dead in zip(uses, dying, strict=True):
        for slot in sorted(use.slots):
            if slot not in homes and slot not in visible:
                similar = free[slot_sizes[slot].bit_length()]
                if not similar:
                    similar.append(len(sizes))
                    sizes.append(0)
                home = homes[slot] = similar.pop()
                sizes[home] = max(sizes[home], slot_sizes[slot])
        for slot in sorted(dead):
            free[slot_sizes[slot].bit_length()].append(homes[slot])
    return homes, sizes


class _Phases:
    """The phases so far, and when each memory was last used. Memory is known by its number."""

    def __init__(self, visible: int, sizes: Sequence[int], spare: int) -> None:
        self.sizes, self._visible, self._spare = list(sizes), visible, spare
        self._used = [-1] * (visible + len(sizes))
        self._written = self._used.copy()
        # For each size, the free temporaries in the order of their last phases.
        self._free: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for number, size in enumerate(sizes, visible):
            self._free[size].append((-1, number))
        self._transfer_phases, self._last_dispatch_phase = [0], -1

    def latest_conflict(self, use: _Use, numbers: dict[int, int]) -> int:
        """The last phase of a step that this one must follow."""
        latest = -1
        for slot in use.slots:
            if slot in numbers:
                phases = self._used if slot in use.written else self._written
                latest = max(latest, phases[numbers[slot]])
        return latest

    def take(self, size: int, after: int, is_dispatch: bool) -> tuple[int, int]:
        """A temporary for a step that follows `after`, and what it must then follow."""
        free, charge = self._free[size], max(size, _LEAST_CHARGE)
        phase = self._next(after, is_dispatch)
        in_time = bisect_left(free, (phase if is_dispatch else phase + 1,))
        if in_time or charge > self._spare:
            # The latest that is free in time leaves the earlier ones for steps that need them.
            used, number = free.pop(max(in_time - 1, 0))
            return number, max(after, used)
        self._spare -= charge
        self.sizes.append(size)
        self._used.append(-1)
        self._written.append(-1)
        return len(self._used) - 1, after

    def give_back(self, number: int) -> None:
        insort(self._free[self.sizes[number - self._visible]], (self._used[number], number))

    def place(self, use: _Use, numbers: dict[int, int], after: int, is_dispatch: bool) -> int:
        phase = self._next(after, is_dispatch)
        if is_dispatch:
            self._last_dispatch_phase = max(self._last_dispatch_phase, phase)
        elif phase > self._transfer_phases[-1]:
            self._transfer_phases.append(phase)
        for slot in use.slots:
            self._used[numbers[slot]] = max(self._used[numbers[slot]], phase)
        for slot in use.written:
            self._written[numbers[slot]] = phase
        return phase

    def _next(self, after: int, is_dispatch: bool) -> int:
        if is_dispatch:
            return after + 1 + after % 2
        # A transfer joins others if it can. If not it goes last, where the most can join it.
        phases = self._transfer_phases
        if after <= phases[-1]:
            return phases[bisect_left(phases, after)]
        return self._last_dispatch_phase + 1
