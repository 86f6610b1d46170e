"""A radix sort, a byte at a time, for long rows of values of up to 32 bits. See `sort/digits.wgsl`.

A merge sort needs more passes for a longer row, and this does not.
"""

import math
from dataclasses import replace

from wgrt.dtypes import U32
from wgrt.gpu.pacing import FULL_LOAD
from wgrt.ops.reduction.passes import summing
from wgrt.ops.scan.passes import scan
from wgrt.ops.sorting.launches import (
    LONGEST_SHARE,
    Groups,
    Items,
    Order,
    Outputs,
    Pass,
    launch,
    new_items,
    threads_alone,
)
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, Index
from wgrt.planning.operations import Zero
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div

# A wider digit saves passes, but scatters items over so many pages that it is slower.
_DIGITS = 256
# By the bytes of a value: the length from which a merge sort takes longer.
_SHORTEST_ROW = {1: 2**9, 2: 2**14, 4: 2**20}
# Each counter is cleared and summed, which a share of this many items repays.
_SHORTEST_SHARE = 4 * _DIGITS
# Items and their places, in and out, and the counters.
_BINDINGS = 5


def suits(target: Target, order: Order, length: int) -> bool:
    """Long walks with a store at each step would leave a GPU waiting for its memory."""
    is_long = length >= _SHORTEST_ROW.get(order.dtype.itemsize, math.inf)
    return target.software and target.max_bindings >= _BINDINGS and is_long


def sort_rows(
    builder: Builder,
    order: Order,
    values: Formula,
    shape: tuple[int, int],
    outputs: Outputs,
    first_place: int,
) -> None:
    target, (rows, length), size = builder.target, shape, shape[0] * shape[1]
    most = min(max(size // FULL_LOAD[target.kind], _SHORTEST_SHARE), LONGEST_SHARE)
    parts, threads = ceil_div(length, most), threads_alone(target)
    groups, chunk = Groups.of(rows, length, length, length), ceil_div(length, parts)
    constants = {"THREADS": threads, "DIGITS": _DIGITS}
    moved = order.to_moved(values)
    # A formula would be computed twice, and its loops would count towards an invocation's limit.
    if not isinstance(values, Tensor):
        moved = builder.evaluate(moved, [size])
    items = Items(moved, Index((View.of((length,), first_place).broadcast(shape),)))
    shifts = range(0, 8 * order.dtype.itemsize, 8)
    for shift in shifts:
        step = Pass("sort/digits", groups, chunk, threads, {"shift": shift}, constants)
        counts = builder.new([rows, _DIGITS, parts], U32)
        builder.add(Zero(counts))
        launch(builder, replace(order, has_places=False), step, items, Outputs(), counters=counts)
        starts = scan(builder, counts, (counts.size,), 0, summing(U32), exclusive=True)
        results, to = (items, outputs) if shift == shifts[-1] else new_items(builder, order, size)
        launch(builder, order, step, items, to, counters=starts)
        items = results
