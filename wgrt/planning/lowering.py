"""Turns operations into a plan."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from wgrt.plan import Clear, Copy, Dispatch, Download, Plan, Region, Step, Upload, Variant
from wgrt.planning import expansion, ordering
from wgrt.planning.builder import Builder
from wgrt.planning.operations import (
    CustomLaunch,
    Launch,
    Move,
    Operation,
    Read,
    Store,
    Task,
    Write,
    Zero,
    label_of,
)
from wgrt.planning.recipes import Recipes, move_step
from wgrt.planning.relaunches import Relaunches
from wgrt.planning.tensor import Tensor
from wgrt.spec import round_up

# A large write can lose the device, and each piece of a transfer needs its size in staging memory.
TRANSFER_CHUNK = 16 * 2**20


class Outline:
    """A builder's operations from `first`, which can be expanded at any time, on any thread."""

    def __init__(self, builder: Builder, first: int = 0) -> None:
        # The list only grows. Copying it for each pipeline nested in a long trace would be slow.
        self._target, self._slot_sizes = builder.target, builder.slot_sizes
        self._slot_count = len(builder.slot_sizes)
        self._operations = tuple(builder.operations[first:])

    def uses(self) -> Iterator[tuple[str, list[int], list[int]]]:
        """Each step's name, the slots that it reads, and those that it writes."""
        for each in expansion.choose_shaders(self._new_builder(), self._operations):
            yield label_of(each), [t.slot for t in each.reads], [t.slot for t in each.writes]

    def lower(
        self,
        visible: Sequence[int],
        avoided: frozenset[Variant] = frozenset(),
        is_general: bool = False,
    ) -> Plan:
        builder = self._new_builder(avoided, is_general)
        steps = _lower_all(builder, self._operations)
        uses = _visible_uses(self._operations, visible)
        plan = assemble(
            steps, uses, builder.slot_sizes, visible, ordering.spare_bytes(self._target)
        )
        if any(isinstance(step, Dispatch) and step.variant for step in steps):
            plan = replace(plan, replan=partial(self.lower, visible, is_general=is_general))
        if builder.has_general_form and not is_general:
            plan = replace(plan, generalize=partial(self.lower, visible, is_general=True))
        return plan

    def _new_builder(
        self, avoided: frozenset[Variant] = frozenset(), is_general: bool = False
    ) -> Builder:
        builder = Builder(self._target, avoided, is_general)
        builder.slot_sizes += self._slot_sizes[: self._slot_count]
        return builder


def lower(builder: Builder, visible: Sequence[int]) -> Plan:
    """The plan whose first slots are `visible`. Every other slot is a temporary."""
    return Outline(builder).lower(tuple(visible))


def _lower_all(builder: Builder, operations: Sequence[Operation]) -> list[Step]:
    def lower_one(operation: Operation) -> list[Step]:
        legal, launches = expansion.expand(builder, [operation]), Relaunches(builder.target)
        return [step for each in legal for step in _steps(each, launches)]

    recipes, steps = Recipes(builder, lower_one), []
    for operation in operations:
        if len(operations) > 1 and isinstance(operation, (Store, Task)):
            steps += recipes.steps(operation)
        else:
            steps += lower_one(operation)
    return steps


def _visible_uses(
    operations: Sequence[Operation], visible: Sequence[int]
) -> Iterator[tuple[list[Region], list[Region]]]:
    number = {slot: n for n, slot in enumerate(visible)}

    def regions(tensors: list[Tensor]) -> list[Region]:
        return [
            Region(number[t.slot], t.offset, t.offset + t.nbytes)
            for t in tensors
            if t.slot in number
        ]

    return ((regions(each.reads), regions(each.writes)) for each in operations)


def assemble(
    steps: Sequence[Step],
    uses: Iterable[tuple[Sequence[Region], Sequence[Region]]],
    slot_sizes: Sequence[int],
    visible: Sequence[int],
    spare_bytes: int = 0,
) -> Plan:
    """A plan of `steps`. `uses` is what they read and write in turn, by place in `visible`.

    Its temporaries may take `spare_bytes` more than they must, so that more steps share a barrier.
    """
    reads: dict[Region, None] = {}
    writes: dict[Region, None] = {}
    whole: set[int] = set()
    for step_reads, step_writes in uses:
        for region in step_reads:
            if region.nbytes and region not in writes and region.slot not in whole:
                reads[region] = None
        for region in step_writes:
            if region.nbytes:
                writes[region] = None
            if region.nbytes == slot_sizes[visible[region.slot]]:
                whole.add(region.slot)
    steps, numbers, temporaries = ordering.order(steps, slot_sizes, visible, spare_bytes)
    if any(slot != number for slot, number in numbers.items()):
        steps = [move_step(step, numbers) for step in steps]
    return Plan(
        steps=tuple(steps),
        reads=tuple(reads),
        writes=tuple(writes),
        temporaries=tuple(temporaries),
        overwritten=frozenset(whole - {region.slot for region in reads}),
    )


def download_plan(region: Region) -> Plan:
    return Plan(steps=tuple(_downloads(region, 0)), reads=(region,) if region.nbytes else ())


def _downloads(region: Region, start: int) -> list[Download]:
    return [Download(piece, start + piece.start - region.start) for piece in _chunks(region)]


def _chunks(region: Region) -> Iterator[Region]:
    for start in range(region.start, region.stop, TRANSFER_CHUNK):
        yield Region(region.slot, start, min(start + TRANSFER_CHUNK, region.stop))


def _steps(operation: Operation, launches: Relaunches) -> Iterator[Step]:
    if isinstance(operation, Launch):
        yield launches.dispatch(operation)
    elif isinstance(operation, Move):
        pieces = zip(
            _chunks(operation.source.region), _chunks(operation.target.region), strict=True
        )
        yield from (Copy(_in_words(old), _in_words(new)) for old, new in pieces)
    elif isinstance(operation, Zero):
        yield Clear(_in_words(operation.target.region))
    elif isinstance(operation, Write):
        region = operation.target.region
        yield from (Upload(p, p.start - region.start, operation.data) for p in _chunks(region))
    elif isinstance(operation, Read):
        yield from _downloads(operation.source.region, operation.start)
    else:
        assert isinstance(operation, CustomLaunch)
        yield _custom_dispatch(operation)


def _custom_dispatch(launch: CustomLaunch) -> Dispatch:
    regions = tuple(_in_words(tensor.region) for tensor in launch.tensors)
    # Binding an empty range aborts the process. Kernels refuse empty buffers.
    assert all(region.nbytes for region in regions)
    return Dispatch(
        launch.shader,
        regions,
        launch.uniforms,
        launch.grid,
        launch.origin,
        launch.work,
        launch.shader.name,
        launch.loops,
        textures=launch.textures,
    )


def _in_words(region: Region) -> Region:
    return Region(region.slot, region.start, round_up(region.stop, 4))
