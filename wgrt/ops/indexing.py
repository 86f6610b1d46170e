"""Kernels that pick elements out of buffers, and join buffers."""

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from wgrt.core import arguments, hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import I32, I64, U32, dtype_name
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.ops import rules
from wgrt.ops.layout.strided import RAW, Axis, Box, copy_box, gathered, raw, strides_of
from wgrt.ops.reduction import split_at
from wgrt.ops.spans import window
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Move
from wgrt.planning.tensor import (
    WGSL_TYPE,
    Apply,
    Formula,
    Scalar,
    Tensor,
    as_divisor,
    converted,
    quads,
    scalar,
)
from wgrt.spec import Shape, as_shape, ceil_div

# From an index and the axis's length to a position. One out of range stays out of range.
_POSITIONS = {
    I32: "bitcast<u32>({0}) + select(0u, {1}, {0} < 0)",
    I64: "position_of(add_I64({0}, I64_from_u32(select(0u, {1}, less_I64({0}, I64())))))",
}
_POSITION_OF = (
    "fn position_of(index: I64) -> u32 "
    "{ return select(0xffffffffu, words_of_I64(index).x, words_of_I64(index).y == 0u); }"
)


def _positions(indices: Formula, length: int) -> Formula:
    if indices.dtype not in _POSITIONS:
        return converted(indices, U32)
    definitions = _POSITION_OF if indices.dtype == I64 else ""
    return Apply(_POSITIONS[indices.dtype], (indices, scalar(length, U32)), U32, definitions)


def _plan_take(builder: Builder, x: Tensor, indices: Any, axis: Any) -> Tensor:
    x, axis = (x.reshape(x.size), 0) if axis is None else (x, rules.axis_of(axis, x.shape))
    if hostdata.is_number(indices):
        return _plan_slice(builder, x, (*[slice(None)] * axis, rules.integer(indices, "indices")))
    if not isinstance(indices, Tensor):
        raise ArgumentError(
            f"indices must be a buffer, an array, an integer or a list of them, not {indices!r}"
        )
    if indices.dtype.kind == "f":
        raise DTypeError(f"indices must be integers, not {dtype_name(indices.dtype)}")
    result = builder.new((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]), x.dtype)
    if result.size and not x.size:
        raise ShapeError(f"axis {axis} of shape {x.shape} is empty, so no index is in range")
    if result.size:
        _take(builder, x.reshape(*split_at(x.shape, axis)), indices, result)
    return result


def _take(builder: Builder, x: Tensor, indices: Tensor, result: Tensor) -> None:
    """One launch for each window of `x` that can be bound, which fills in what lies there."""
    outer, length, inner = x.shape
    spread = builder.broadcast(indices.reshape(indices.size), (outer, indices.size))
    missing = x.dtype.type(np.nan if x.dtype.kind == "f" else 0).view(RAW[x.dtype.itemsize])
    block, lanes = indices.size * inner, 1 if inner % 4 else 4
    threads, run = 64, 16 if builder.target.software else 1
    while run > 1 and threads * run * 4 > window(builder.target, 8) // 2:
        run //= 2
    kind = WGSL_TYPE[missing.dtype]
    loaded = "load4_x(at / 4u)" if lanes == 4 else "array(load_x(at))"
    load_lanes = f"fn load_lanes(at: u32) -> array<{kind}, LANES> {{ return {loaded}; }}"
    step = window(builder.target, x.dtype.itemsize) // 4 * 4
    for start in range(0, x.size, step):
        stop = min(start + step, x.size)
        # The first launch covers all of the result. Later ones need only their own outer blocks.
        first_quad = start // (length * inner) * block // 4
        stop_quad = quads(ceil_div(stop, length * inner) * block if start else result.size)

        def reach(
            first: Grid, last: Grid, skip: int = first_quad, bound: tuple[int, int] = (start, stop)
        ) -> dict[str, tuple[int, int]]:
            begin, end = (4 * (skip + group[0] * threads * run) for group in (first, last))
            end = min(end, result.size)
            slots = begin // inner, ceil_div(end, inner)
            return {"x": bound, "y": (begin, end), "positions": slots}

        otherwise = "load4_y(quad)" if start else "load4_missing(quad)"
        builder.launch(
            "take",
            grid=(ceil_div(stop_quad - first_quad, threads * run), 1, 1),
            work=16 * (stop_quad - first_quad),
            inputs={
                "x": raw(x),
                "positions": _positions(spread, length),
                "missing": Scalar(missing),
            },
            outputs={} if start else {"y": raw(result)},
            updates={"y": raw(result)} if start else {},
            params={
                "first": start,
                "count": stop - start,
                "first_quad": first_quad,
                "stop_quad": stop_quad,
                "last": result.size - 1,
                "indices": as_divisor(indices.size),
                "length": length,
                "inner": as_divisor(inner),
            },
            constants={"THREADS": threads, "RUN": run, "LANES": lanes},
            definitions=(
                f"fn otherwise(quad: u32) -> array<{kind}, 4> {{ return {otherwise}; }}\n"
                f"{load_lanes}"
            ),
            reach=reach,
        )


