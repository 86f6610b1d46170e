"""Kernels that make an array from a few numbers."""

from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Operand, builtin
from wgrt.dtypes import DType
from wgrt.ops.assignment import as_assigned
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape


def _plan_full(builder: Builder, value: Any, shape: Shape, dtype: DType) -> Tensor:
    return builder.evaluate(as_assigned(value, shape, dtype), shape)


@builtin(_plan_full, "elementwise", listed=False)
def full(value: Operand, shape: Shape, dtype: DType, *, out: Buffer | None = None) -> Buffer:
    """`value`, broadcast and converted as an assignment would."""
