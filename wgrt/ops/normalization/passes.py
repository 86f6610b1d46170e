"""Normalizes by reductions and elementwise steps, where no sweep will do.

That is so for columns too long to bind, and for software f64, where a sweep inlines more
operations than FXC compiles in a minute.
"""

from wgrt.dtypes import F64, I32
from wgrt.ops import reduction
from wgrt.ops.arithmetic import called
from wgrt.ops.reduction.passes import Combination
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import Apply, Formula, Tensor, scalar
from wgrt.spec import Shape
from wgrt.wgsl import loader

_SCALE = "shrinking_F64(max(power_of_F64(exponent_bits_F64({0})), {1}))"


def softmax(builder: Builder, values: Formula, shape: Shape) -> Formula:
    """Over the second axis."""
    peaks = _totals(builder, values, shape, reduction.extreme(values.dtype, largest=True))
    weights: Formula = called("exp", called("sub", values, builder.broadcast(peaks, shape)))
    if values.dtype == F64:
        # Memory is cheaper than a second exponential, to run and to compile.
        weights = builder.evaluate(weights, shape)
    sums = _totals(builder, weights, shape, reduction.summing(values.dtype, values.dtype))
    return called("div", weights, builder.broadcast(sums, shape))


def standardized(
    builder: Builder, values: Formula, shape: Shape, eps: float, least_power: int, least_eps: float
) -> Tensor:
    """Rows of f64 with a mean of 0 and a variance of 1, scaled as in `normalize/layer_norm`."""
    highest, mean = reduction.extreme(F64, largest=True), reduction.summing(F64, F64, shape[1])

    def spread(column: Tensor) -> Formula:
        return builder.broadcast(column, shape)

    peaks = _totals(builder, called("abs", values), shape, highest)
    definitions = loader.without_comments(loader.load("normalize/scale_F64"))
    scale = Apply(_SCALE, (peaks, scalar(least_power, I32)), F64, definitions)
    scales = builder.evaluate(scale, peaks.shape)
    # Counted from one of its values, a constant row has an exact mean.
    pivots = spread(_totals(builder, values, shape, highest))
    scaled, scaled_pivots = (called("mul", each, spread(scales)) for each in (values, pivots))
    shifted = builder.evaluate(called("sub", scaled, scaled_pivots), shape)
    deviations = called("sub", shifted, spread(_totals(builder, shifted, shape, mean)))
    variances = _totals(builder, called("mul", deviations, deviations), shape, mean)
    scaled_eps = called("mul", called("mul", scalar(eps, F64), scales), scales)
    padded = called("add", variances, called("max", scaled_eps, scalar(least_eps, F64)))
    factors = builder.evaluate(called("div", scalar(1, F64), called("sqrt", padded)), peaks.shape)
    return builder.evaluate(called("mul", deviations, spread(factors)), shape)


def _totals(builder: Builder, formula: Formula, shape: Shape, rule: Combination) -> Tensor:
    return reduction.combined(builder, formula, shape, (1,), True, rule)
