"""Combines the elements of each window, in passes that each take only a few of its taps.

So the time of a large window grows with the logarithm of its size, and its sum is a tree.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from wgrt.ops.reduction.passes import Combination, combine_axes
from wgrt.ops.sliding import Slide
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Formula, has_loops, nodes, only_views
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part, Sum
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.spec import Shape, ceil_div

SHADERS = ("pool/windows",)
_MOST_TAPS = 64
_CHUNK_TAPS = range(8, 33)
_THREADS = 64


class Sweep(NamedTuple):
    """The windows along one axis."""

    length: int
    outputs: int
    taps: int
    slide: Slide

    @staticmethod
    def keeping(length: int) -> "Sweep":
        """The one that changes nothing."""
        return Sweep(length, length, 1, Slide(stride=1, dilation=1, before=0))

    @property
    def is_whole_axis(self) -> bool:
        return (self.outputs, self.taps, self.slide.before) == (1, self.length, 0)

    def with_taps(self, taps: range) -> "Sweep":
        before = self.slide.before - taps.start * self.slide.dilation
        return self._replace(taps=len(taps), slide=self.slide._replace(before=before))

    def trimmed(self) -> "Sweep":
        """Without the taps that miss the image in every window, though one is always left."""
        stride, dilation, before = self.slide
        stop = min((self.length - 1 + before) // dilation + 1, self.taps)
        first = max(ceil_div(before - (self.outputs - 1) * stride, dilation), 0)
        return self.with_taps(range(min(first, stop - 1), stop))

    def in_chunks(self, taps: int) -> tuple["Sweep", "Sweep"]:
        """One that combines chunks of so many taps, and one for each window's whole chunks.

        Windows that overlap share their chunks.
        """
        stride = self.slide.stride if self.outputs > 1 else 0
        chunks, span = self.taps // taps, taps * self.slide.dilation
        apart = math.gcd(stride, span)
        count = ((self.outputs - 1) * stride + (chunks - 1) * span) // apart + 1
        return (
            Sweep(self.length, count, taps, self.slide._replace(stride=apart)),
            Sweep(count, self.outputs, chunks, Slide(stride // apart, span // apart, before=0)),
        )


def pool(
    builder: Builder,
    x: Formula,
    outer: Shape,
    sweeps: Sequence[Sweep],
    rule: Combination,
    finish: Formula,
) -> Tensor:
    """The windows of `x`, combined and then put through `finish`, a formula over an `Argument`.

    `x` has the axes `outer`, and then those that `sweeps` go along.
    """
    down, across = (sweep.trimmed() for sweep in sweeps)
    if down.is_whole_axis and across.is_whole_axis:
        shape = (*outer, down.length, across.length)
        return combine_axes(builder, x, shape, (2, 3), True, rule, finish)
    result = builder.new((*outer, down.outputs, across.outputs), finish.dtype)
    if result.size:
        _Passes(builder, math.prod(outer), rule).add(x, down, across, Output(result, finish))
    return result


class _Passes(NamedTuple):
    builder: Builder
    planes: int
    rule: Combination

    def add(self, x: Formula, down: Sweep, across: Sweep, output: Output) -> None:
        if down.taps * across.taps <= _MOST_TAPS:
            expand = partial(_pool_in_blocks, self.planes, down, across, self.rule)
            takes_head = partial(_takes_head, self.builder.target, down, across)
            self.builder.task(expand, output, {"x": x}, takes_head)
        elif down.taps > 1 and across.taps > 1:
            columns = self._evaluate(x, down, Sweep.keeping(across.length))
            self.add(columns, Sweep.keeping(down.outputs), across, output)
        else:
            self._add_long(x, down, across, output)

    def _add_long(self, x: Formula, down: Sweep, across: Sweep, output: Output) -> None:
        """For a window that is one long row or column."""
        long, short = (down, across) if down.taps > 1 else (across, down)

        def in_order(along: Sweep, other: Sweep) -> tuple[Sweep, Sweep]:
            return (along, other) if down.taps > 1 else (other, along)

        def loads(taps: int) -> int:
            left_over = long.outputs * (long.taps % taps)
            return left_over + sum(each.outputs * each.taps for each in long.in_chunks(taps))

        taps = min(_CHUNK_TAPS, key=loads)
        if left_over := range(long.taps - long.taps % taps, long.taps):
            ends = self._evaluate(x, *in_order(long.with_taps(left_over), short))
            output = output.after(self.rule.combine(Argument(x.dtype), ends))
        within, between = long.in_chunks(taps)
        chunks = self._evaluate(x, *in_order(within, short))
        self.add(chunks, *in_order(between, Sweep.keeping(short.outputs)), output)

    def _evaluate(self, x: Formula, down: Sweep, across: Sweep) -> Tensor:
        result = self.builder.new((self.planes, down.outputs, across.outputs), x.dtype)
        self.add(x, down, across, Output.to(result))
        return result


def _takes_head(target: Target, down: Sweep, across: Sweep, name: str, formula: Formula) -> bool:
    """An element is computed again for each window that it is in."""
    if has_loops(formula) or is_scattered(formula):
        return False
    repeats = math.prod(each.outputs * each.taps / each.length for each in (down, across))
    cost = max(repeats, 1) * costs.size(target, formula)
    return only_views(formula) or cost <= costs.MOST_UNROLLED_BESIDE


def _pool_in_blocks(
    planes: int,
    down: Sweep,
    across: Sweep,
    rule: Combination,
    builder: Builder,
    output: Output,
    x: Formula,
) -> None:
    y_axes, taps = ("planes", "rows", "columns"), ("taps_y", "taps_x")
    y_shape, x_shape = (planes, down.outputs, across.outputs), (planes, down.length, across.length)

    def pixels(block: Block) -> list[range]:
        rows = down.slide.reach(block["rows"], block["taps_y"])
        return [block["planes"], rows, across.slide.reach(block["columns"], block["taps_x"])]

    def compute(block: Block, y: Output, x: Part) -> None:
        def own(whole: Sweep, axis: int) -> Sweep:
            held, wanted = x.box[axis], pixels(block)[axis]
            slide = whole.slide._replace(before=held.start - wanted.start)
            return Sweep(len(held), len(block[y_axes[axis]]), len(block[taps[axis - 1]]), slide)

        _launch(builder, x.shape[0], own(down, 1), own(across, 2), rule, y, x.formula)

    splitting.split(
        builder,
        compute,
        dict(zip(y_axes + taps, (*y_shape, down.taps, across.taps), strict=True)),
        (output, Footprint(y_shape, y_axes)),
        {"x": (x, Footprint(x_shape, y_axes + taps, pixels))},
        summed=Sum(taps, x.dtype, rule.combine),
        least={"rows": 8, "columns": 512},
    )


def _launch(
    builder: Builder,
    planes: int,
    down: Sweep,
    across: Sweep,
    rule: Combination,
    y: Output,
    x: Formula,
) -> None:
    stride, dilation, left = across.slide
    # Then neighbouring windows are loaded together, as a stretch of a row.
    is_dense = dilation == 1 and stride in (1, 2) and x.dtype.itemsize <= 4
    taps = across.taps if is_dense and across.taps in (2, 3, 5) else 1
    in_quads = is_dense and across.taps == taps >= stride and 0 <= left < taps
    in_quads &= across.length % 4 == 0
    row_runs = ceil_div(across.outputs, 4)
    runs = planes * down.outputs * row_runs
    builder.launch(
        "pool/windows",
        grid=(ceil_div(runs, _THREADS), 1, 1),
        work=4 * runs * (down.taps * across.taps * (len(nodes(x)) + 1) + len(nodes(y.tail))),
        inputs={"x": x, "identity": rule.identity},
        outputs={"y": y},
        params={
            "runs": runs,
            "row_runs": row_runs,
            "height": down.length,
            "width": across.length,
            "out_height": down.outputs,
            "out_width": across.outputs,
            "taps_y": down.taps,
            "taps_x": across.taps,
            "stride_y": down.slide.stride,
            "stride_x": stride,
            "dilation_y": down.slide.dilation,
            "dilation_x": dilation,
            "top": down.slide.before,
            "left": left,
        },
        constants={
            "THREADS": _THREADS,
            "TAPS": taps,
            "STRIDE": stride if taps > 1 else 1,
            "LEFT": left if in_quads else 0,
            "IN_QUADS_x": in_quads,
            "IN_QUADS_y": across.outputs % 4 == 0,
        },
        types={"T": x.dtype},
        functions={"combine": rule.step},
    )
