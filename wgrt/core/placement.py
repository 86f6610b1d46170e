"""Lets one trace serve arguments wherever they lie in their allocations.

A function is traced with a slot for each argument, and its operations are then moved to where the
arguments of a call really are. Arguments that overlap share a slot, so that the trace sees a write
through one when it reads the other.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from wgrt.core.handles import Handle, parts_of
from wgrt.core.work import Returns
from wgrt.plan import Region
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Operation
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.scheduler.job import Allocation


@dataclass(eq=False)
class Stretch:
    """The bytes of an allocation that one slot of a trace stands for."""

    allocation: Allocation
    start: int
    stop: int


class Placement(NamedTuple):
    # One for each of the trace's first slots.
    stretches: list[Stretch]
    # One for each buffer of the call. They say nothing of where their stretches are.
    tensors: list[Tensor]


def place(buffers: list[Handle], whole: Collection[Allocation] = ()) -> Placement:
    """Gives the buffers slots. Each allocation in `whole` is one slot."""
    parts = [parts_of(buffer)[1:] for buffer in buffers]
    latest = {allocation: Stretch(allocation, 0, allocation.nbytes) for allocation in whole}
    stretch_at: dict[int, Stretch] = {}
    for index in sorted(range(len(parts)), key=lambda index: parts[index][1].offset):
        allocation, layout = parts[index]
        stretch = latest.get(allocation)
        if stretch is None or (layout.offset >= stretch.stop and allocation not in whole):
            stretch = latest[allocation] = Stretch(allocation, layout.offset, layout.offset)
        stretch.stop = max(stretch.stop, layout.offset + layout.nbytes)
        stretch_at[index] = stretch
    # Numbered in the arguments' order, so that it does not matter which lies first.
    slots: dict[Stretch, int] = {}
    tensors = []
    for index, (_, layout) in enumerate(parts):
        stretch = stretch_at[index]
        slot = slots.setdefault(stretch, len(slots))
        tensors.append(Tensor(slot, layout.offset - stretch.start, layout.shape, layout.dtype))
    return Placement(list(slots), tensors)


class Trace(NamedTuple):
    """A function's operations. The first slots are those of a `Placement`."""

    operations: list[Operation]
    slot_sizes: list[int]
    # The slot of each allocation that the function reached without being given it.
    closed_over: dict[Allocation, int]
    returns: Returns

    def has_hidden_overlap(self, placement: Placement) -> bool:
        """Whether an argument overlaps something closed over, and one of the two is written."""
        used: defaultdict[int, set[Region]] = defaultdict(set)
        written: defaultdict[int, set[Region]] = defaultdict(set)
        for operation in self.operations:
            for tensor in operation.reads + operation.writes:
                used[tensor.slot].add(tensor.region)
            for tensor in operation.writes:
                written[tensor.slot].add(tensor.region)
        for slot, stretch in enumerate(placement.stretches):
            other = self.closed_over.get(stretch.allocation, -1)
            for _, start, stop in (used if written[slot] else written)[other]:
                if start < stretch.stop and stretch.start < stop:
                    return True
        return False

    def move_to(
        self, placement: Placement, target: Target, shared: Collection[Allocation]
    ) -> tuple[Builder, list[int]]:
        """The operations on real memory, and the slots of its allocations in `Prepared`'s order.

        `shared` are the allocations that are both arguments and closed over.
        """
        sizes = list(self.slot_sizes)
        slots: dict[Allocation, int] = {}
        # For a slot of the trace, its real slot and where it starts in that.
        moves: dict[int, tuple[int, int]] = {}
        for slot, stretch in enumerate(placement.stretches):
            real = slots.setdefault(stretch.allocation, slot)
            sizes[real] = stretch.allocation.nbytes
            moves[slot] = real, stretch.start
        visible = list(slots.values())
        for allocation, slot in self.closed_over.items():
            if allocation in shared:
                moves[slot] = slots[allocation], 0
            else:
                visible.append(slot)

        def move(tensor: Tensor) -> Tensor:
            return tensor.in_slot(*moves[tensor.slot]) if tensor.slot in moves else tensor

        builder = Builder(target)
        builder.slot_sizes += sizes
        if all(real == (slot, 0) for slot, real in moves.items()):
            builder.operations += self.operations
        else:
            builder.operations += [each.with_tensors(move, move) for each in self.operations]
        return builder, [*visible, *self.returns.new_slots]
