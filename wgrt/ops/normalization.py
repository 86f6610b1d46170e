"""Kernels that scale each row by its own statistics."""

import math
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.errors import ShapeError
from wgrt.ops import reduction, rules
from wgrt.ops.arithmetic import called
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import Formula, Tensor, converted, scalar
from wgrt.spec import Shape

__all__ = ["layer_norm", "softmax"]


def _spread(
    builder: Builder, values: Formula, shape: Shape, rule: reduction.Combination
) -> Formula:
    """`values` reduced over the second axis, and repeated along it."""
    return builder.broadcast(reduction.combined(builder, values, shape, (1,), True, rule), shape)


def _plan_softmax(builder: Builder, x: Tensor, axis: Any) -> Tensor:
    rules.require_float(x, "x")
    shape = reduction.split_at(x.shape, rules.axis_of(axis, x.shape))
    if not x.size:
        return builder.new(x.shape, x.dtype)
    dtype = reduction.computed_in(x.dtype)
    values = converted(x, dtype)
    peaks = _spread(builder, values, shape, reduction.extreme(dtype, largest=True))
    weights = called("exp", called("sub", values, peaks))
    totals = _spread(builder, weights, shape, reduction.summing(dtype, dtype))
    return builder.evaluate(converted(called("div", weights, totals), x.dtype), x.shape)


@builtin(_plan_softmax, "reduce/rows")
def softmax(x: Input, axis: int = -1, *, out: Buffer | None = None) -> Buffer:
    """`exp(x) / sum(exp(x))` along `axis`, without overflow, in f16, f32 or f64.

    An element of -inf gets exactly 0. A row that holds NaN or +inf, or only -inf, is all NaN.
    """


def _plan_layer_norm(
    builder: Builder, x: Tensor, weight: Tensor | None, bias: Tensor | None, axis: Any, eps: Any
) -> Tensor:
    rules.require_float(x, "x")
    axis, eps = rules.axis_of(axis, x.shape), rules.number(eps, "eps", least=0)
    row_shape = x.shape[axis:]
    for name, tensor in (("weight", weight), ("bias", bias)):
        if tensor is not None:
            rules.require_float(tensor, name)
            if tensor.shape != row_shape:
                raise ShapeError(
                    f"{name} has shape {tensor.shape}, and must have the normalized shape "
                    f"{row_shape} (x is {x.shape}, and axis is {axis})"
                )
    result_dtype = rules.result_dtype(x, *(each for each in (weight, bias) if each is not None))
    if not x.size:
        return builder.new(x.shape, result_dtype)
    length = math.prod(row_shape)
    shape, dtype = (x.size // length, length), reduction.computed_in(result_dtype)
    values, mean = converted(x, dtype), reduction.summing(dtype, dtype, length)
    centred = called("sub", values, _spread(builder, values, shape, mean))
    variances = _spread(builder, called("mul", centred, centred), shape, mean)
    result: Formula = called(
        "div", centred, called("sqrt", called("add", variances, scalar(eps, dtype)))
    )
    if builder.target.max_bindings < 6:
        result = builder.evaluate(result, shape)
    for function, tensor in (("mul", weight), ("add", bias)):
        if tensor is not None:
            operand = builder.broadcast(tensor.reshape(length), shape)
            result = called(function, result, converted(operand, dtype))
    return builder.evaluate(converted(result, result_dtype), x.shape)


@builtin(_plan_layer_norm, "reduce/rows", inputs=3)
def layer_norm(
    x: Input,
    weight: Input | None = None,
    bias: Input | None = None,
    axis: int = -1,
    eps: float = 1e-5,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, over `axis` and all later axes.

    `weight` and `bias` have the shape `x.shape[axis:]`. All are f16, f32 or f64, and promote.
    """
