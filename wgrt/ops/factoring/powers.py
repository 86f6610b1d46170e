"""Whole powers of matrices, by repeated squaring."""

from dataclasses import replace
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import accumulator_of
from wgrt.errors import LimitError
from wgrt.ops import rules
from wgrt.ops.factoring import lu, systems, workspaces
from wgrt.ops.factoring.stacks import stack_of
from wgrt.ops.linalg import plan_matmul, products
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.tensor import Tensor

# Each bit of the exponent takes one or two products.
_MOST_BITS = 256


def _plan(builder: Builder, x: Tensor, n: Any) -> Tensor:
    stack, n = stack_of(x, is_square=True), rules.integer(n, "n")
    if n.bit_length() > _MOST_BITS:
        raise LimitError(f"n has {n.bit_length():,} bits, and may have {_MOST_BITS}")
    dtype = stack.dtype if n < 0 else x.dtype
    if not x.size:
        return builder.new(x.shape, dtype)
    if n == 0:
        return builder.evaluate(workspaces.identity(x.shape, dtype), x.shape)

    def as_dtype(matrices: Tensor, wanted: Any) -> Tensor:
        is_right = matrices.dtype == wanted
        return matrices if is_right else builder.evaluate(cast(matrices, wanted), x.shape)

    if n < 0:
        x = systems.inverse(builder, x, replace(stack, dtype=stack.working_dtype))
    power = x = as_dtype(x, accumulator_of(x.dtype)) if x.dtype.kind == "f" else x
    for bit in f"{abs(n):b}"[1:]:
        power = plan_matmul(builder, power, power)
        if bit == "1":
            power = plan_matmul(builder, power, x)
    return as_dtype(power, dtype)


@builtin(_plan, *products.SHADERS, *lu.SHADERS, listed=False)
def matrix_power(x: Input, n: int, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.matrix_power`."""
