"""Computes a sum of products in blocks, where its operands are past the device's binding limit.

A workgroup of such a kernel reads rows that lie far apart, so no window can hold them. Instead
each block of the operands is a view or a copy that can be bound whole.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from wgrt.dtypes import DType
from wgrt.errors import LimitError
from wgrt.ops.arithmetic import called
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Move
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor, converted
from wgrt.spec import ceil_div, round_up

Lengths: TypeAlias = Mapping[str, int]
Block: TypeAlias = Mapping[str, range]

_THREADS = 64
_ELEMENTS_PER_GROUP = 1024


class Need(NamedTuple):
    """A tensor that a block must bind."""

    nbytes: int
    # The axes that it grows with, each with the length under which the next is a better cut.
    axes: Lengths


def largest_binding(target: Target) -> int:
    """Bindings are padded to whole quads, which may be of 64-bit elements."""
    return target.max_binding // 32 * 32


def block_lengths(
    target: Target, lengths: Lengths, needs: Callable[[Lengths], Sequence[Need]]
) -> Lengths:
    """Halves `lengths` until all that a block of those lengths needs can be bound."""
    limit = largest_binding(target)
    lengths = dict(lengths)
    while need := next((need for need in needs(lengths) if need.nbytes > limit), None):
        longest = max(need.axes, key=lengths.__getitem__)
        axis = next((name for name, least in need.axes.items() if lengths[name] > least), longest)
        if lengths[axis] == 1:
            raise LimitError(f"the max-storage-buffer-binding-size of {limit} bytes is too small")
        half = ceil_div(lengths[axis], 2)
        lengths[axis] = round_up(half, 64 if half > 64 else 4 if half > 4 else 1)
    return lengths


def compute_in_blocks(
    builder: Builder,
    result: Tensor,
    lengths: Lengths,
    steps: Lengths,
    accumulator: DType,
    compute: Callable[[Block, DType], Tensor],
) -> None:
    """Fills `result`, whose axes are the first of `lengths`. Blocks are summed over the others."""
    names = list(lengths)
    terms = list(_blocks(names[result.ndim :], lengths, steps))
    for place in _blocks(names[: result.ndim], lengths, steps):
        total = compute({**place, **terms[0]}, accumulator if terms[1:] else result.dtype)
        for term in terms[1:]:
            dtype = result.dtype if term is terms[-1] else accumulator
            added = called("add", total, compute({**place, **term}, accumulator))
            total = builder.evaluate(converted(added, dtype), total.shape)
        _copy(builder, result, list(place.values()), total, pastes=True)


def _blocks(names: Sequence[str], lengths: Lengths, steps: Lengths) -> Iterator[Block]:
    def cuts(length: int, step: int) -> list[range]:
        return [range(start, min(start + step, length)) for start in range(0, length, step)]

    for ranges in itertools.product(*(cuts(lengths[name], steps[name]) for name in names)):
        yield dict(zip(names, ranges, strict=True))


def cut(builder: Builder, whole: Tensor, ranges: Sequence[range]) -> Tensor:
    """`whole[ranges]`: a view if that is contiguous, and otherwise a copy."""
    shape = tuple(map(len, ranges))
    if 0 not in shape:
        start, axes = _strided(whole, ranges)
        if len(axes) == 1:
            return whole.part(start, *shape)
    block = builder.new(shape, whole.dtype)
    if block.size:
        _copy(builder, whole, ranges, block, pastes=False)
    return block


def _strided(whole: Tensor, ranges: Sequence[range]) -> tuple[int, list[tuple[int, int]]]:
    """The block's first element, and the (length, stride) of as few axes as can describe it."""
    start, stride, axes = 0, 1, [(1, 1)]
    for taken, length in zip(reversed(ranges), reversed(whole.shape), strict=True):
        start += taken.start * stride
        if math.prod(axes[0]) == stride:
            axes[0] = (axes[0][0] * len(taken), axes[0][1])
        elif len(taken) > 1:
            axes.insert(0, (len(taken), stride))
        stride *= length
    return start, axes


def _copy(
    builder: Builder, whole: Tensor, ranges: Sequence[range], block: Tensor, pastes: bool
) -> None:
    start, axes = _strided(whole, ranges)
    if len(axes) == 1:
        view = whole.part(start, *block.shape)
        builder.add(Move(block, view) if pastes else Move(view, block))
        return
    *outer, planes, rows, (columns, _) = [(1, 0), *axes]
    size = planes[0] * rows[0] * columns
    offsets = itertools.product(*([n * stride for n in range(length)] for length, stride in outer))
    for index, offset in enumerate(offsets):
        piece = block.part(index * size, planes[0], rows[0], columns)
        _launch_copy(builder, whole, start + sum(offset), (planes[1], rows[1]), piece, pastes)


def _launch_copy(
    builder: Builder,
    whole: Tensor,
    start: int,
    strides: tuple[int, int],
    block: Tensor,
    pastes: bool,
) -> None:
    (planes, rows, columns), (plane_stride, row_stride) = block.shape, strides
    span = builder.target.max_binding // 2 // whole.dtype.itemsize
    shift = min((min(columns, _ELEMENTS_PER_GROUP) - 1).bit_length(), span.bit_length() - 1)
    group_rows = max(min(_ELEMENTS_PER_GROUP >> shift, span // row_stride), 1)

    def reach(first: Grid, stop: Grid) -> dict[str, tuple[int, int]]:
        low = first[2] * plane_stride + first[1] * group_rows * row_stride + (first[0] << shift)
        last_row = min(stop[1] * group_rows, rows) - 1
        high = (stop[2] - 1) * plane_stride + last_row * row_stride + min(stop[0] << shift, columns)
        return {"copy" if pastes else "source": (start + low, start + high)}

    builder.launch(
        "block",
        grid=(ceil_div(columns, 1 << shift), ceil_div(rows, group_rows), planes),
        work=2 * block.size,
        inputs={"source": block if pastes else whole},
        **({"updates": {"copy": whole}} if pastes else {"outputs": {"copy": block}}),
        params={
            "start": start,
            "plane_stride": plane_stride,
            "row_stride": row_stride,
            "rows": rows,
            "columns": columns,
            "group_rows": group_rows,
            "shift": shift,
        },
        constants={"THREADS": _THREADS, "PASTES": pastes},
        reach=reach,
    )
