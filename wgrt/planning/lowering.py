"""Turns operations into a plan.

WebGPU binds only at aligned offsets, copies only whole words, and forbids one buffer as both an
input and an output. All that breaks those rules goes through a temporary here, so that no kernel
has to know.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from wgrt.dtypes import U8
from wgrt.plan import (
    Clear,
    Copy,
    Dispatch,
    Download,
    Plan,
    Region,
    Step,
    Upload,
    renumbered,
)
from wgrt.planning import windows
from wgrt.planning.builder import Builder, runs_in_place
from wgrt.planning.operations import (
    Claim,
    CustomLaunch,
    Launch,
    Move,
    Operation,
    Write,
    Zero,
    label_of,
)
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div, round_up

# A large write can lose the device, and each piece of a transfer needs its size in staging memory.
TRANSFER_CHUNK = 16 * 2**20


def lower(builder: Builder, visible: Sequence[int]) -> Plan:
    """The plan whose first slots are `visible`. Every other slot is a temporary."""
    lowering = _Lowering(builder)
    for operation in builder.operations:
        lowering.add(operation)
    number = {slot: index for index, slot in enumerate(visible)}
    uses = (
        (
            [t.region._replace(slot=number[t.slot]) for t in op.reads if t.slot in number],
            [t.region._replace(slot=number[t.slot]) for t in op.writes if t.slot in number],
        )
        for op in builder.operations
    )
    return assemble(lowering.steps, uses, builder.slot_sizes, visible)


class Outline:
    def __init__(self, builder: Builder, first: int) -> None:
        self._operations = builder.operations[first:]

    def uses(self) -> Iterator[tuple[str, list[int], list[int]]]:
        for each in self._operations:
            if not isinstance(each, Claim):
                yield label_of(each), [t.slot for t in each.reads], [t.slot for t in each.writes]


def assemble(
    steps: Sequence[Step],
    uses: Iterable[tuple[Sequence[Region], Sequence[Region]]],
    slot_sizes: Sequence[int],
    visible: Sequence[int],
) -> Plan:
    """A plan of `steps`. `uses` is what they read and write in turn, by place in `visible`."""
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
    numbers, temporaries = _share_temporaries(steps, slot_sizes, visible)
    return Plan(
        steps=tuple(renumbered(step, numbers.__getitem__) for step in steps),
        reads=tuple(reads),
        writes=tuple(writes),
        temporaries=tuple(temporaries),
        overwritten=frozenset(whole - {region.slot for region in reads}),
    )


def download_plan(region: Region) -> Plan:
    steps = [Download(piece, piece.start - region.start) for piece in _chunks(region)]
    return Plan(steps=tuple(steps), reads=(region,) if region.nbytes else ())


def _chunks(region: Region) -> Iterator[Region]:
    for start in range(region.start, region.stop, TRANSFER_CHUNK):
        yield Region(region.slot, start, min(start + TRANSFER_CHUNK, region.stop))


def _share_temporaries(
    steps: Sequence[Step], slot_sizes: Sequence[int], visible: Sequence[int]
) -> tuple[dict[int, int], list[int]]:
    """Numbers the slots, giving one number to temporaries that are never live together."""
    slots_of = [
        {r.slot for r in (s.regions if isinstance(s, Dispatch) else s) if isinstance(r, Region)}
        for s in steps
    ]
    last_use = {slot: index for index, slots in enumerate(slots_of) for slot in slots}
    numbers = {slot: index for index, slot in enumerate(visible)}
    sizes: list[int] = []
    free: defaultdict[int, list[int]] = defaultdict(list)
    for index, slots in enumerate(slots_of):
        for slot in sorted(slot for slot in slots if slot not in numbers):
            similar = free[slot_sizes[slot].bit_length()]
            if not similar:
                similar.append(len(sizes))
                sizes.append(0)
            shared = similar.pop()
            sizes[shared] = max(sizes[shared], slot_sizes[slot])
            numbers[slot] = len(visible) + shared
        for slot in sorted(slots):
            if last_use[slot] == index and numbers[slot] >= len(visible):
                free[slot_sizes[slot].bit_length()].append(numbers[slot] - len(visible))
    return numbers, sizes


class _Lowering:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._target = builder.target
        self.steps: list[Step] = []

    def add(self, operation: Operation) -> None:
        if isinstance(operation, Move):
            self._move(operation.source, operation.target)
        elif isinstance(operation, Zero | Write):
            self._overwrite(operation)
        elif not isinstance(operation, Claim):
            self._launch(operation)

    def _temporary(self, like: Tensor) -> Tensor:
        return self._builder.new(like.shape, like.dtype)

    def _is_aligned(self, tensor: Tensor, start: int, end: int) -> bool:
        """Whether it starts on a multiple of `start` and may be written up to one of `end`."""
        is_last = tensor.region.stop == self._builder.slot_sizes[tensor.slot]
        return tensor.offset % start == 0 and (is_last or tensor.nbytes % end == 0)

    def _overwrite(self, operation: Zero | Write) -> None:
        target = operation.target
        direct = target if self._is_aligned(target, 4, 4) else self._temporary(target)
        if isinstance(operation, Zero):
            self.steps.append(Clear(_in_words(direct.region)))
        else:
            self.steps += (
                Upload(piece, piece.start - direct.offset, operation.data)
                for piece in _chunks(direct.region)
            )
        if direct is not target:
            self._move(direct, target)

    def _move(self, source: Tensor, target: Tensor) -> None:
        if not target.nbytes:
            return
        if source.slot == target.slot:
            between = self._temporary(source)
            self._move(source, between)
            self._move(between, target)
        elif source.offset % 4 == 0 and self._is_aligned(target, 4, 4):
            pieces = zip(_chunks(source.region), _chunks(target.region), strict=True)
            self.steps += (Copy(_in_words(old), _in_words(new)) for old, new in pieces)
        else:
            self._move_bytes(source, target)

    def _move_bytes(self, source: Tensor, target: Tensor) -> None:
        def from_aligned_start(tensor: Tensor) -> tuple[Tensor, int]:
            skip = tensor.offset % self._target.alignment
            return Tensor(tensor.slot, tensor.offset - skip, (skip + tensor.nbytes,), U8), skip

        old, old_skip = from_aligned_start(source)
        new, new_skip = from_aligned_start(target)
        span, shift = 64 * 4, old_skip - new_skip
        launch = Launch(
            shader="move_bytes",
            grid=(ceil_div(new.size, span), 1, 1),
            work=2 * new.size,
            inputs={"source": old},
            updates={"moved": new},
            params={"source_start": old_skip, "start": new_skip, "stop": new.size},
            reach=lambda first, stop: {
                "source": (first[0] * span + shift, stop[0] * span + shift),
                "moved": (first[0] * span, stop[0] * span),
            },
            label="copy",
        )
        self.steps += windows.dispatches(launch, self._target)

    def _launch(self, operation: Operation) -> None:
        alignment = self._target.alignment
        is_custom = isinstance(operation, CustomLaunch)
        updated = operation.writes if is_custom else list(operation.updates.values())  # type: ignore[attr-defined]
        results: dict[Tensor, Tensor] = {}
        for tensor in operation.writes:
            unit = 4 if is_custom else 4 * tensor.dtype.itemsize
            if tensor not in results and not self._is_aligned(tensor, alignment, unit):
                results[tensor] = self._temporary(tensor)
                if tensor in updated:
                    self._move(tensor, results[tensor])
        direct = [tensor for tensor in operation.writes if tensor not in results]
        copies: dict[Tensor, Tensor] = {}

        def readable(tensor: Tensor) -> Tensor:
            clashes = any(
                out.slot == tensor.slot and not runs_in_place(operation, out) for out in direct
            )
            if tensor not in copies and (clashes or tensor.offset % alignment or not tensor.size):
                copies[tensor] = self._temporary(tensor)
                self._move(tensor, copies[tensor])
            return copies.get(tensor, tensor)

        operation = operation.moved(readable, lambda tensor: results.get(tensor, tensor))
        if isinstance(operation, CustomLaunch):
            self.steps.append(self._custom_dispatch(operation))
        else:
            assert isinstance(operation, Launch)
            self.steps += windows.dispatches(operation, self._target)
        for tensor, result in results.items():
            self._move(result, tensor)

    def _custom_dispatch(self, launch: CustomLaunch) -> Dispatch:
        regions = tuple(_in_words(tensor.region) for tensor in launch.tensors)
        # Binding an empty range aborts the process. Kernels refuse empty buffers.
        assert all(region.nbytes for region in regions)
        shader, uniforms, grid = launch.shader, launch.uniforms, launch.grid
        return Dispatch(
            shader, regions, uniforms, grid, launch.origin, launch.work, shader.name, launch.loops
        )


def _in_words(region: Region) -> Region:
    return Region(region.slot, region.start, round_up(region.stop, 4))
