"""The kernel behind `Array.round`, for decimal places other than 0."""

from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.core.hostdata import as_scalar
from wgrt.dtypes import F64, accumulator_of, part_of
from wgrt.ops import rules
from wgrt.ops.elementwise import exact  # noqa: F401 (it fills ROWS)
from wgrt.ops.elementwise.standard import ROWS
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Scalar, scalar, select
from wgrt.planning.tensor import Tensor


def _plan_round(builder: Builder, x: Tensor, decimals: Any) -> Tensor:
    decimals = rules.integer(decimals, "decimals")
    if x.dtype.kind in "biu" and decimals >= 0:
        return x
    parts, result = x.reinterpret(part_of(x.dtype)), builder.new(x.shape, x.dtype)
    wide = accumulator_of(parts.dtype) if parts.dtype.kind == "f" else F64
    values, unit = cast(parts, wide), Scalar(as_scalar(float(f"1e{abs(decimals)}"), wide, ""), wide)
    # Only a correctly rounded division makes 123 / 100 the float that is written 1.23.
    multiply, divide, is_finite = ROWS["multiply"], ROWS["divide"], ROWS["isfinite"]
    whole = ROWS["round"]((multiply if decimals >= 0 else divide)(values, unit))
    if decimals >= 0:
        # What overflows has no digits that far after the point.
        rounded = select(is_finite(whole), divide(whole, unit), values)
    else:
        rounded = select(ROWS["equal"](whole, scalar(0, wide)), whole, multiply(whole, unit))
        rounded = select(is_finite(values), rounded, values)
    builder.store(cast(rounded, parts.dtype), result.reinterpret(parts.dtype))
    return result


@builtin(_plan_round, "elementwise", listed=False)
def round_to_decimals(x: Input, decimals: int, *, out: Buffer | None = None) -> Buffer:
    """As NumPy does it: `x` is scaled by a power of ten, rounded, and scaled back."""
