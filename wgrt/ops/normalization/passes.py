"""Normalizes by reductions and elementwise steps, where no sweep will do.

That is so for columns too long to bind, and for software f64, where a sweep inlines more
operations than FXC compiles in a minute.
"""

from wgrt.dtypes import F64, I32
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.reduction.passes import Combination, combine_axes, extreme, share, summing
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Argument, Code, Formula, broadcast, scalar
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

_SCALE = Code(
    "shrinking_F64(max(power_of_F64(exponent_bits_F64({0})), {1}))", ("normalize/scale_F64",)
)


def softmax(builder: Builder, values: Formula, shape: Shape) -> Formula:
    """Over the second axis."""
    peaks = _totals(builder, values, shape, extreme(values.dtype, largest=True))
    weights = apply("exp", apply("sub", values, broadcast(peaks, shape)))
    if values.dtype == F64:
        # Memory is cheaper than a second exponential, to run and to compile.
        weights = builder.evaluate(weights, shape)
    sums = _totals(builder, weights, shape, summing(values.dtype))
    return apply("div", weights, broadcast(sums, shape))


def standardize(
    builder: Builder, values: Formula, shape: Shape, eps: float, least_power: int, least_eps: float
) -> Tensor:
    """Rows of f64 with a mean of 0 and a variance of 1, scaled as in `normalize/layer_norm`."""
    highest = extreme(F64, largest=True)

    def means(terms: Formula) -> Tensor:
        return _totals(builder, terms, shape, summing(F64), share(Argument(F64), shape[1]))

    peaks = _totals(builder, apply("abs", values), shape, highest)
    scales = builder.evaluate(Apply(_SCALE, (peaks, scalar(least_power, I32)), F64), peaks.shape)
    # Counted from one of its values, a constant row has an exact mean.
    pivots = broadcast(_totals(builder, values, shape, highest), shape)
    scaled = (apply("mul", each, broadcast(scales, shape)) for each in (values, pivots))
    shifted = builder.evaluate(apply("sub", *scaled), shape)
    deviations = apply("sub", shifted, broadcast(means(shifted), shape))
    variances = means(apply("mul", deviations, deviations))
    scaled_eps = apply("mul", apply("mul", scalar(eps, F64), scales), scales)
    padded = apply("add", variances, apply("maximum", scaled_eps, scalar(least_eps, F64)))
    factors = builder.evaluate(apply("div", scalar(1, F64), apply("sqrt", padded)), peaks.shape)
    return builder.evaluate(apply("mul", deviations, broadcast(factors, shape)), shape)


def _totals(
    builder: Builder,
    values: Formula,
    shape: Shape,
    rule: Combination,
    finish: Formula | None = None,
) -> Tensor:
    return combine_axes(builder, values, shape, (1,), True, rule, finish)
