"""The best k of a long row, without sorting most of it.

The row is cut into stretches, and a reduction finds the best key of each. An element outside the k
best stretches has k others before it, so only those stretches are gathered and sorted. That is one
pass through memory, and sorts of about `2 * sqrt(k * length)` items.
"""

import math

import numpy as np

from wgrt.dtypes import I64, U32, bits_of
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.reduction.passes import combine_axes, extreme
from wgrt.ops.sorting import keys
from wgrt.ops.sorting.rows import Rows, sort_both, sort_values
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, Index, Table, pad, scalar, select, view_of
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div, round_up

_LEAST_STRETCH = 16
# It takes several more dispatches. For a few items, a sort's first pass drops most of a row too.
_FEW, _LEAST_SIZE_FOR_FEW, _LEAST_SIZE = 16, 2**22, 2**17
# With its padding, an index stays under 2**31.
_MOST_AT_ONCE = 2**30
_ENTRY = Code("entry_{0}({1})")


def pays(target: Target, x: Tensor, length: int, k: int) -> bool:
    is_large = x.size >= (_LEAST_SIZE if k > _FEW else _LEAST_SIZE_FOR_FEW)
    is_long = 0 < k * _LEAST_STRETCH**2 <= length <= _most_at_once(target, x)
    return x.dtype.kind in "iuf" and is_large and is_long


def best_of_rows(
    builder: Builder, x: Tensor, shape: Rows, k: int, descending: bool
) -> tuple[Tensor, Tensor]:
    """The values and i64 places that a stable sort would put first."""
    rows, length = shape
    values, places = builder.new([rows, k], x.dtype), builder.new([rows, k], I64)
    bits = bits_of(x.dtype.itemsize)
    step = _most_at_once(builder.target, x) // length
    for first in range(0, rows, step):
        count = min(step, rows - first)
        block = x.part(first * length, count * length).reshape(count, length)
        best = _best_places(builder, block, k, descending)
        builder.store(cast(best, I64), places.part(first * k, count * k))
        found = _take(block.reinterpret(bits), block.shape, best, k)
        builder.store(found, values.part(first * k, count * k).reinterpret(bits))
    return values, places


def _most_at_once(target: Target, x: Tensor) -> int:
    return min(splitting.longest_run(target, x), _MOST_AT_ONCE)


def _take(table: Tensor, shape: tuple[int, ...], places: Formula, width: int) -> Formula:
    """From each row of `table`, the elements at its `width` places."""
    rows, length = shape
    starts = Index((View.of(shape).select([range(rows), range(1)]).broadcast((rows, width)),))
    inside = apply("minimum", places, scalar(length - 1, U32))
    return Apply(_ENTRY, (Table(table), apply("add", starts, inside)), table.dtype)


def _best_places(builder: Builder, x: Tensor, k: int, descending: bool) -> Tensor:
    (rows, length), bits = x.shape, x.reinterpret(bits_of(x.dtype.itemsize))
    width = round_up(math.isqrt(length // k), _LEAST_STRETCH)
    stretches, dtype = ceil_div(length, width), keys.key_dtype(x.dtype)
    # It fills the last stretch, and so comes after any element that ties with it.
    worst, stride = scalar(np.iinfo(dtype).max, dtype), scalar(width, U32)

    def key_of(values: Formula) -> Formula:
        return keys.key_of(cast(values, dtype), x.dtype, descending)

    filled = View.of(x.shape).select([range(rows), range(stretches * width)])
    own, shape = pad(key_of(bits), filled, worst), (rows, stretches, width)
    bests = combine_axes(builder, own, shape, (2,), False, extreme(dtype, largest=False))
    # Back in the order of the row, so that ties among the candidates go to the first.
    chosen = sort_values(builder, sort_both(builder, bests, (rows, stretches), k)[1], (rows, k))

    shape = rows, k, width
    starts = apply("mul", view_of(chosen, View.of((rows, k, 1)).broadcast(shape)), stride)
    places = apply("add", starts, Index((View.of((width,)).broadcast(shape).simplify(),)))
    found = key_of(_take(bits, x.shape, places, k * width))
    candidates = select(apply("less", places, scalar(length, U32)), found, worst)
    _, picks = sort_both(builder, builder.evaluate(candidates, shape), (rows, k * width), k)

    stretch = _take(chosen, (rows, k), Apply(Code("({0} / {1})"), (picks, stride), U32), k)
    best = Apply(Code("({0} * {2} + {1} % {2})"), (stretch, picks, stride), U32)
    return builder.evaluate(best, (rows, k))