def _listed_indices(value: Any) -> Any:
    """A list of integers, also a nested one, as an array."""
    if isinstance(value, list | tuple | range):
        try:
            array = np.asarray(value)
        except (ValueError, TypeError):
            return value
        if array.dtype.kind == "i" or not array.size:
            return array.astype(I64)
    return value


@builtin(_plan_take, "take", inputs=2, convert=_listed_indices)
def take(
    x: Input,
    indices: Input | int | Sequence[Any],
    axis: int | None = None,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """The elements of `x` at `indices` along `axis`, or in flattened `x`.

    The shape of `indices` takes the place of that axis. They have any integer dtype, and negative
    ones count from the end. They are read on the device, where nothing can raise: **an index out
    of range gives NaN, or 0 if `x` holds integers**. Only a single Python integer is checked.
    """


def _plan_concatenate(builder: Builder, arrays: Any, axis: Any) -> Tensor:
    if not isinstance(arrays, list | tuple) or not arrays:
        raise ArgumentError(f"arrays must be a list or tuple of at least one buffer, not {arrays}")
    for index, each in enumerate(arrays):
        if not isinstance(each, Tensor):
            raise ArgumentError(
                f"arrays[{index}] must be a buffer or a NumPy array, not {type(each).__name__}"
            )
    if axis is None:
        arrays, axis = [each.reshape(each.size) for each in arrays], 0
    shape = arrays[0].shape
    axis = rules.axis_of(axis, shape)
    before, after = shape[:axis], shape[axis + 1 :]
    for index, each in enumerate(arrays):
        if (each.ndim, each.shape[:axis], each.shape[axis + 1 :]) != (len(shape), before, after):
            raise ShapeError(
                f"arrays[{index}] has shape {each.shape} and arrays[0] {shape}; "
                f"they may differ only on axis {axis}"
            )
    length = sum(each.shape[axis] for each in arrays)
    result = builder.new((*before, length, *after), rules.result_dtype(*arrays))
    outer, start = math.prod(before), 0
    for each in arrays:
        if each.size:
            if each.dtype != result.dtype:
                each = builder.evaluate(converted(each, result.dtype), each.shape)
            width = each.size // outer
            box = Box((Axis(width, 1, 1), Axis(outer, width, result.size // outer)), 0, start)
            copy_box(builder, each, result, box, is_first=start == 0)
            start += width
    return result


@builtin(_plan_concatenate, "layout/copy")
def concatenate(
    arrays: Sequence[Input], axis: int | None = 0, *, out: Buffer | None = None
) -> Buffer:
    """A list or tuple of buffers joined along `axis`, or flattened for None. Dtypes promote."""


def _plan_slice(builder: Builder, x: Tensor, index: Any) -> Tensor:
    return gathered(builder, x, *_picked(x, index))


def _picked(x: Tensor, index: Any) -> tuple[int, Shape, list[int]]:
    """The first element, the shape and the strides of `x[index]`."""
    items = _one_for_each_axis(list(index) if isinstance(index, tuple) else [index], x)
    axes = enumerate(zip(x.shape, strides_of(x.shape), strict=True))
    start, shape, strides = 0, [], []
    for item in items:
        if item is None:
            shape.append(1)
            strides.append(0)
            continue
        axis, (length, stride) = next(axes)
        if isinstance(item, slice):
            try:
                picked = range(length)[item]
            except (TypeError, ValueError) as error:
                raise ArgumentError(f"{error}: {item}") from None
            start += picked.start * stride
            shape.append(len(picked))
            strides.append(picked.step * stride)
        elif -length <= item < length:
            start += int(item) % length * stride
        else:
            raise IndexError(f"index {item} is out of range for axis {axis} of shape {x.shape}")
    return start, as_shape(shape), strides


def _refuse_index(item: Any) -> NoReturn:
    kind = "an array" if isinstance(item, Tensor | np.ndarray) else type(item).__name__
    raise ArgumentError(
        f"an index holds integers, slices, ... and None, not {kind}; "
        "ops.take(x, indices, axis) picks by an array of integers"
    )


def _without_arrays(index: Any) -> Any:
    """Refuses NumPy arrays before they are uploaded, except those that are one number."""
    return arguments.replace_all(
        index, np.ndarray, lambda a: _refuse_index(a) if a.ndim else a.item()
    )


def _one_for_each_axis(items: list[Any], x: Tensor) -> list[Any]:
    """`items` checked, with full slices for the Ellipsis and for the axes left out."""
    for item in items:
        is_integer = isinstance(item, int | np.integer) and not isinstance(item, bool)
        if not (is_integer or isinstance(item, slice) or item is None or item is ...):
            _refuse_index(item)
    if items.count(...) > 1:
        raise IndexError("an index can hold only one ellipsis")
    used = sum(item is not None and item is not ... for item in items)
    if used > x.ndim:
        raise IndexError(f"{used} indices are too many for shape {x.shape}")
    at = items.index(...) if ... in items else len(items)
    return [*items[:at], *[slice(None)] * (x.ndim - used), *items[at + 1 :]]


# The index counts as an input, so that a buffer in it gets the error that points to `take`.
@builtin(_plan_slice, "layout/gather", "layout/copy", inputs=2, convert=_without_arrays)
def _slice(x: Input, index: Any, *, out: Buffer | None = None) -> Buffer:
    """`Buffer.__getitem__`, where the result is not a view."""


def _plan_assign(builder: Builder, x: Tensor, value: Any, index: Any) -> None:
    start, shape, strides = _picked(x, index)
    if not isinstance(value, Tensor):
        value = builder.evaluate(Scalar(hostdata.as_scalar(value, x.dtype, "the value")), ())
    steps = _broadcast_strides(value.shape, shape)
    rules.require_fit(value, x.dtype)
    if 0 in shape:
        return
    if value.dtype != x.dtype:
        value = builder.evaluate(converted(value, x.dtype), value.shape)
    elif value.slot == x.slot:
        old, value = value, builder.new(value.shape, value.dtype)
        builder.add(Move(old, value))
    box = Box(tuple(map(Axis, shape, steps, strides))[::-1], 0, start)
    copy_box(builder, value, x, box.forwards(), is_first=False)


def _broadcast_strides(own: Shape, shape: Shape) -> list[int]:
    """As in NumPy, `own` may also have more axes than `shape`, if those have a length of 1."""
    surplus = max(len(own) - len(shape), 0)
    lengths = (1,) * (len(shape) - len(own)) + own[surplus:]
    if math.prod(own[:surplus]) != 1 or any(
        length not in (1, wanted) for length, wanted in zip(lengths, shape, strict=True)
    ):
        raise ShapeError(f"the data has shape {own}, which does not broadcast to {shape}")
    pairs = zip(lengths, strides_of(lengths), strict=True)
    return [stride if length > 1 else 0 for length, stride in pairs]


def _index_without_arrays(argument: Any) -> Any:
    return _without_arrays(argument) if isinstance(argument, tuple) else argument


@builtin(_plan_assign, "layout/copy", inputs=3, convert=_index_without_arrays)
def _assign(x: Input, value: Operand, index: tuple[Any, ...]) -> None:
    """`Buffer.__setitem__`, where the index gives no view or the value is broadcast."""
