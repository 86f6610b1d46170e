"""The matrix product."""

import math
from collections.abc import Mapping
from functools import partial

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import accumulator_of
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import OPERATIONS, Common
from wgrt.ops.linalg import products
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Formula,
    Strided,
    leaves,
    only_views,
    steps_in,
    tensor_of,
    view_of,
)
from wgrt.planning.operations import Output, Zero
from wgrt.planning.splitting import Block, Footprint, Lengths, Part, Scratch, Sum
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div

# A matrix's outer axis is the better one to cut, since that copies nothing, down to this length.
_BLOCK_SIDE = 512
# With no more rows or columns than this, a product is as fast as it can read its other operand.
_NARROW = 16
_DEEP = 256
# A formula of more operators, such as a `gelu`, is stored if it has more uses than these.
_CHEAP, _FEW_USES = 64, 128


def plan_matmul(
    builder: Builder, a: Tensor, b: Tensor, common: Common = rules.result_dtype
) -> Tensor:
    shapes = f"a has shape {a.shape} and b has shape {b.shape}"
    if not a.ndim or not b.ndim:
        raise ShapeError(f"{shapes}, but each needs an axis; use mul to scale")
    kept = (*a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))
    a, b = a if a.ndim > 1 else a.reshape(1, a.size), b if b.ndim > 1 else b.reshape(b.size, 1)
    if a.shape[-1] != b.shape[-2]:
        raise ShapeError(f"{shapes}: their shared axis is {a.shape[-1]} and {b.shape[-2]} long")
    try:
        batch = rules.broadcast_shape(a.shape[:-2], b.shape[:-2])
    except ShapeError:
        raise ShapeError(f"{shapes}, whose batch axes do not broadcast") from None
    result = builder.new((*batch, *kept), common(a, b))
    if not a.size or not b.size:
        builder.add(Zero(result))
    else:
        a_shape, b_shape = _with_few_axes(a, b, batch)
        uses = {"a": result.size * a.shape[-1] // a.size, "b": result.size * a.shape[-1] // b.size}
        builder.task(
            partial(_multiply, a_shape, b_shape),
            Output.to(result),
            {"a": a, "b": b},
            partial(_takes_operand, builder.target, uses),
        )
    return result


def _takes_operand(target: Target, uses: Mapping[str, int], name: str, formula: Formula) -> bool:
    """An element that is in many products is loaded many times, so it must be cheap to compute."""
    arithmetic = costs.size_of_nodes(target, steps_in(formula))
    is_cheap = uses[name] <= _FEW_USES or arithmetic <= _CHEAP or only_views(formula)
    return is_cheap and products.takes_operand(target, name, formula)


def _with_few_axes(a: Tensor, b: Tensor, batch: Shape) -> tuple[Shape, Shape]:
    """Their shapes at one rank, with neighbouring batch axes that broadcast alike merged."""
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    padded = ((1,) * (len(batch) + 2 - each.ndim) + each.shape[:-2] for each in (a, b))
    axes: list[tuple[int, int]] = []
    for own in zip(*padded, strict=True):
        if axes and [length > 1 for length in axes[-1]] == [length > 1 for length in own]:
            axes[-1] = (axes[-1][0] * own[0], axes[-1][1] * own[1])
        elif own != (1, 1):
            axes.append((own[0], own[1]))
    if axes and axes[-1][1] == 1:
        # Matrices that share their b are one tall matrix.
        rows *= axes.pop()[0]
    return (*(axis[0] for axis in axes), rows, depth), (*(axis[1] for axis in axes), depth, columns)


def _transpose(matrices: Formula, shape: Shape) -> tuple[Formula, Shape]:
    *batch, rows, columns = range(len(shape))
    view = View.of(shape).transpose([*batch, columns, rows])
    return view_of(matrices, view), view.shape


def _lies_by_columns(matrices: Formula, shape: Shape) -> bool:
    def lies_by_rows(formula: Formula) -> bool:
        largest = max(leaves(formula), key=lambda leaf: tensor_of(leaf).nbytes, default=None)
        return not isinstance(largest, Strided) or [v.axes[-1].stride for v in largest.views] == [1]

    return not lies_by_rows(matrices) and lies_by_rows(_transpose(matrices, shape)[0])


def _multiply(
    a_shape: Shape, b_shape: Shape, builder: Builder, output: Output, a: Formula, b: Formula
) -> None:
    """Reads each operand in the order in which it lies, as far as the shaders can."""
    (rows, depth), columns = a_shape[-2:], b_shape[-1]
    larger, shape = (b, b_shape) if rows < columns else (a, a_shape)
    fewer, more = sorted([rows, columns])
    # The transpose of the product is then stored element by element, which a long sum repays.
    is_lopsided = fewer <= _NARROW < more or (4 * fewer <= more and depth >= _DEEP)
    swaps = is_lopsided and _lies_by_columns(larger, shape)
    if swaps:
        (a, a_shape), (b, b_shape) = _transpose(b, b_shape), _transpose(a, a_shape)
    batch = {
        f"batch{n}": max(pair) for n, pair in enumerate(zip(a_shape[:-2], b_shape, strict=False))
    }
    lengths = {**batch, "rows": a_shape[-2], "columns": b_shape[-1], "depth": a_shape[-1]}
    b_is_transposed, c_is_transposed = _lies_by_columns(b, b_shape), swaps and b_shape[-1] > 1
    if b_is_transposed:
        b, b_shape = _transpose(b, b_shape)
    b_axes = ("columns", "depth") if b_is_transposed else ("depth", "columns")
    c_axes = (*batch, *(("columns", "rows") if c_is_transposed else ("rows", "columns")))
    accumulator = accumulator_of(output.dtype)

    def footprint(shape: Shape, *axes: str) -> Footprint:
        own = [name if length > 1 else None for name, length in zip(axes, shape, strict=True)]
        return Footprint(shape, own, itemsize=accumulator.itemsize)

    def compute(block: Block, c: Output, a: Part, b: Part) -> None:
        axes = [
            (len(block[name]), _stride(a.shape[:-1], axis), _stride(b.shape, axis))
            for axis, name in enumerate(batch)
        ]
        rows, depth, columns = (len(block[name]) for name in ("rows", "depth", "columns"))
        product = products.Product(
            a.formula,
            b.formula,
            rows,
            depth,
            columns,
            axes,
            accumulator,
            b_is_transposed,
            c_is_transposed,
        )
        products.multiply(builder, product, c)

    def slices(steps: Lengths) -> int:
        results = math.prod(steps[name] for name in c_axes)
        return (
            results
            * accumulator.itemsize
            * ceil_div(steps["depth"], products.max_depth(builder.target, accumulator))
        )

    splitting.split(
        builder,
        compute,
        lengths,
        (output, footprint(tuple(lengths[name] for name in c_axes), *c_axes)),
        {
            "a": (a, footprint(a_shape, *batch, "rows", "depth")),
            "b": (b, footprint(b_shape, *batch, *b_axes)),
        },
        summed=Sum(["depth"], accumulator, OPERATIONS["add"]),
        scratch=[Scratch(["depth"], slices)],
        least=dict.fromkeys(("rows", "columns", "depth"), _BLOCK_SIDE),
    )


def _stride(shape: Shape, axis: int) -> int:
    return math.prod(shape[axis + 1 :]) if shape[axis] > 1 else 0


@builtin(plan_matmul, *products.SHADERS, "matmul/matrix", inputs=2)
def matmul(a: Input, b: Input, *, out: Buffer | None = None) -> Buffer:
    """`a @ b`: `(..., M, K)` by `(..., K, N)` gives `(..., M, N)`.

    The leading axes broadcast. A 1-D `a` is a row and a 1-D `b` a column, and the result lacks
    that axis. Any two dtypes promote; integers wrap around, and f16 is summed in f32. `K = 0`
    gives zeros. In a traced pipeline, views and elementwise kernels on the operands join its
    loads, and those on the result join its last dispatch.
    """
