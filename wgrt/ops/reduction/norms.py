"""Norms of vectors, which overflow or underflow only where their results do."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, F64, U32, DType, accumulator_of, carrier_of, part_of
from wgrt.errors import ArgumentError
from wgrt.ops import rules
from wgrt.ops.elementwise import transcendental  # noqa: F401 (it has the row "pow")
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.reduction import SHADERS, plan_extreme
from wgrt.ops.reduction.passes import Combination, combine_axes, summing, without_axes
from wgrt.ops.reduction.totals import call_scaled, scaled_dtype
from wgrt.planning import fusion
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, Scalar, broadcast, scalar
from wgrt.planning.tensor import Tensor

# Up to this order the powers of all floats are far inside their range. They must not be taken of
# ratios, since one that underflows would still count.
_HIGHEST_UNSCALED_ORDER = 0.5


@dataclass(frozen=True)
class _Vectors:
    """The vectors of `x` over `axes`. Each step is stored, and fusion merges what a shader holds.

    Reductions keep their axes.
    """

    builder: Builder
    x: Tensor
    axes: tuple[int, ...]

    @property
    def dtype(self) -> DType:
        return accumulator_of(rules.numpy_dtype(self.x, 0.0))

    def step(self, name: str, first: Tensor, *others: Tensor | float) -> Tensor:
        operands = (
            broadcast(each, first.shape) if isinstance(each, Tensor) else scalar(each, first.dtype)
            for each in others
        )
        return self.builder.evaluate(apply(name, first, *operands), first.shape)

    def magnitudes(self) -> Tensor:
        """Anew for each reader, which then computes them as it loads."""
        return self.builder.evaluate(apply("abs", cast(self.x, self.dtype)), self.x.shape)

    def total(self, values: Formula) -> Tensor:
        rule = summing(values.dtype)
        return combine_axes(self.builder, values, self.x.shape, self.axes, True, rule)

    def extreme(self, largest: bool) -> Tensor:
        return plan_extreme(largest, self.builder, self.magnitudes(), self.axes, True)


def _no_squares(pair: DType) -> Scalar:
    """With the lowest power of two, so that it gives way to any other sum."""
    words = np.zeros(pair.itemsize // 4, np.int32)
    words[len(words) // 2] = np.finfo(pair).minexp
    return Scalar(words.view(pair)[0], pair)


def _euclidean(vectors: _Vectors) -> Tensor:
    """In one pass, since each partial sum carries a power of two of its own."""
    builder, x, axes, dtype = vectors.builder, vectors.x, vectors.axes, part_of(vectors.dtype)
    shape, pair = x.shape, scaled_dtype(dtype)
    if x.dtype.kind == "c":
        x, shape, axes = x.reinterpret(dtype), (*shape, 2), (*axes, len(shape))
    squares = call_scaled("square_scaled", pair, cast(x, dtype))
    rule = Combination(partial(call_scaled, "add_squares", pair), _no_squares(pair))
    sums = combine_axes(builder, squares, shape, axes, False, rule)
    return builder.evaluate(call_scaled("root_of_squares", dtype, sums), sums.shape)


def _of_any_order(vectors: _Vectors, order: float) -> Tensor:
    def norm(values: Tensor) -> Tensor:
        return vectors.step("pow", vectors.total(vectors.step("pow", values, order)), 1 / order)

    if abs(order) <= _HIGHEST_UNSCALED_ORDER:
        return norm(vectors.magnitudes())
    # In units of the element that weighs most, every term is at most 1, and one is exactly that.
    unit, own = vectors.extreme(largest=order > 0), carrier_of(part_of(vectors.dtype))
    magnitudes, builder = vectors.magnitudes(), vectors.builder
    # A GPU's x / x need not be 1, which a high order would magnify.
    ratio = Code(f"pick_{own}(div_{own}({{0}}, {{1}}), one_{own}(), equal_{own}({{0}}, {{1}}))")
    units = broadcast(unit, magnitudes.shape)
    ratios = builder.evaluate(Apply(ratio, (magnitudes, units), unit.dtype), magnitudes.shape)
    return vectors.step("mul", norm(ratios), unit)


def _norms(vectors: _Vectors, order: float) -> Tensor:
    if order == 0:
        return vectors.total(cast(cast(vectors.x, BOOL), U32))
    if order == 1:
        return vectors.total(vectors.magnitudes())
    if order == 2:
        return _euclidean(vectors)
    return vectors.extreme(order > 0) if math.isinf(order) else _of_any_order(vectors, order)


def _order_of(given: Any) -> float:
    if not hostdata.is_real(given) or given != given:
        raise ArgumentError(f"ord must be a real number or an infinity for vectors, not {given!r}")
    order = float(hostdata.as_scalar(given, F64, "ord"))
    # No count's root of such an order differs from 1, and an f32 could not hold them all.
    return math.copysign(math.inf, order) if abs(order) > 2**64 else order


def _plan_vector_norm(builder: Builder, x: Tensor, axis: Any, keepdims: Any, ord: Any) -> Tensor:
    order, axes = _order_of(ord), rules.axes_of(axis, x.shape)
    shape, dtype = without_axes(x.shape, axes, keepdims), part_of(rules.numpy_dtype(x, 0.0))
    if not x.size and order != -math.inf:
        return builder.evaluate(scalar(np.inf if order < 0 else 0, dtype), shape)
    since = builder.mark()
    with np.errstate(over="ignore"):
        norms = _norms(_Vectors(builder, x, axes), order)
    result = norms if norms.dtype == dtype else builder.evaluate(cast(norms, dtype), shape)
    fusion.fuse_call(builder, since, result)
    return result.reshape(*shape)


@builtin(_plan_vector_norm, *SHADERS, "reduce/values", listed=False)
def vector_norm(
    x: Input, axis: Any = None, keepdims: bool = False, ord: float = 2, *, out: Buffer | None = None
) -> Buffer:
    """`xp.linalg.vector_norm`."""
