"""The matrix product."""

import math

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import DType
from wgrt.errors import ShapeError
from wgrt.ops import blocks, products, rules
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Zero
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div

# A matrix's outer axis is the better one to cut, since that copies nothing, down to this length.
_BLOCK_SIDE = 512


def _plan_matmul(builder: Builder, a: Tensor, b: Tensor) -> Tensor:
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
    result = builder.new((*batch, *kept), rules.result_dtype(a, b))
    if not a.size or not b.size:
        builder.add(Zero(result))
    else:
        _multiply_in_blocks(builder, *_with_few_axes(a, b, result, batch))
    return result


def _with_few_axes(a: Tensor, b: Tensor, c: Tensor, batch: Shape) -> tuple[Tensor, Tensor, Tensor]:
    """The operands at one rank, with neighbouring batch axes that broadcast alike merged."""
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
    return (
        a.reshape(*(axis[0] for axis in axes), rows, depth),
        b.reshape(*(axis[1] for axis in axes), depth, columns),
        c.reshape(*map(max, axes), rows, columns),
    )


def _multiply_in_blocks(builder: Builder, a: Tensor, b: Tensor, c: Tensor) -> None:
    accumulator = products.accumulator_of(c.dtype)
    batch = [f"batch{axis}" for axis in range(c.ndim - 2)]
    names = {"a": [*batch, "rows", "depth"], "b": [*batch, "depth", "columns"]}
    lengths = dict(zip([*batch, "rows", "columns", "depth"], (*c.shape, a.shape[-1]), strict=True))

    def need(tensor: Tensor, axes: list[str], block: blocks.Lengths) -> blocks.Need:
        own = [name for name, length in zip(axes, tensor.shape, strict=True) if length > 1]
        nbytes = math.prod(block[name] for name in own) * accumulator.itemsize
        return blocks.Need(nbytes, {name: 1 if name in batch else _BLOCK_SIDE for name in own})

    def needs(block: blocks.Lengths) -> list[blocks.Need]:
        result = need(c, [*batch, "rows", "columns"], block)
        slices = result.nbytes * ceil_div(block["depth"], products.MAX_DEPTH)
        operands = [need(a, names["a"], block), need(b, names["b"], block)]
        return [*operands, result, blocks.Need(slices, {"depth": products.MAX_DEPTH})]

    def cut(tensor: Tensor, axes: list[str], block: blocks.Block) -> Tensor:
        pairs = zip(axes, tensor.shape, strict=True)
        return blocks.cut(
            builder, tensor, [block[name] if n > 1 else range(1) for name, n in pairs]
        )

    def compute(block: blocks.Block, dtype: DType) -> Tensor:
        part = builder.new((len(block[name]) for name in (*batch, "rows", "columns")), dtype)
        product = _product(cut(a, names["a"], block), cut(b, names["b"], block), accumulator)
        products.multiply(builder, product, part)
        return part

    steps = blocks.block_lengths(builder.target, lengths, needs)
    if steps == lengths:
        products.multiply(builder, _product(a, b, accumulator), c)
    else:
        blocks.compute_in_blocks(builder, c, lengths, steps, accumulator, compute)


def _product(a: Tensor, b: Tensor, accumulator: DType) -> products.Product:
    axes = [
        (
            max(a.shape[axis], b.shape[axis]),
            math.prod(a.shape[axis + 1 : -1]) if a.shape[axis] > 1 else 0,
            math.prod(b.shape[axis + 1 :]) if b.shape[axis] > 1 else 0,
        )
        for axis in range(a.ndim - 2)
    ]
    return products.Product(a, b, a.shape[-2], a.shape[-1], b.shape[-1], axes, accumulator)


@builtin(_plan_matmul, *products.SHADERS, "matmul/matrix", inputs=2)
def matmul(a: Input, b: Input, *, out: Buffer | None = None) -> Buffer:
    """`a @ b`: `(..., M, K)` by `(..., K, N)` gives `(..., M, N)`.

    The leading axes broadcast. A 1-D `a` is a row and a 1-D `b` a column, and the result lacks
    that axis. Any two dtypes promote; integers wrap around, and f16 is summed in f32. `K = 0`
    gives zeros. In a traced pipeline, elementwise kernels on the result join its last dispatch,
    unless the result is near the device's binding limit.
    """
