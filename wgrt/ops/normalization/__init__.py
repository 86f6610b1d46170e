"""Kernels that scale each row by its own statistics."""

import math
from functools import partial
from typing import Any

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import I32, accumulator_of, carrier_of
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.normalization import passes, sweeps
from wgrt.ops.normalization.sweeps import Statistics
from wgrt.ops.reduction.passes import takes_head
from wgrt.planning import costs
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, only_views, scalar, view_of
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape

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
    rules.require_kind(x.dtype, "x", "f")
    shape = rules.split_at(x.shape, rules.axis_of(axis, x.shape))
    result = builder.new(x.shape, x.dtype)
    inputs = {"x": cast(x, accumulator_of(x.dtype))}
    builder.task(partial(_softmax, shape), Output.to(result), inputs, takes_head, own_bindings=1)
    return result


def _softmax(shape: Shape, builder: Builder, output: Output, x: Formula) -> None:
    statistics = Statistics(("normalize/softmax", f"normalize/decay_{carrier_of(x.dtype)}"), {})
    is_soft = costs.is_software_f64(builder.target, x.dtype)
    if shape[2] == 1 and not is_soft:
        sweeps.along_rows(builder, statistics, shape[:2], output, {"x": x})
    elif is_soft or not sweeps.down_columns(builder, statistics, shape, output, x):
        builder.fill(output, cast(passes.softmax(builder, x, shape), output.dtype))


@builtin(_plan_softmax, *_SHADERS, "normalize/softmax")
def softmax(x: Input, axis: int = -1, *, out: Buffer | None = None) -> Buffer:
    """`exp(x) / sum(exp(x))` along `axis`, without overflow, in f16, f32 or f64.

    An element of -inf gets exactly 0. A row that holds NaN or +inf, or only -inf, is all NaN.
    """


def _plan_layer_norm(
    builder: Builder, x: Tensor, weight: Tensor | None, bias: Tensor | None, axis: Any, eps: Any
) -> Tensor:
    rules.require_kind(x.dtype, "x", "f")
    axis, eps = rules.axis_of(axis, x.shape), rules.number(eps, "eps", least=0)
    row_shape = x.shape[axis:]
    given = {
        name: tensor for name, tensor in (("weight", weight), ("bias", bias)) if tensor is not None
    }
    for name, tensor in given.items():
        rules.require_kind(tensor.dtype, name, "f")
        if tensor.shape != row_shape:
            raise ShapeError(
                f"{name} has shape {tensor.shape}, and must have the normalized shape "
                f"{row_shape} (x is {x.shape}, and axis is {axis})"
            )
    result = builder.new(x.shape, rules.result_dtype(x, *given.values()))
    inputs = {
        name: cast(each, accumulator_of(result.dtype)) for name, each in {"x": x, **given}.items()
    }
    expand = partial(_layer_norm, (math.prod(x.shape[:axis]), math.prod(row_shape)), eps)
    builder.task(expand, Output.to(result), inputs, _layer_norm_takes, own_bindings=1)
    return result


def _layer_norm_takes(name: str, formula: Formula) -> bool:
    return takes_head(name, formula) and (name == "x" or only_views(formula))


def _layer_norm(
    shape: Shape, eps: float, builder: Builder, output: Output, x: Formula, **given: Formula
) -> None:
    dtype = x.dtype
    # Values are never scaled up by so much that eps would overflow.
    lowest = int(np.finfo(dtype).minexp)
    least_power = max(math.frexp(eps)[1] // 2, lowest) if eps else lowest
    least_eps = _LEAST_EPS ** (dtype.itemsize // 4) if eps else 0.0
    if costs.is_software_f64(builder.target, dtype):
        results: Formula = passes.standardize(builder, x, shape, eps, least_power, least_eps)
    else:
        files = ("normalize/layer_norm", f"normalize/scale_{carrier_of(dtype)}")
        scalars = {
            "eps": scalar(math.ldexp(eps, -2 * least_power), dtype),
            "least_eps": scalar(least_eps, dtype),
            "least_power": scalar(least_power, I32),
        }
        # Besides the output, a row that is cut up binds its statistics.
        if costs.fits_bindings(builder.target, [x, *given.values(), output.tail], 2):
            sweeps.along_rows(builder, Statistics(files, scalars), shape, output, {"x": x, **given})
            return
        results = plain = builder.new(shape, dtype)
        sweeps.along_rows(builder, Statistics(files, scalars), shape, Output.to(plain), {"x": x})
    for name, values in given.items():
        operand = view_of(values, View.of(shape[1:]).broadcast(shape))
        results = apply("mul" if name == "weight" else "add", results, operand)
    builder.fill(output, cast(results, output.dtype))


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
