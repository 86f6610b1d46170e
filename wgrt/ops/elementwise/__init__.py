"""Elementwise kernels that take more than a row of `table.py`, and `Buffer`'s own writes."""

from typing import Any

import numpy as np
import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import as_dtype
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise import table  # noqa: F401 (it fills OPERATIONS)
from wgrt.ops.elementwise.rows import OPERATIONS, ORDERED, apply, as_formulas
from wgrt.planning import casts
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Scalar
from wgrt.planning.operations import Zero
from wgrt.planning.tensor import Tensor


def _plan_scalar_mul(builder: Builder, x: Tensor, scalar: Any) -> Tensor:
    if not hostdata.is_number(scalar):
        raise ArgumentError(f"the scalar must be a number, not {scalar!r}")
    return OPERATIONS["mul"].plan(builder, a=x, b=scalar)


@builtin(_plan_scalar_mul, "elementwise")
def scalar_mul(x: Input, scalar: complex, *, out: Buffer | None = None) -> Buffer:
    """`x * scalar`."""


def _plan_clip(builder: Builder, x: Tensor, min: Any, max: Any) -> Tensor:
    bounds = {name: at for name, at in (("maximum", min), ("minimum", max)) if at is not None}
    dtype = rules.result_dtype(x, *bounds.values())
    rules.require_kind(dtype, "x and its bounds", ORDERED)
    if dtype.kind in "iu":
        # As in NumPy, a bound that every value already keeps need not fit the dtype.
        limits = np.iinfo(dtype)
        if hostdata.is_number(min) and min <= limits.min:
            del bounds["maximum"]
        if hostdata.is_number(max) and max >= limits.max:
            del bounds["minimum"]
    shape = rules.shape_of(values := [x, *bounds.values()])
    result, *formulas = as_formulas(values, shape, dtype)
    for name, bound in zip(bounds, formulas, strict=True):
        result = apply(name, result, bound)
    return builder.evaluate(result, shape)


@builtin(_plan_clip, "elementwise", inputs=3)
def clip(
    x: Input, min: Operand | None = None, max: Operand | None = None, *, out: Buffer | None = None
) -> Buffer:
    """`minimum(maximum(x, min), max)`. Either bound may be left out."""


def _plan_cast(builder: Builder, x: Tensor, dtype: Any) -> Tensor:
    dtype = as_dtype(dtype)
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        raise DTypeError(f"{x!r} would lose its imaginary part; view() it as floats for both parts")
    return x if dtype == x.dtype else builder.evaluate(casts.cast(x, dtype), x.shape)


@builtin(_plan_cast, "elementwise")
def cast(x: Input, dtype: npt.DTypeLike, *, out: Buffer | None = None) -> Buffer:
    """`x` as `dtype`. Floats truncate and saturate to integers, NaN to 0. Integers wrap."""


@builtin(lambda builder, x: x, "elementwise")
def copy(x: Input, *, out: Buffer | None = None) -> Buffer:
    """The same bytes in new memory."""


def _plan_fill(builder: Builder, x: Tensor, value: Any) -> None:
    scalar = hostdata.as_scalar(value, x.dtype, "the value")
    if any(scalar.tobytes()):
        builder.store(Scalar(scalar, x.dtype), x)
    else:
        builder.add(Zero(x))


@builtin(_plan_fill, "elementwise")
def _fill(x: Input, value: complex) -> None:
    """`Buffer.fill`."""


def _plan_write(builder: Builder, x: Tensor, data: Tensor) -> None:
    if data.shape != x.shape:
        raise ShapeError(f"the data has shape {data.shape}, and the buffer {x.shape}")
    rules.require_fit(data, x.dtype)
    if data != x:
        builder.store(casts.cast(data, x.dtype), x)


@builtin(_plan_write, "elementwise", inputs=2)
def _write(x: Input, data: Input) -> None:
    """`Buffer.write` of another buffer."""
