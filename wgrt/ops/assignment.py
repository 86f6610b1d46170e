"""The kernels behind `array[index] = value`, where the index gives a view or masks all of it."""

import math
from typing import Any

from wgrt.core import hostdata
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import DType, dtype_name
from wgrt.errors import DTypeError
from wgrt.ops.indexing import broadcast_into
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, Scalar, select
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape


def as_assigned(value: Any, shape: Shape, dtype: DType) -> Formula:
    """A tensor or a number, broadcast and converted as NumPy's assignment does."""
    if isinstance(value, Tensor):
        if value.dtype.kind == "c" and dtype.kind not in "bc":
            raise DTypeError(f"{value!r} would lose its imaginary part as {dtype_name(dtype)}")
        return cast(broadcast_into(value, shape), dtype)
    number = value
    if dtype.kind == "b":
        number = bool(value)
    elif dtype.kind in "iu" and hostdata.is_real(value) and -math.inf < value < math.inf:
        number = int(value)
    # With its operand, the next number of the same class needs no new plan.
    operand = value if number is value else None
    return Scalar(hostdata.as_scalar(number, dtype, "the value"), dtype, operand)


def _plan_setitem(builder: Builder, x: Tensor, value: Any) -> None:
    builder.store(as_assigned(value, x.shape, x.dtype), x)


@builtin(_plan_setitem, "elementwise", inputs=2, listed=False)
def setitem(x: Input, value: Operand) -> None:
    """Writes `value` to all of `x`."""


def _plan_setitem_where(builder: Builder, x: Tensor, mask: Tensor, value: Any) -> None:
    builder.store(select(mask, as_assigned(value, x.shape, x.dtype), x), x)


@builtin(_plan_setitem_where, "elementwise", inputs=3, listed=False)
def setitem_where(x: Input, mask: Input, value: Operand) -> None:
    """Writes `value` where `mask`, which has the shape of `x`, is true."""
