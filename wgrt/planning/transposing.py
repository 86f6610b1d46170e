"""Stores a formula that reads across the grain of its tensors, so that both sides stay in cache."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Apply,
    Argument,
    Formula,
    Scalar,
    Strided,
    leaves,
    nodes,
    rewrite_leaves,
    substitute,
)
from wgrt.planning.operations import Output, Place
from wgrt.planning.pixels import is_pixel
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div

# The longest axis that a block of registers takes whole.
_SHORT = 8
# What spans fewer bytes stays in cache however it is read.
_CACHED_BYTES, _CACHE_LINE = 2**18, 64


def is_scattered(formula: Formula) -> bool:
    """Whether reading it in order would waste cache lines that another order uses."""
    for leaf in leaves(formula):
        if isinstance(leaf, Strided) and len(leaf.span) * leaf.dtype.itemsize > _CACHED_BYTES:
            *outer, inner = (abs(each.stride) * leaf.dtype.itemsize for each in leaf.views[-1].axes)
            if inner >= _CACHE_LINE and any(0 < stride < _CACHE_LINE for stride in outer):
                return True
    return False


def is_transposed(leaf: Formula) -> bool:
    """Whether it is a plain view whose neighbours in memory lie along an outer axis."""
    if not isinstance(leaf, Strided) or len(leaf.views) > 1 or leaf.views[0].is_masked:
        return False
    *outer, inner = (each.stride for each in leaf.views[0].axes)
    return abs(inner) > 1 and 1 in outer and not is_pixel(leaf.dtype)


class Transposition(NamedTuple):
    """`head` is read at the addresses of `source`, and `output` written at those of `target`."""

    head: Formula
    source: View
    output: Output
    target: View

    @staticmethod
    def find(formula: Formula, place: Place) -> "Transposition | None":
        """With as much of `formula` in the head as is read through its largest transposed view."""
        turned = [n for n in nodes(formula) if isinstance(n, Strided) and is_transposed(n)]
        if not turned or is_pixel(place.dtype):
            return None
        views = max(turned, key=lambda leaf: len(leaf.span)).views

        def is_under_view(node: Formula) -> bool:
            ends = [end for end in nodes(node) if not isinstance(end, Apply | Scalar)]
            return bool(ends) and all(isinstance(e, Strided) and e.views == views for e in ends)

        part = max(filter(is_under_view, nodes(formula)), key=lambda node: len(nodes(node)))
        head = rewrite_leaves(part, lambda leaf: leaf.tensor if isinstance(leaf, Strided) else None)
        tail = substitute(formula, part, Argument(part.dtype))
        (source,) = views
        if isinstance(place, Tensor):
            return Transposition(head, source, Output(place, tail), View.of(source.shape))
        target = View.of(source.shape).through(place.views[0])
        if part is not formula or target is None or target.shape != source.shape:
            return None
        return Transposition(head, source, Output.to(place.tensor), target)


class _Axis(NamedTuple):
    """A length, and the strides in the source and in the target."""

    length: int
    source: int
    target: int

    def by(self, step: int) -> "_Axis":
        """Every `step`th place of this axis."""
        return _Axis(ceil_div(self.length, step), self.source * step, self.target * step)


_SINGLE = _Axis(1, 0, 0)


def launch(builder: Builder, work: Transposition) -> bool:
    """Adds the launch that suits `work`. Returns False if that is the plain elementwise one."""
    head, source, output, target = work
    pairs = zip(source.axes, target.axes, strict=True)
    down, *others = reversed([_Axis(old.length, old.stride, new.stride) for old, new in pairs])
    across = next(axis for axis in others if axis.source == 1)
    batch, starts = [axis for axis in others if axis is not across], (source.offset, target.offset)
    methods: dict[str, dict[str, Any] | None] = {}
    if down.target == 1 and (blocks := _blocks(builder, starts, batch, down, across)):
        methods["blocks"] = blocks
    if target.is_contiguous and source.size == output.place.size:
        methods["gather"] = _gather(builder, starts, [down, *others])
    else:
        methods["elementwise"] = None
    # Single narrow elements are stored atomically, which would undo the gain of tiles.
    is_wide = output.place.dtype.itemsize >= 4
    if down.target == 1 and is_wide and min(down.length, across.length) > _SHORT:
        tiles = {"tiles": _tiles(builder, starts, batch, down, across, head.dtype.itemsize)}
        methods = {**methods, **tiles} if builder.target.software else {**tiles, **methods}
    chosen = builder.choose("transpose", [down.length, source.size // down.length], list(methods))
    if fields := methods[chosen]:
        builder.launch(
            f"layout/{chosen}",
            work=2 * source.size * (len(nodes(head)) + len(nodes(output.tail)) - 1),
            inputs={"x": head},
            outputs={"y": output},
            types={"T": head.dtype},
            is_partial=source.size < output.place.size,
            **fields,
        )
    return fields is not None


def _walk(
    starts: Sequence[int], axes: Sequence[_Axis], params: dict[str, Any], constants: dict[str, int]
) -> dict[str, Any]:
    """With the parameters and constants of `layout/walk`. Ranks come in few classes."""
    rank = len(axes) if len(axes) > 8 else next(rank for rank in (2, 3, 4, 8) if rank >= len(axes))
    axes = [*axes, *[_SINGLE] * rank][:rank]
    walk = {
        "lengths": [axis.length for axis in axes],
        "strides": [axis[1:] for axis in axes],
        "starts": starts,
    }
    return {"params": walk | params, "constants": {"RANK": rank} | constants}


def _threads(builder: Builder) -> int:
    return 64 if builder.target.software or not builder.target.fits_workgroup(256) else 256


def _gather(builder: Builder, starts: Sequence[int], axes: Sequence[_Axis]) -> dict[str, Any]:
    size, threads = math.prod(axis.length for axis in axes), _threads(builder)
    line = axes[0].length if axes[0].length >= 32 else size
    lines = size // line
    run = 32 if builder.target.software else 1 if lines == 1 else 8
    fields = _walk(starts, axes, {"line": line, "lines": lines}, {"THREADS": threads, "RUN": run})
    return fields | {"grid": (ceil_div(lines * ceil_div(line, 4 * run), threads), 1, 1)}


def _blocks(
    builder: Builder, starts: Sequence[int], batch: Sequence[_Axis], down: _Axis, across: _Axis
) -> dict[str, Any] | None:
    """The source's rows follow one another along `down`, and the target's along `across`."""
    rows = columns = 4
    source_pitch, target_pitch = down.source, across.target
    if across.length % 4 and across.length == down.source < _SHORT:
        columns, source_pitch = across.length, 4
    elif down.length % 4 and down.length == across.target < _SHORT:
        rows, target_pitch = down.length, 4
    if down.length % rows or across.length % columns:
        return None
    sideways = _Axis(across.length // columns, columns, across.target * columns)
    downwards = _Axis(down.length // rows, down.source * rows, rows)
    # Runs along a short axis would not repay the cost of starting an invocation.
    if builder.target.software and downwards.length < min(sideways.length, _SHORT):
        sideways, downwards = downwards, sideways
    axes = [axis if axis.length > 1 else _SINGLE for axis in (sideways, downwards, *batch)]
    if math.gcd(source_pitch, target_pitch, *starts, *(n for axis in axes for n in axis[1:])) % 4:
        return None
    sideways, downwards, *others = (_Axis(n, old // 4, new // 4) for n, old, new in axes)
    wide, tall, run = (4, 2, 32) if builder.target.software else (8, 4, 1)
    if sideways.length < wide or downwards.length < tall:
        wide = tall = 1
    patches = [sideways.by(wide), downwards.by(tall * run), *others]
    count, threads = math.prod(axis.length for axis in patches), _threads(builder)
    params = {
        "count": count,
        "width": sideways.length,
        "depth": downwards.length,
        "sideways": sideways[1:],
        "downwards": downwards[1:],
        "source_pitch": source_pitch // 4,
        "target_pitch": target_pitch // 4,
    }
    shape = {"ROWS": rows, "COLUMNS": columns, "WIDE": wide, "TALL": tall}
    fields = _walk(
        [at // 4 for at in starts], patches, params, shape | {"THREADS": threads, "RUN": run}
    )
    return fields | {"grid": (ceil_div(count * wide * tall, threads), 1, 1)}


def _tiles(
    builder: Builder,
    starts: Sequence[int],
    batch: Sequence[_Axis],
    down: _Axis,
    across: _Axis,
    itemsize: int,
) -> dict[str, Any]:
    is_roomy = builder.target.fits_workgroup(32, 8, shared_bytes=32 * 33 * max(itemsize, 4))
    side, height = (32, 8) if is_roomy else (16, 4)
    params = {
        "rows": down.length,
        "columns": across.length,
        "source_pitch": down.source,
        "target_pitch": across.target,
    }
    planes = math.prod(axis.length for axis in batch)
    grid = (ceil_div(across.length, side), ceil_div(down.length, side), planes)
    return _walk(starts, batch, params, {"SIDE": side, "HEIGHT": height}) | {"grid": grid}
