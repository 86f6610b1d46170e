"""Kernels that pick elements out of buffers, and join buffers."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np

from wgrt.core import arguments, hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import I64, U32, U64, bits_of, dtype_name
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import apply
from wgrt.planning import splitting, views
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import (
    Apply,
    Code,
    Formula,
    Scalar,
    as_bits,
    broadcast,
    scalar,
    select,
    view_of,
)
from wgrt.planning.operations import Output, place_in
from wgrt.planning.splitting import Block, Footprint, Lengths, Part, Sum
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, as_shape, ceil_div


def positions_in(indices: Formula, length: int) -> Formula:
    """Counted from the start, as u32. One out of range stays out of range."""
    unsigned = bits_of(max(indices.dtype.itemsize, 4))
    positions = cast(indices, unsigned)
    if indices.dtype.kind == "i":
        is_negative = apply("less", indices, scalar(0, indices.dtype))
        positions = select(
            is_negative, apply("add", positions, scalar(length, unsigned)), positions
        )
    if unsigned == U64:
        positions = apply("minimum", positions, scalar(length, U64))
    return cast(positions, U32)


def _plan_take(builder: Builder, x: Tensor, indices: Any, axis: Any) -> Tensor:
    x, axis = (x.reshape(x.size), 0) if axis is None else (x, rules.axis_of(axis, x.shape))
    if hostdata.is_number(indices):
        return _plan_slice(builder, x, (*[slice(None)] * axis, rules.integer(indices, "indices")))
    if not isinstance(indices, Tensor):
        raise ArgumentError(
            f"indices must be a buffer, an array, an integer or a list of them, not {indices!r}"
        )
    if indices.dtype.kind not in "iu":
        raise DTypeError(f"indices must be integers, not {dtype_name(indices.dtype)}")
    result = builder.new((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]), x.dtype)
    if result.size and not x.size:
        raise ShapeError(f"axis {axis} of shape {x.shape} is empty, so no index is in range")
    lengths = dict(zip(("outer", "length", "inner"), rules.split_at(x.shape, axis), strict=True))
    positions = positions_in(indices, x.shape[axis])
    add_take(builder, result, x, positions, lengths | {"indices": indices.size})
    return result


def add_take(
    builder: Builder,
    result: Tensor,
    x: Formula,
    positions: Formula,
    lengths: Lengths,
    position_axes: Sequence[str] = ("indices",),
) -> None:
    """Fills result[outer, indices, inner] from x[outer, length, inner], which is only a view."""
    expand = partial(_take_in_blocks, lengths, position_axes)
    inputs = {"x": x, "positions": positions}
    builder.task(expand, Output.to(result), inputs, _can_take_from, takes_tail=False)


def _can_take_from(name: str, formula: Formula) -> bool:
    return name == "positions" or as_bits(formula) is not None


def _take_in_blocks(
    lengths: Lengths,
    position_axes: Sequence[str],
    builder: Builder,
    output: Output,
    x: Formula,
    positions: Formula,
) -> None:
    bits, result = as_bits(x), output.place
    assert bits is not None and isinstance(result, Tensor)
    missing = x.dtype.type(np.nan if x.dtype.kind in "fc" else 0).view(bits.dtype)

    def footprint(*axes: str) -> Footprint:
        return Footprint(tuple(lengths[name] for name in axes), axes)

    def either(*parts: Formula) -> Formula:
        return Apply(Code("{0} | {1}"), parts, bits.dtype)

    splitting.split(
        builder,
        partial(_take, builder, lengths["length"], Scalar(missing, bits.dtype)),
        lengths,
        (Output.to(result.reinterpret(bits.dtype)), footprint("outer", "indices", "inner")),
        {
            "x": (bits, footprint("outer", "length", "inner")),
            "positions": (positions, footprint(*position_axes)),
        },
        summed=Sum(["length"], bits.dtype, either),
        least={"length": 64},
    )


def _take(
    builder: Builder,
    length: int,
    missing: Scalar,
    block: Block,
    y: Output,
    x: Part,
    positions: Part,
) -> None:
    (outer, own_length, inner), count, size = x.shape, positions.shape[-1], y.place.size
    threads, run, in_quads = 64, 16 if builder.target.software else 1, inner % 4 == 0
    spread = view_of(positions.formula, View.of(positions.shape).broadcast((outer, count)))
    builder.launch(
        "take",
        grid=(ceil_div(size, 4 * threads * run), 1, 1),
        work=4 * size,
        inputs={"x": x.formula, "positions": spread, "missing": missing},
        outputs={"y": y},
        params={
            "quads": ceil_div(size, 4),
            "last": size - 1,
            "indices": count,
            "inner": inner,
            "first": block["length"].start,
            "length": own_length,
            "whole_length": length,
        },
        constants={
            "THREADS": threads,
            "RUN": run,
            "LANES": 4 if in_quads else 1,
            "IN_QUADS": in_quads,
        },
        types={"T": missing.dtype},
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
    arrays, axis, shape = rules.line_up(arrays, axis)
    result = builder.new(shape, rules.result_dtype(*arrays))
    box, start = list(map(range, result.shape)), 0
    for each in arrays:
        box[axis] = range(start, start := start + each.shape[axis])
        builder.store(cast(each, result.dtype), place_in(result, View.of(result.shape).select(box)))
    return result


@builtin(_plan_concatenate, "elementwise")
def concatenate(
    arrays: Sequence[Input], axis: int | None = 0, *, out: Buffer | None = None
) -> Buffer:
    """A list or tuple of buffers joined along `axis`, or flattened for None. Dtypes promote."""


def _plan_slice(builder: Builder, x: Tensor, index: Any) -> Tensor:
    view = view_at(View.of(x.shape), index)
    return builder.evaluate(view_of(x, view), view.shape)


def view_at(whole: View, index: Any) -> View:
    """The part of `whole` that a basic index picks."""
    shape = whole.shape
    items = _one_for_each_axis(list(index) if isinstance(index, tuple) else [index], shape)
    picks = enumerate(item for item in items if item is not None)
    view = whole.select([_positions_at(shape, axis, item) for axis, item in picks])
    selected, axes = iter(view.axes), []
    for item in items:
        own = views.axis(1, 0) if item is None else next(selected)
        if item is None or isinstance(item, slice):
            axes.append(own)
    return View(tuple(axes), view.offset)


def _positions_at(shape: Shape, axis: int, item: Any) -> range:
    length = shape[axis]
    if isinstance(item, slice):
        try:
            return range(length)[item]
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"{error}: {item}") from None
    if not -length <= item < length:
        raise IndexError(f"index {item} is out of range for axis {axis} of shape {shape}")
    return range(int(item) % length, int(item) % length + 1)


def _refuse_index(item: Any) -> NoReturn:
    kind = "an array" if isinstance(item, Tensor | np.ndarray) else type(item).__name__
    raise ArgumentError(
        f"an index holds integers, slices, ... and None, not {kind}; "
        "ops.take(x, indices, axis) picks by an array of integers, and ops.where by a mask"
    )


def _without_arrays(index: Any) -> Any:
    """Refuses NumPy arrays before they are uploaded, except those that are one number."""
    return arguments.replace_all(
        index, np.ndarray, lambda a: _refuse_index(a) if a.ndim else a.item()
    )


def _one_for_each_axis(items: list[Any], shape: Shape) -> list[Any]:
    """`items` checked, with full slices for the Ellipsis and for the axes left out."""
    for item in items:
        is_integer = isinstance(item, int | np.integer) and not isinstance(item, bool)
        if not (is_integer or isinstance(item, slice) or item is None or item is ...):
            _refuse_index(item)
    if items.count(...) > 1:
        raise IndexError("an index can hold only one ellipsis")
    used = sum(item is not None and item is not ... for item in items)
    if used > len(shape):
        raise IndexError(f"{used} indices are too many for shape {shape}")
    at = items.index(...) if ... in items else len(items)
    return [*items[:at], *[slice(None)] * (len(shape) - used), *items[at + 1 :]]


# The index counts as an input, so that a buffer in it gets the error that points to `take`.
@builtin(_plan_slice, "elementwise", inputs=2, convert=_without_arrays)
def _slice(x: Input, index: Any, *, out: Buffer | None = None) -> Buffer:
    """`Buffer.__getitem__`, where the result is not a view."""


def _plan_assign(builder: Builder, x: Tensor, value: Any, index: Any) -> None:
    view = view_at(View.of(x.shape), index)
    shape = as_shape(view.shape)
    if isinstance(value, Tensor):
        values = broadcast_into(value, shape)
        rules.require_fit(value, x.dtype)
    else:
        values = Scalar(hostdata.as_scalar(value, x.dtype, "the value"), x.dtype)
    builder.store(cast(values, x.dtype), place_in(x, view))


def broadcast_into(value: Tensor, shape: Shape) -> Formula:
    return broadcast(value.reshape(*aligned_shape(value.shape, shape)), shape)


def aligned_shape(given: Shape, shape: Shape) -> Shape:
    """`given` with as many axes as `shape`. As in NumPy, it may have more, of length 1."""
    surplus = max(len(given) - len(shape), 0)
    own = (1,) * (len(shape) - len(given)) + given[surplus:]
    pairs = zip(own, shape, strict=True)
    if math.prod(given[:surplus]) != 1 or any(n not in (1, wanted) for n, wanted in pairs):
        raise ShapeError(f"the data has shape {given}, which does not broadcast to {shape}")
    return own


def _index_without_arrays(argument: Any) -> Any:
    return _without_arrays(argument) if isinstance(argument, tuple) else argument


@builtin(_plan_assign, "elementwise", inputs=3, convert=_index_without_arrays)
def _assign(x: Input, value: Operand, index: tuple[Any, ...]) -> None:
    """`Buffer.__setitem__`, where the index gives no view or the value is broadcast."""
