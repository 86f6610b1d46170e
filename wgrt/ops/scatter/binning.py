"""Kernels that count values, or sum their weights, into bins."""

from typing import Any

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import (
    BOOL,
    C128,
    F32,
    F64,
    I64,
    U32,
    U64,
    DType,
    accumulator_of,
    as_dtype,
    carrier_of,
)
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.indexing import positions_in
from wgrt.ops.scatter import methods
from wgrt.ops.scatter.launches import Places
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, Table, broadcast, scalar, select
from wgrt.planning.operations import Zero
from wgrt.planning.tensor import Tensor

# Integers in the order of the floats, with one for both zeros. No driver flushes those.
_RANKS = {
    F32: (
        Code(
            "F32_SIGN + select(magnitude_bits_f32({0}), 0u - magnitude_bits_f32({0}), "
            "has_sign_f32({0}))"
        ),
        U32,
    ),
    F64: (Code("U64_from_words(rank_F64({0}))"), U64),
}
_SHADERS = ("scatter/tally", "scatter/put", "scatter/tables", "scatter/runs")


def _zeros(builder: Builder, length: int, dtype: DType) -> Tensor:
    sums = builder.new([length], dtype)
    builder.add(Zero(sums))
    return sums


def _add_to_bins(
    builder: Builder, sums: Tensor, bins: Formula, weights: Tensor | None, entries: int
) -> None:
    """A bin past the last is dropped."""
    if entries:
        slots = apply("minimum", bins, scalar(sums.size, U32))
        values = scalar(1, U32) if weights is None else cast(weights, sums.dtype)
        places = Places.in_row(entries, sums.size)
        methods.add(builder, sums, places, slots, values, may_repeat=True)


def _as_result(builder: Builder, sums: Tensor, dtype: DType) -> Tensor:
    return sums if sums.dtype == dtype else builder.evaluate(cast(sums, dtype), sums.shape)


def _plan_bincount(builder: Builder, x: Tensor, weights: Tensor | None, length: int) -> Tensor:
    sums = _zeros(builder, length, U32 if weights is None else F64)
    _add_to_bins(builder, sums, positions_in(x, length), weights, x.size)
    return _as_result(builder, sums, I64 if weights is None else F64)


@builtin(_plan_bincount, *_SHADERS, inputs=2, listed=False)
def bincount(
    x: Input, weights: Input | None = None, length: int = 0, *, out: Buffer | None = None
) -> Buffer:
    """How often each integer below `length` is in `x`, or the sum of its weights in f64."""


def _comparable(values: Formula, dtype: DType) -> Formula:
    values = cast(cast(values, dtype), accumulator_of(dtype))
    if values.dtype not in _RANKS:
        return values
    code, unsigned = _RANKS[values.dtype]
    return Apply(code, (values,), unsigned)


def _summed_as(dtype: DType) -> DType:
    """NumPy sums floats in f64."""
    return {"f": F64, "c": C128}.get(dtype.kind, accumulator_of(dtype))


def _plan_histogram(builder: Builder, x: Tensor, edges: Tensor, weights: Tensor | None) -> Tensor:
    count, common = max(edges.size - 1, 0), as_dtype(np.result_type(x.dtype, edges.dtype))
    sums = _zeros(builder, count, U32 if weights is None else _summed_as(weights.dtype))
    values = _comparable(x, common)
    file = f"scatter/bin T={carrier_of(values.dtype)} S={{0}}"
    most = splitting.longest_run(builder.target, values) - 2
    for first in range(0, count, most):
        # Only the last bin holds its upper edge, so the search gets one bin more than is kept.
        own, searched = min(most, count - first), min(most + 1, count - first)
        table = builder.evaluate(
            _comparable(edges.part(first, searched + 1), common), [searched + 1]
        )
        arguments = (Table(table), values, scalar(searched, U32))
        bins: Formula = Apply(Code("bin_in_{0}({1}, {2})", (file,)), arguments, U32)
        if x.dtype.kind == "f":
            is_nan = Apply(Code(f"u32(is_nan_{carrier_of(x.dtype)}({{0}}))"), (x,), BOOL)
            bins = select(is_nan, scalar(own, U32), bins)
        _add_to_bins(builder, sums.part(first, own), bins, weights, x.size)
    return _as_result(builder, sums, I64 if weights is None else weights.dtype)


@builtin(_plan_histogram, *_SHADERS, inputs=3, listed=False)
def histogram(
    x: Input, edges: Input, weights: Input | None = None, *, out: Buffer | None = None
) -> Buffer:
    """How many of `x` lie from each edge up to the next, or the sum of their weights.

    The last bin also holds its upper edge.
    """


def _inexact(dtype: Any) -> DType:
    return as_dtype(dtype) if dtype.kind == "f" else F64


def _plan_bin_edges(builder: Builder, low: Tensor, high: Tensor, bins: int, dtype: DType) -> Tensor:
    """Each step rounds as it does in NumPy's `linspace`."""
    work, shape = _inexact(np.result_type(low.dtype, high.dtype)), (bins + 1,)
    first, last = cast(low, work), cast(high, work)
    margin = select(apply("equal", first, last), scalar(0.5, work), scalar(0, work))
    start = builder.evaluate(apply("sub", first, margin), ())
    stop = builder.evaluate(apply("add", last, margin), ())
    # GPUs do not round a quotient of f32 correctly. One of f64 is so, also once it is narrowed.
    width = cast(apply("sub", stop, start), F64)
    step = builder.evaluate(
        cast(apply("div", width, cast(cast(scalar(bins, U32), work), F64)), work), ()
    )

    number, starts, steps = (
        methods.counting(bins + 1),
        broadcast(start, shape),
        broadcast(step, shape),
    )
    edges = apply("add", apply("mul", cast(number, work), steps), starts)
    edges = select(apply("equal", number, scalar(0, U32)), starts, edges)
    edges = select(apply("equal", number, scalar(bins, U32)), broadcast(stop, shape), edges)
    is_range = apply("less", scalar(0, work), steps), apply("less", steps, scalar(np.inf, work))
    edges = select(apply("minimum", *is_range), edges, scalar(np.nan, work))
    return builder.evaluate(
        cast(edges, _inexact(np.result_type(low.dtype, high.dtype, dtype))), shape
    )


@builtin(_plan_bin_edges, "elementwise", inputs=2, listed=False)
def bin_edges(
    low: Input, high: Input, bins: int, dtype: DType, *, out: Buffer | None = None
) -> Buffer:
    """NumPy's edges of equal bins for values of `dtype`, or NaN if the range is not finite."""
