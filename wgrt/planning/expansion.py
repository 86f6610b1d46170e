"""Expands stores and tasks until only launches and transfers are left, all of them legal.

WebGPU binds only at aligned offsets, copies only whole words, and forbids one buffer as both an
input and an output. All that breaks those rules is mended here, so that no kernel has to know.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from wgrt.errors import Error, named
from wgrt.plan import TEXEL_COPY_ALIGNMENT
from wgrt.planning import stores
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Leaf, Strided, Table, rewrite_leaves, tensor_of, tensors_in
from wgrt.planning.operations import (
    Claim,
    CustomLaunch,
    Launch,
    Operation,
    Output,
    Store,
    Task,
    Write,
    Zero,
    join_labels,
    label_of,
)
from wgrt.planning.pixels import is_pixel
from wgrt.planning.splitting import quad_bytes
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

# A kernel with its own shader would be compiled again for a view, so a small input is copied.
_MOST_COPIED = 2**20
_MUST_BE_ALIGNED = (Launch, CustomLaunch, Zero, Write)


def expand(builder: Builder, operations: Iterable[Operation]) -> Iterator[Operation]:
    """`builder` gives the temporaries. Its own operations are lost."""
    for operation in choose_shaders(builder, operations):
        if isinstance(operation, _MUST_BE_ALIGNED) and not _is_legal(builder, operation):
            yield from _expand_aligned(builder, operation)
        else:
            yield operation


def choose_shaders(builder: Builder, operations: Iterable[Operation]) -> Iterator[Operation]:
    """As `expand`, without the copies that only alignment calls for."""
    for operation in operations:
        if isinstance(operation, Task):
            yield from _expand_task(builder, operation)
        elif isinstance(operation, Store):
            step = partial(stores.expand, builder, operation)
            yield from choose_shaders(builder, _added_by(builder, operation.label, step))
        elif not isinstance(operation, Claim):
            yield operation


def _added_by(builder: Builder, label: str, step: Callable[[], object]) -> list[Operation]:
    builder.operations = []
    builder.begin(label)
    try:
        step()
    except Error as error:
        raise named(label, error) from None
    return builder.operations


def _expand_task(builder: Builder, task: Task) -> list[Operation]:
    def step() -> None:
        # Before it is split, since one block could overwrite what the next is to read.
        (result,) = task.writes
        inputs = (tensor for formula in task.formulas for tensor in tensors_in(formula))
        clashing = dict.fromkeys(tensor for tensor in inputs if tensor.slot == result.slot)
        copies = {tensor: builder.evaluate(tensor, tensor.shape) for tensor in clashing}
        apart = task.with_tensors(lambda t: copies.get(t, t), lambda t: t) if copies else task
        task.expand(builder, apart.output, **apart.inputs)

    operations = list(choose_shaders(builder, _added_by(builder, task.label, step)))
    launches = [index for index, each in enumerate(operations) if isinstance(each, Launch)]
    for index in {*launches[:1], *launches[-1:]}:
        before = task.head_label if index == launches[0] else ""
        after = task.tail_label if index == launches[-1] else ""
        label = join_labels(before, task.label, after)
        if label != label_of(operations[index]):
            operations[index] = replace(operations[index], label=label)  # type: ignore[type-var]
    return operations


def _alignment(builder: Builder, operation: Operation) -> int:
    if isinstance(operation, CustomLaunch) and operation.textures:
        return max(builder.target.alignment, TEXEL_COPY_ALIGNMENT)
    return builder.target.alignment


def _is_legal(builder: Builder, operation: Operation) -> bool:
    """A quick test that most operations pass. The others may still need nothing."""
    alignment, reads, writes = _alignment(builder, operation), operation.reads, operation.writes
    if isinstance(operation, CustomLaunch) and len({t.slot for t in reads}) < len(reads):
        return False
    for tensor in reads:
        if tensor.offset % alignment or not tensor.size:
            return False
    return all(map(builder.is_whole, writes))


def _expand_aligned(
    builder: Builder, operation: Launch | CustomLaunch | Zero | Write
) -> Iterator[Operation]:
    alignment, label = _alignment(builder, operation), "copy"
    if isinstance(operation, Launch):
        operation = _with_aligned_views(builder, operation)
    before, after = [], []
    results: dict[Tensor, Tensor] = {}
    for tensor in operation.writes:
        if tensor not in results and not _can_write_directly(builder, operation, tensor):
            results[tensor] = builder.new(tensor.shape, tensor.dtype)
            if _keeps_contents(operation):
                before.append(Store(tensor, results[tensor], label))
            after.append(Store(results[tensor], tensor, label))
    # A built-in shader reads what it writes only in place, and through the same binding.
    is_custom = isinstance(operation, CustomLaunch)
    written = {tensor.slot for tensor in operation.writes if is_custom and tensor not in results}
    copies: dict[Tensor, Tensor] = {}

    def readable(tensor: Tensor) -> Tensor:
        is_legal = tensor.size and tensor.offset % alignment == 0 and tensor.slot not in written
        if not is_legal and tensor not in copies:
            copies[tensor] = builder.new(tensor.shape, tensor.dtype)
            before.extend([Store(tensor, copies[tensor], label)] if tensor.size else [])
        return copies.get(tensor, tensor)

    if results or written or any(t.offset % alignment or not t.size for t in operation.reads):
        operation = operation.with_tensors(readable, lambda tensor: results.get(tensor, tensor))
    yield from expand(builder, before)
    yield operation
    yield from expand(builder, after)


def _can_write_directly(builder: Builder, operation: Operation, tensor: Tensor) -> bool:
    alignment = _alignment(builder, operation)
    if isinstance(operation, Launch):
        unit = 1 if _keeps_contents(operation) else quad_bytes(tensor.dtype)
        return builder.can_write(tensor, alignment, unit)
    return builder.can_write(tensor, alignment if isinstance(operation, CustomLaunch) else 4, 4)


def _keeps_contents(operation: Operation) -> bool:
    """Whether some of what it writes may be left as it is."""
    if isinstance(operation, Launch):
        places = (output.place for output in operation.outputs.values())
        return operation.is_partial or any(isinstance(place, Strided) for place in places)
    return isinstance(operation, CustomLaunch)


def _with_aligned_views(builder: Builder, launch: Launch) -> Launch:
    """Binds tensors from an aligned offset before their start, where that is better than a copy."""
    alignment = builder.target.alignment
    if not any(tensor.offset % alignment for tensor in (*launch.reads, *launch.writes)):
        return launch
    most_copied = 0 if launch.is_elementwise else min(_MOST_COPIED, builder.target.max_binding // 8)

    def align(leaf: Leaf) -> Leaf:
        tensor = tensor_of(leaf)
        skip, rest = divmod(tensor.offset % alignment, tensor.dtype.itemsize)
        if not skip or rest or isinstance(leaf, Table) or is_pixel(leaf.dtype):
            return leaf
        if isinstance(leaf, Tensor) and leaf.nbytes <= most_copied:
            return leaf
        *outer, last = leaf.views if isinstance(leaf, Strided) else (View.of((tensor.size,)),)
        views = (*outer, replace(last, offset=last.offset + skip))
        return Strided(tensor.part(-skip, skip + tensor.size), views)

    inputs = {name: rewrite_leaves(formula, align) for name, formula in launch.inputs.items()}
    outputs = {
        name: Output(
            place if isinstance(place, Tensor) else align(place),  # type: ignore[arg-type]
            rewrite_leaves(tail, align),
        )
        for name, (place, tail) in launch.outputs.items()
    }
    return replace(launch, inputs=inputs, outputs=outputs)
