"""Matrix products."""

import math

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Zero
from wgrt.planning.tensor import Tensor, converted
from wgrt.spec import ceil_div

__all__ = ["matmul"]


def _plan_matmul(builder: Builder, a: Tensor, b: Tensor) -> Tensor:
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ShapeError(f"shapes {a.shape} and {b.shape} do not multiply")
    batch = rules.broadcast_shape(a.shape[:-2], b.shape[:-2])
    dtype = rules.result_dtype(a, b)
    c = builder.new((*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ())), dtype)
    rows, depth = a.shape[-2] if a.ndim > 1 else 1, a.shape[-1]
    columns = b.shape[-1] if b.ndim > 1 else 1
    if not depth or not c.size:
        builder.add(Zero(c))
        return c
    axes = np.ones((6, 4), np.uint32)
    strides = [rows * depth, depth * columns]
    for axis in range(len(batch)):
        axes[axis, 0] = batch[-1 - axis]
        for side, operand in enumerate((a, b)):
            length = operand.shape[-3 - axis] if operand.ndim > axis + 2 else 1
            axes[axis, 1 + side] = strides[side] if length > 1 else 0
            strides[side] *= length
    params = {
        "axes": axes,
        "outermost": max(len(batch) - 1, 0),
        "batches": math.prod(batch),
        "rows": rows,
        "columns": columns,
        "depth": depth,
        "part_depth": depth,
        "results": c.size,
    }
    in_strips = depth % 4 == columns % 4 == 0 and dtype.itemsize < 8
    builder.launch(
        "matmul/strips" if in_strips else "matmul/direct",
        grid=(ceil_div(columns, 32), ceil_div(rows, 16), math.prod(batch))
        if in_strips
        else (ceil_div(c.size, 64), 1, 1),
        work=c.size * depth,
        inputs={"a": converted(a, dtype), "b": converted(b, dtype)},
        outputs={"c": c},
        params=params,
        constants={"THREADS": 8, "ROWS": 16, "QUADS": 1} if in_strips else {"THREADS": 64},
        types={"T": dtype},
        imports=("matmul/a_quads", "matmul/b_quads") if in_strips else (),
        fusable=frozenset("c"),
    )
    return c


@builtin(_plan_matmul, "matmul/strips", "matmul/direct", inputs=2)
def matmul(a: Input, b: Input, *, out: Buffer | None = None) -> Buffer:
    """`a @ b`: `(..., M, K)` by `(..., K, N)` gives `(..., M, N)`."""
