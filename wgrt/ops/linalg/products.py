"""Launches a batch of matrix products whose operands can be bound whole, also for `conv2d`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wgrt.dtypes import DType
from wgrt.ops.linalg.tilings import (
    HELD_WORK,
    TUNED_WORK,
    Sizes,
    Tiling,
    full_load,
    tiled_load,
    tilings,
)
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, has_loops, pad, scalar
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.planning.views import View
from wgrt.spec import ceil_div, round_up

SHADERS = tuple(
    f"matmul/{name}" for name in ("tiles", "held", "strips", "layers", "dots", "direct", "fold")
)
# The most terms that one invocation adds. It keeps every shader under the drivers' limit on loops.
MAX_DEPTH = 8192
_FOLD_SPAN = 32
_BATCH_AXES = 6
# In operators: a cast or a scale.
_PLAIN_SIZE = 12


@dataclass(frozen=True)
class Product:
    """c = a @ b."""

    a: Formula
    b: Formula
    rows: int
    depth: int
    columns: int
    # For each batch axis, outermost first: its length, a's stride in rows and b's in elements.
    axes: Sequence[tuple[int, int, int]]
    accumulator: DType
    # Whether their matrices lie column by column.
    b_is_transposed: bool = False
    c_is_transposed: bool = False
    # If b is an image, the params of `conv2d/patches`.
    patches: Mapping[str, int] | None = None

    @property
    def sizes(self) -> Sizes:
        return Sizes(math.prod(axis[0] for axis in self.axes), self.rows, self.depth, self.columns)

    @property
    def a_rows(self) -> int:
        """In all of its matrices."""
        return self.rows + sum((length - 1) * stride for length, stride, _ in self.axes)

    @property
    def b_size(self) -> int:
        """For a matrix."""
        return self.depth * self.columns + sum((n - 1) * stride for n, _, stride in self.axes)


def takes_operand(target: Target, name: str, formula: Formula) -> bool:
    """It is computed inside the loop over the shared axis, so it must have no loops of its own."""
    return not has_loops(formula) and costs.size(target, formula) <= costs.MOST_UNROLLED_BESIDE


def max_depth(target: Target, dtype: DType) -> int:
    """A complex multiply-add in software is itself a loop."""
    return (
        MAX_DEPTH // 8 if dtype.kind == "c" and not target.computes_natively(dtype) else MAX_DEPTH
    )


def multiply(builder: Builder, product: Product, output: Output, like: Sizes | None = None) -> None:
    """`like` picks the variant in place of its own sizes, so that a series shares one shader."""
    sizes, is_matrix, dtype = product.sizes, product.patches is None, product.accumulator
    like = like or sizes
    is_plain = costs.size(builder.target, product.b) <= _PLAIN_SIZE
    choices = tilings(builder.target, like, dtype, is_matrix, is_plain)
    family = "matmul" if is_matrix else "conv2d product"
    # The variants of narrow products are small, and quick to compile.
    tunable = math.prod(like) > TUNED_WORK or not choices.keys().isdisjoint({"teams", "layers"})
    tiling = choices[builder.choose(family, like, list(choices), tunable)]
    part_depth = _part_depth(builder.target, sizes, tiling, dtype)
    slices, results = ceil_div(product.depth, part_depth), output.place.size

    def sums_of(slices: int) -> Output:
        return output if slices == 1 else Output.to(builder.new((slices * results,), dtype))

    sums = sums_of(slices)
    _launch(builder, product, tiling, part_depth, sums)
    while slices > 1:
        source, params = sums.place, {"slices": slices, "results": results}
        slices = ceil_div(slices, _FOLD_SPAN)
        sums = sums_of(slices)
        builder.launch(
            "matmul/fold",
            grid=(ceil_div(slices * results, 64), 1, 1),
            work=2 * source.size,
            inputs={"slices": source},
            outputs={"c": sums},
            params=params,
            constants={"THREADS": 64, "SPAN": _FOLD_SPAN},
            types={"T": dtype},
        )


def _part_depth(target: Target, sizes: Sizes, tiling: Tiling, accumulator: DType) -> int:
    """How much of the shared axis one workgroup sums."""
    batches, rows, depth, columns = sizes
    team = tiling.constants.get("TEAM", 1)
    least = 128 * max(team, 2)
    wanted = MAX_DEPTH
    if depth > MAX_DEPTH // 2:
        # Short sums are more accurate. Their results may be a 32nd of the operands.
        wanted = max(32 * rows * columns // (rows + columns), least)
    filling = depth // _slices_to_fill(target, sizes, tiling)
    if team > 1 and not target.software:
        # These are bound by memory, and only many loads in flight keep it busy.
        least, filling = 8 * team, filling // 128 * 128
    most_slices = splitting.capacity(target) // (batches * rows * columns * accumulator.itemsize)
    part_depth = max(min(wanted, filling), least, ceil_div(depth, most_slices))
    return round_up(min(part_depth, max_depth(target, accumulator)), 128)


def _slices_to_fill(target: Target, sizes: Sizes, tiling: Tiling) -> int:
    """Into how many the shared axis must be cut to keep every core busy."""
    threads = tiling.groups(sizes) * tiling.threads
    if target.software:
        # Wide strips make so few workgroups that a large CPU would have idle cores.
        groups = 16 if tiling.constants.get("QUADS", 1) > 2 else 4
        return ceil_div(groups, ceil_div(threads, tiling.constants["THREADS"]))
    return ceil_div(tiled_load(target) if tiling.shader == "tiles" else full_load(target), threads)


def _launch(
    builder: Builder, product: Product, tiling: Tiling, part_depth: int, output: Output
) -> None:
    batches, rows, depth, columns = product.sizes
    dtype, parts = product.accumulator, batches * ceil_div(depth, part_depth)
    a, b, a_stride = product.a, product.b, round_up(depth, tiling.constants.get("HELD", 1))
    if tiling.shader == "held":
        a = pad_rows(builder, a, (product.a_rows, depth), a_stride, dtype)
    if batches * rows * depth * columns >= HELD_WORK:
        a_reuse, b_reuse = tiling.reuse
        a = _prepare(builder, a, product.a_rows * a_stride, a_reuse, columns)
        b = b if product.patches else _prepare(builder, b, product.b_size, b_reuse, rows)
    axes = [(n, a_rows * a_stride, step) for n, a_rows, step in reversed(product.axes) if n > 1]
    grid = (ceil_div(columns, tiling.columns), ceil_div(rows, tiling.rows), parts)
    work = batches * depth * grid[0] * tiling.columns * grid[1] * tiling.rows
    params: dict[str, Any] = {"quads": grid[0], "bands": grid[1], "parts": parts}
    if tiling.shader == "direct":
        grid = (ceil_div(math.prod(grid), tiling.constants["THREADS"]), 1, 1)
    is_along_depth = product.b_is_transposed or tiling.constants.get("IS_VECTOR")
    reader = "matmul/transposed" if product.b_is_transposed else "matmul/matrix"
    builder.launch(
        f"matmul/{tiling.shader}",
        grid=grid,
        work=work,
        inputs={"a": cast(a, dtype), "b": cast(b, dtype)},
        outputs={"c": output},
        params={
            "axes": [*axes, *[()] * (_BATCH_AXES - len(axes))],
            "outermost": max(len(axes) - 1, 0),
            "batches": batches,
            "rows": rows,
            "columns": columns,
            "depth": depth,
            "part_depth": part_depth,
            "a_stride": a_stride,
            "group_rows": tiling.rows,
            **params,
            **(product.patches or {}),
        },
        constants={
            **tiling.constants,
            "RAGGED_DEPTH": a_stride % 4 != 0,
            "B_IS_TRANSPOSED": product.b_is_transposed,
            "C_IS_TRANSPOSED": product.c_is_transposed,
            "IN_QUADS_a": a_stride % 4 == 0,
            "IN_QUADS_b": (depth if is_along_depth else columns) % 4 == 0,
            "IN_QUADS_c": columns % 4 == 0,
        },
        types={"T": dtype},
        imports=("conv2d/patches" if product.patches else reader,),
    )


def _prepare(builder: Builder, operand: Formula, size: int, reuse: int, terms: int) -> Formula:
    """`operand`, or a copy where that is faster than computing it at every load.

    Each element is in `terms` products, of which one load serves `reuse`.
    """
    is_costly = is_scattered(operand) or costs.size(builder.target, operand) > 2 * reuse
    return builder.evaluate(operand, [size]) if is_costly and terms > 2 * reuse else operand


def pad_rows(
    builder: Builder, a: Formula, shape: tuple[int, int], stride: int, dtype: DType
) -> Tensor:
    """`a` in memory and in `dtype`, with its rows lengthened to `stride` by zeros."""
    view = View.of(shape).select([range(shape[0]), range(stride)])
    rows = pad(cast(a, dtype), view, scalar(0, dtype))
    return rows if isinstance(rows, Tensor) else builder.evaluate(rows, view.shape)
