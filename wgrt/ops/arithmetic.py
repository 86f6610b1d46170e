"""Elementwise kernels. Each is a formula, so they broadcast, promote and fuse alike."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import F32, F64, DType, as_dtype
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Move, Zero
from wgrt.planning.tensor import WGSL_TYPE, Apply, Formula, Scalar, Tensor, converted
from wgrt.spec import Shape


def operands(builder: Builder, values: Sequence[Any], dtype: DType) -> tuple[Shape, list[Formula]]:
    """The shape that tensors and numbers broadcast to, and each of them as a formula in `dtype`."""
    shape = rules.broadcast_shape(*(value.shape for value in values if isinstance(value, Tensor)))
    return shape, [
        converted(builder.broadcast(value, shape), dtype)
        if isinstance(value, Tensor)
        else Scalar(hostdata.as_scalar(value, dtype, "the scalar"))
        for value in values
    ]


def called(function: str, *arguments: Formula) -> Apply:
    """A function of `wgsl/math` on formulas of one dtype."""
    dtype = arguments[0].dtype
    places = ", ".join(f"{{{index}}}" for index in range(len(arguments)))
    return Apply(f"{function}_{WGSL_TYPE[dtype]}({places})", arguments, dtype)


def _applying(function: str, floats_only: bool = False) -> Callable[..., Tensor]:
    def plan(builder: Builder, **inputs: Any) -> Tensor:
        if floats_only:
            rules.require_float(inputs["x"], "x")
        values = list(inputs.values())
        dtype = rules.result_dtype(*values)
        if function == "div" and dtype.kind != "f":
            dtype = F32
        shape, formulas = operands(builder, values, dtype)
        return builder.evaluate(called(function, *formulas), shape)

    return plan


@builtin(_applying("add"), "elementwise", inputs=2, aliases=["elementwise_add"])
def add(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """`a + b`, with broadcasting. Integers wrap around."""


@builtin(_applying("sub"), "elementwise", inputs=2, aliases=["elementwise_sub"])
def sub(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """`a - b`, with broadcasting. Integers wrap around."""


@builtin(_applying("mul"), "elementwise", inputs=2, aliases=["elementwise_mul"])
def mul(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """`a * b`, with broadcasting. Integers wrap around."""


@builtin(_applying("div"), "elementwise", inputs=2, aliases=["elementwise_div"])
def div(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """`a / b`, with broadcasting. Integers give f32."""


def _plan_scalar_mul(builder: Builder, x: Tensor, scalar: Any) -> Tensor:
    return _applying("mul")(builder, a=x, b=scalar)


@builtin(_plan_scalar_mul, "elementwise")
def scalar_mul(x: Input, scalar: float, *, out: Buffer | None = None) -> Buffer:
    """`x * scalar`."""


@builtin(_applying("max"), "elementwise", inputs=2)
def maximum(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """The larger of `a` and `b`, with broadcasting. NaN wins."""


@builtin(_applying("min"), "elementwise", inputs=2)
def minimum(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """The smaller of `a` and `b`, with broadcasting. NaN wins."""


def _plan_clip(builder: Builder, x: Tensor, min: Any, max: Any) -> Tensor:
    bounds = {name: bound for name, bound in (("max", min), ("min", max)) if bound is not None}
    dtype = rules.result_dtype(x, *bounds.values())
    if dtype.kind != "f":
        # As in NumPy, a bound that every value already keeps need not fit the dtype.
        limits = np.iinfo(dtype)
        if hostdata.is_number(min) and min <= limits.min:
            del bounds["max"]
        if hostdata.is_number(max) and max >= limits.max:
            del bounds["min"]
    shape, (result, *formulas) = operands(builder, [x, *bounds.values()], dtype)
    for function, bound in zip(bounds, formulas, strict=True):
        result = called(function, result, bound)
    return builder.evaluate(result, shape)


@builtin(_plan_clip, "elementwise", inputs=3)
def clip(
    x: Input, min: Operand | None = None, max: Operand | None = None, *, out: Buffer | None = None
) -> Buffer:
    """`minimum(maximum(x, min), max)`. Either bound may be left out."""


@builtin(_applying("neg"), "elementwise")
def neg(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`-x`. Integers wrap around."""


@builtin(_applying("abs"), "elementwise")
def abs(x: Input, *, out: Buffer | None = None) -> Buffer:
    """The magnitude of `x`."""


@builtin(_applying("exp", floats_only=True), "elementwise")
def exp(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`e ** x`."""


@builtin(_applying("log", floats_only=True), "elementwise")
def log(x: Input, *, out: Buffer | None = None) -> Buffer:
    """The natural logarithm."""


@builtin(_applying("sqrt", floats_only=True), "elementwise")
def sqrt(x: Input, *, out: Buffer | None = None) -> Buffer:
    """The square root."""


@builtin(_applying("relu"), "elementwise")
def relu(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`maximum(x, 0)`."""


@builtin(_applying("sigmoid", floats_only=True), "elementwise")
def sigmoid(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`1 / (1 + exp(-x))`."""


@builtin(_applying("tanh", floats_only=True), "elementwise")
def tanh(x: Input, *, out: Buffer | None = None) -> Buffer:
    """The hyperbolic tangent."""


def _plan_gelu(builder: Builder, x: Tensor) -> Tensor:
    if x.dtype != F64 or builder.target.native_f64:
        return _applying("gelu", floats_only=True)(builder, x=x)
    # In software, one shader for all of it would take FXC five seconds.
    tail = builder.evaluate(called("normal_tail", x), x.shape)
    return builder.evaluate(called("gelu_from_tail", x, tail), x.shape)


@builtin(_plan_gelu, "elementwise")
def gelu(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`x * (1 + erf(x / sqrt(2))) / 2`."""


def _plan_cast(builder: Builder, x: Tensor, dtype: Any) -> Tensor:
    dtype = as_dtype(dtype)
    return x if dtype == x.dtype else builder.evaluate(converted(x, dtype), x.shape)


@builtin(_plan_cast, "elementwise")
def cast(x: Input, dtype: npt.DTypeLike, *, out: Buffer | None = None) -> Buffer:
    """`x` as `dtype`. Floats truncate and saturate to integers, NaN to 0. Integers wrap."""


@builtin(lambda builder, x: x, "move_bytes")
def copy(x: Input, *, out: Buffer | None = None) -> Buffer:
    """The same bytes in new memory."""


def _plan_fill(builder: Builder, x: Tensor, value: Any) -> None:
    scalar = hostdata.as_scalar(value, x.dtype, "the value")
    if any(scalar.tobytes()):
        builder.store(Scalar(scalar), x)
    else:
        builder.add(Zero(x))


@builtin(_plan_fill, "elementwise")
def _fill(x: Input, value: float) -> None:
    """`Buffer.fill`."""


def _plan_write(builder: Builder, x: Tensor, data: Tensor) -> None:
    if data.shape != x.shape:
        raise ShapeError(f"the data has shape {data.shape}, and the buffer {x.shape}")
    rules.require_fit(data, x.dtype)
    if data.dtype != x.dtype:
        builder.store(converted(data, x.dtype), x)
    elif data != x:
        builder.add(Move(data, x))


@builtin(_plan_write, "move_bytes", inputs=2)
def _write(x: Input, data: Input) -> None:
    """`Buffer.write` of another buffer."""
