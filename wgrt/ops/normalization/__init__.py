"""Kernels that scale each row by its own statistics."""

import math
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.errors import ShapeError
from wgrt.ops import reduction, rules
from wgrt.ops.arithmetic import called
from wgrt.ops.normalization.sweeps import Statistics, Sweep, along_rows, down_columns
from wgrt.ops.reduction.passes import Combination
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import WGSL_TYPE, Formula, Tensor, converted, scalar
from wgrt.spec import F32, F64, Shape

_SHADERS = (
    "normalize/whole",
    "normalize/summarize",
    "normalize/merge",
    "normalize/apply",
    "team/shared",
)
_RATIOS = {
    F32: "fn ratio(a: f32, b: f32) -> f32 { return a / b; }",
    F64: "fn ratio(a: F64, b: F64) -> F64 { return div_F64(a, b); }",
}


def _plan_softmax(builder: Builder, x: Tensor, axis: Any) -> Tensor:
    rules.require_float(x, "x")
    outer, length, inner = shape = reduction.split_at(x.shape, rules.axis_of(axis, x.shape))
    result = builder.new(x.shape, x.dtype)
    if not x.size:
        return result
    values = converted(x, reduction.computed_in(x.dtype))
    files = ("normalize/softmax", f"normalize/decay_{WGSL_TYPE[x.dtype]}")
    sweep = Sweep(Statistics(files, ("peak", "total")), values, outer * inner, length, inner)
    if inner == 1:
        along_rows(builder, sweep, result)
    elif not down_columns(builder, sweep, result):
        builder.store(converted(_softmax_in_passes(builder, values, shape), x.dtype), result)
    return result


def _softmax_in_passes(builder: Builder, values: Formula, shape: Shape) -> Formula:
    """Over the second axis, by reductions, which divide columns of any length."""

    def spread(formula: Formula, rule: Combination) -> Formula:
        totals = reduction.combined(builder, formula, shape, (1,), True, rule)
        return builder.broadcast(totals, shape)

    peaks = spread(values, reduction.extreme(values.dtype, largest=True))
    weights = called("exp", called("sub", values, peaks))
    return called("div", weights, spread(weights, reduction.summing(values.dtype, values.dtype)))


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
    # The shaders bind these whole, beside the input, the output and a split row's statistics.
    is_direct = 3 + len(given) <= builder.target.max_bindings and all(
        tensor.nbytes + 32 <= builder.target.max_binding for tensor in given.values()
    )
    inputs = {name: converted(tensor, dtype) for name, tensor in given.items() if is_direct}
    statistics = Statistics(
        ("normalize/layer_norm",),
        ("count", "pivot", "drift", "squares"),
        _RATIOS[dtype],
        {"eps": scalar(eps, dtype), **inputs},
    )
    sweep = Sweep(statistics, converted(x, dtype), x.size // length, length)
    if len(inputs) == len(given):
        along_rows(builder, sweep, result)
        return result
    plain = builder.new([sweep.rows, length], dtype)
    along_rows(builder, sweep, plain)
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
