"""Kernels that scale each row by its own statistics."""

import math
from typing import Any

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import F64, I32
from wgrt.errors import ShapeError
from wgrt.ops import reduction, rules
from wgrt.ops.arithmetic import called
from wgrt.ops.normalization import passes
from wgrt.ops.normalization.sweeps import Statistics, Sweep, along_rows, down_columns
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import WGSL_TYPE, Formula, Tensor, converted, scalar

_SHADERS = (
    "normalize/whole",
    "normalize/summarize",
    "normalize/merge",
    "normalize/apply",
    "team/shared",
)
# Under any variance of scaled values but zero. It keeps a constant row of huge ones from 0 / 0.
_LEAST_EPS = 2.0**-120


def _plan_softmax(builder: Builder, x: Tensor, axis: Any) -> Tensor:
    rules.require_float(x, "x")
    outer, length, inner = shape = reduction.split_at(x.shape, rules.axis_of(axis, x.shape))
    result = builder.new(x.shape, x.dtype)
    if not x.size:
        return result
    values = converted(x, reduction.computed_in(x.dtype))
    files = ("normalize/softmax", f"normalize/decay_{WGSL_TYPE[x.dtype]}")
    sweep = Sweep(Statistics(files, ("peak", "total")), values, outer * inner, length, inner)
    is_soft = x.dtype == F64 and not builder.target.native_f64
    if inner == 1 and not is_soft:
        along_rows(builder, sweep, result)
    elif is_soft or not down_columns(builder, sweep, result):
        builder.store(converted(passes.softmax(builder, values, shape), x.dtype), result)
    return result


@builtin(_plan_softmax, *_SHADERS, "normalize/softmax")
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
    given = {
        name: tensor for name, tensor in (("weight", weight), ("bias", bias)) if tensor is not None
    }
    for name, tensor in given.items():
        rules.require_float(tensor, name)
        if tensor.shape != row_shape:
            raise ShapeError(
                f"{name} has shape {tensor.shape}, and must have the normalized shape "
                f"{row_shape} (x is {x.shape}, and axis is {axis})"
            )
    result = builder.new(x.shape, rules.result_dtype(x, *given.values()))
    if not x.size:
        return result
    length, dtype = math.prod(row_shape), reduction.computed_in(result.dtype)
    values, shape = converted(x, dtype), (x.size // length, length)
    # Values are never scaled up by so much that eps would overflow.
    lowest = int(np.finfo(dtype).minexp)
    least_power = max(math.frexp(eps)[1] // 2, lowest) if eps else lowest
    least_eps = _LEAST_EPS ** (dtype.itemsize // 4) if eps else 0.0
    if dtype == F64 and not builder.target.native_f64:
        plain = passes.standardized(builder, values, shape, eps, least_power, least_eps)
        if not given:
            return plain.reshape(*x.shape)
    else:
        # The shaders bind these whole, beside the input, the output and a split row's statistics.
        is_direct = 3 + len(given) <= builder.target.max_bindings and all(
            tensor.nbytes + 32 <= builder.target.max_binding for tensor in given.values()
        )
        inputs: dict[str, Formula] = {
            "eps": scalar(math.ldexp(eps, -2 * least_power), dtype),
            "least_eps": scalar(least_eps, dtype),
            "least_power": scalar(least_power, I32),
            **{name: converted(tensor, dtype) for name, tensor in given.items() if is_direct},
        }
        files = ("normalize/layer_norm", f"normalize/scale_{WGSL_TYPE[dtype]}")
        statistics = Statistics(files, ("count", "pivot", "drift", "squares", "power"), inputs)
        plain = result if is_direct else builder.new(shape, dtype)
        along_rows(builder, Sweep(statistics, values, *shape), plain)
        if is_direct:
            return result
    formula: Formula = plain
    for name, tensor in given.items():
        operand = converted(builder.broadcast(tensor.reshape(length), plain.shape), dtype)
        formula = called("mul" if name == "weight" else "add", formula, operand)
    builder.store(converted(formula, result.dtype), result)
    return result


@builtin(_plan_layer_norm, *_SHADERS, "normalize/layer_norm", inputs=3)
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
