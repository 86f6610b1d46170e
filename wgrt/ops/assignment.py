"""The kernel behind `array[index] = value`, where the index gives a view."""

from typing import Any

from wgrt.core import hostdata
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import DType, dtype_name
from wgrt.errors import DTypeError
from wgrt.ops.indexing import broadcast_into
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, Scalar
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape


def as_assigned(value: Any, shape: Shape, dtype: DType) -> Formula:
    """A tensor or a number, broadcast and converted as NumPy's assignment does."""
    if isinstance(value, Tensor):
        if value.dtype.kind == "c" and dtype.kind not in "bc":
            raise DTypeError(f"{value!r} would lose its imaginary part as {dtype_name(dtype)}")
        return cast(broadcast_into(value, shape), dtype)
    if dtype.kind == "b":
        value = bool(value)
    elif dtype.kind in "iu" and hostdata.is_real(value) and abs(value) < float("inf"):
        value = int(value)
    return Scalar(hostdata.as_scalar(value, dtype, "the value"), dtype)


def _plan_put(builder: Builder, x: Tensor, value: Any) -> None:
    builder.store(as_assigned(value, x.shape, x.dtype), x)


@builtin(_plan_put, "elementwise", inputs=2, listed=False)
def setitem(x: Input, value: Operand) -> None:
    """Writes `value` to all of `x`."""
