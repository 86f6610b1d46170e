"""Copies a strided box of one tensor into a strided box of another, bit for bit."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from wgrt.dtypes import I64, U8, U16, U32
from wgrt.ops.spans import window
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Move
from wgrt.planning.tensor import Tensor, as_divisor, quads
from wgrt.spec import Array, Shape, ceil_div

# Floats travel as integers, which no driver flushes or quiets.
RAW = {1: U8, 2: U16, 4: U32, 8: I64}
_COPY_ELEMENT = "fn copy_one(old: u32, at: u32) { store_y(at, load_x(old)); }"
_COPY_QUAD = "fn copy_one(old: u32, at: u32) { store4_y(at, load4_x(old)); }"
# The longest axis that a block of registers takes whole.
_SHORT = 8


class Axis(NamedTuple):
    """A length, and the strides in the source and in the target."""

    length: int
    source: int
    target: int

    def by(self, step: int) -> "Axis":
        """Every `step`th place of this axis."""
        return Axis(ceil_div(self.length, step), self.source * step, self.target * step)


_SINGLE = Axis(1, 0, 0)


@dataclass(frozen=True)
class Box:
    """Its axes run from the innermost outwards."""

    axes: tuple[Axis, ...]
    source_start: int = 0
    target_start: int = 0

    @property
    def size(self) -> int:
        return math.prod(axis.length for axis in self.axes)

    @property
    def source_span(self) -> tuple[int, int]:
        return _span(self.source_start, [(axis.length - 1) * axis.source for axis in self.axes])

    @property
    def target_span(self) -> tuple[int, int]:
        return _span(self.target_start, [(axis.length - 1) * axis.target for axis in self.axes])

    def merged(self) -> "Box":
        """The same box with as few axes as possible, and at least one."""
        axes: list[Axis] = []
        for axis in self.axes:
            last = axes[-1] if axes else None
            if last and axis[1:] == (last.length * last.source, last.length * last.target):
                axes[-1] = last._replace(length=last.length * axis.length)
            elif axis.length != 1:
                axes.append(axis)
        return replace(self, axes=tuple(axes) or (Axis(1, 1, 1),))

    def forwards(self) -> "Box":
        """The same box, with each axis turned to run forwards in the target."""
        turned = [axis for axis in self.axes if axis.target < 0]
        return Box(
            tuple(Axis(a.length, -a.source, -a.target) if a in turned else a for a in self.axes),
            self.source_start + sum((axis.length - 1) * axis.source for axis in turned),
            self.target_start + sum((axis.length - 1) * axis.target for axis in turned),
        )

    def divided(self, unit: int) -> "Box | None":
        """With all places counted in `unit`s, if each is a multiple of that."""
        strides = (stride for axis in self.axes for stride in axis[1:])
        if math.gcd(self.source_start, self.target_start, *strides) % unit:
            return None
        axes = tuple(Axis(n, source // unit, target // unit) for n, source, target in self.axes)
        return Box(axes, self.source_start // unit, self.target_start // unit)

    def grouped(self, unit: int) -> "Box | None":
        """In runs of `unit` elements, if it is made of such runs and they are all aligned."""
        inner = self.axes[0]
        if inner[1:] != (1, 1) or inner.length % unit:
            return None
        runs = Axis(inner.length // unit, unit, unit)
        box = replace(self, axes=(runs, *self.axes[1:])).divided(unit)
        return box and box.merged()


def _span(start: int, extents: list[int]) -> tuple[int, int]:
    return start + sum(min(e, 0) for e in extents), start + sum(max(e, 0) for e in extents) + 1


def strides_of(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def raw(tensor: Tensor, itemsize: int | None = None) -> Tensor:
    itemsize = itemsize or tensor.dtype.itemsize
    return Tensor(tensor.slot, tensor.offset, (tensor.nbytes // itemsize,), RAW[itemsize])


def gathered(
    builder: Builder, source: Tensor, start: int, shape: Shape, strides: Iterable[int]
) -> Tensor:
    """The view of `source` with `shape` and `strides`, copied unless it is contiguous."""
    if 0 in shape:
        return builder.new(shape, source.dtype)
    box = Box(tuple(map(Axis, shape, strides, strides_of(shape)))[::-1], start).merged()
    if box.axes == (Axis(box.size, 1, 1),):
        return source.part(start, *shape)
    result = builder.new(shape, source.dtype)
    copy_box(builder, source, result, box, is_first=True)
    return result


def copy_box(builder: Builder, source: Tensor, target: Tensor, box: Box, is_first: bool) -> None:
    """`is_first` says that nothing in `target` is worth keeping yet."""
    box, itemsize = box.merged(), source.dtype.itemsize
    if box.axes == (Axis(box.size, 1, 1),):
        old, new = source.part(box.source_start, box.size), target.part(box.target_start, box.size)
        builder.add(Move(old, new))
        return
    # Narrow elements that stay together, such as a pixel's channels, move as wider ones.
    while itemsize < 4 and (pairs := box.grouped(2)):
        box, itemsize = pairs, 2 * itemsize
    source, target = raw(source, itemsize), raw(target, itemsize)
    for piece in _pieces(box, window(builder.target, itemsize)):
        spans = {"x": piece.source_span, "y": piece.target_span}
        builder.launch(
            **_method(builder, piece.merged(), target),
            inputs={"x": source},
            outputs={"y": target} if is_first else {},
            updates={} if is_first else {"y": target},
            work=2 * piece.size,
            types={"T": source.dtype},
            reach=lambda first, stop, spans=spans: spans,
        )
        is_first = False


def _pieces(box: Box, limit: int) -> Iterator[Box]:
    """Halves `box` until each side of each piece lies within `limit` elements."""
    extents = [stop - first for first, stop in (box.source_span, box.target_span)]
    if max(extents) <= limit:
        yield box
        return
    side = 1 + extents.index(max(extents))
    index, axis = max(enumerate(box.axes), key=lambda a: (a[1].length - 1) * abs(a[1][side]))
    # Cuts between quads keep the fast methods open.
    half = axis.length // 8 * 4 or axis.length // 2
    for skip, length in ((0, half), (half, axis.length - half)):
        axes = (*box.axes[:index], axis._replace(length=length), *box.axes[index + 1 :])
        starts = box.source_start + skip * axis.source, box.target_start + skip * axis.target
        yield from _pieces(Box(axes, *starts), limit)


def _method(builder: Builder, box: Box, target: Tensor) -> dict[str, Any]:
    """The fields of the launch that suits `box`."""
    if in_quads := box.grouped(4):
        return _copy(builder, in_quads, _COPY_QUAD)
    methods = {}
    down, *others = box.axes
    across = next((axis for axis in others if axis.source == 1), None)
    if across and down.target == 1:
        batch = replace(box, axes=tuple(axis for axis in others if axis is not across))
        # Single narrow elements are stored atomically, which would undo the gain of tiles.
        if target.dtype.itemsize >= 4 and min(down.length, across.length) > _SHORT:
            methods["tiles"] = _tiles(builder, batch, down, across, target.dtype.itemsize)
        if blocks := _blocks(builder, batch, down, across):
            methods["blocks"] = blocks
    if box.size == target.size:
        methods["gather"] = _gather(
            builder, box, down.length if across and down.length >= 32 else box.size
        )
    else:
        methods["copy"] = _copy(builder, box, _COPY_ELEMENT)
    names = list(methods)
    if builder.target.software:
        names.sort(key="tiles".__eq__)
    return methods[builder.choose("transpose", [down.length, box.size // down.length], names)]


def _pair(source: int, target: int) -> Array:
    return np.array([source, target, 0, 0], I64).astype(U32)


def _walk(box: Box) -> tuple[dict[str, Any], dict[str, int]]:
    """The parameters and constants of `layout/walk`. Ranks come in few classes."""
    rank = next(rank for rank in (2, 3, 4, 8) if rank >= len(box.axes))
    axes = (*box.axes, *[_SINGLE] * rank)[:rank]
    params = {
        "lengths": np.array([as_divisor(axis.length) for axis in axes]),
        "strides": np.array([_pair(axis.source, axis.target) for axis in axes]),
        "source_start": box.source_start,
        "target_start": box.target_start,
    }
    return params, {"RANK": rank}


def _walking(
    builder: Builder, shader: str, box: Box, invocations: int, run: int, **params: Any
) -> dict[str, Any]:
    threads = 64 if builder.target.software or not builder.target.fits_workgroup(256) else 256
    walk, constants = _walk(box)
    return {
        "shader": shader,
        "grid": (ceil_div(invocations, threads), 1, 1),
        "params": walk | params,
        "constants": constants | {"THREADS": threads, "RUN": run},
    }


def _copy(builder: Builder, box: Box, copy_one: str) -> dict[str, Any]:
    run = 16 if builder.target.software else 1
    fields = _walking(builder, "layout/copy", box, ceil_div(box.size, run), run, count=box.size)
    return fields | {"definitions": copy_one}


def _gather(builder: Builder, box: Box, line: int) -> dict[str, Any]:
    lines = box.size // line
    run = 32 if builder.target.software else 1 if lines == 1 else 8
    invocations = lines * ceil_div(quads(line), run)
    return _walking(
        builder, "layout/gather", box, invocations, run, line=line, lines=as_divisor(lines)
    )


def _blocks(builder: Builder, batch: Box, down: Axis, across: Axis) -> dict[str, Any] | None:
    """The source's rows follow one another along `down`, and the target's along `across`."""
    rows = columns = 4
    source_pitch, target_pitch = down.source, across.target
    if across.length % 4 and across.length == down.source < _SHORT:
        columns, source_pitch = across.length, 4
    elif down.length % 4 and down.length == across.target < _SHORT:
        rows, target_pitch = down.length, 4
    if down.length % rows or across.length % columns or source_pitch % 4 or target_pitch % 4:
        return None
    sideways = Axis(across.length // columns, columns, across.target * columns)
    downwards = Axis(down.length // rows, down.source * rows, rows)
    # Runs along a short axis would not repay the cost of starting an invocation.
    if builder.target.software and downwards.length < min(sideways.length, _SHORT):
        sideways, downwards = downwards, sideways
    axes = (axis if axis.length > 1 else _SINGLE for axis in (sideways, downwards, *batch.axes))
    box = replace(batch, axes=tuple(axes)).divided(4)
    if box is None:
        return None
    sideways, downwards, *others = box.axes
    wide, tall, run = (4, 2, 32) if builder.target.software else (8, 4, 1)
    if sideways.length < wide or downwards.length < tall:
        wide = tall = 1
    patches = replace(box, axes=(sideways.by(wide), downwards.by(tall * run), *others))
    fields = _walking(builder, "layout/blocks", patches, patches.size * wide * tall, run)
    fields["params"] |= {
        "count": patches.size,
        "width": sideways.length,
        "depth": downwards.length,
        "sideways": _pair(sideways.source, sideways.target),
        "downwards": _pair(downwards.source, downwards.target),
        "source_pitch": source_pitch // 4 % 2**32,
        "target_pitch": target_pitch // 4,
    }
    fields["constants"] |= {"ROWS": rows, "COLUMNS": columns, "WIDE": wide, "TALL": tall}
    return fields


def _tiles(builder: Builder, batch: Box, down: Axis, across: Axis, itemsize: int) -> dict[str, Any]:
    is_roomy = builder.target.fits_workgroup(32, 8, shared_bytes=32 * 33 * itemsize)
    side, height = (32, 8) if is_roomy else (16, 4)
    params, constants = _walk(batch)
    return {
        "shader": "layout/tiles",
        "grid": (ceil_div(across.length, side), ceil_div(down.length, side), batch.size),
        "params": {
            **params,
            "rows": down.length,
            "columns": across.length,
            "source_pitch": down.source % 2**32,
            "target_pitch": across.target,
        },
        "constants": {**constants, "SIDE": side, "HEIGHT": height},
    }
