"""Sums and products as `wgrt.xp` has them, whether they are reduced or scanned."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from wgrt.dtypes import (
    BOOL,
    C64,
    C128,
    F32,
    F64,
    I64,
    U32,
    U64,
    DType,
    accumulator_of,
    as_dtype,
    carrier_of,
    dtype_name,
    part_of,
)
from wgrt.errors import DTypeError
from wgrt.ops.elementwise.rows import OPERATIONS, apply
from wgrt.ops.reduction.passes import Combination, summing
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Argument, Code, Formula, scalar, select
from wgrt.planning.tensor import Tensor

# Reduces or scans values by a rule, and puts the results through a formula over an `Argument`.
Fold: TypeAlias = Callable[[Formula, Combination, Formula], Tensor]

_SCALED = {F32: (C64, "math/scaled T=C64 R=f32 W=y"), F64: (C128, "math/scaled T=C128 R=F64 W=z")}
_HAS_ZERO, _HAS_SPECIAL = 1, 2


def total_dtype(x: Tensor, wanted: Any) -> DType:
    if wanted is None:
        return {"b": I64, "i": I64, "u": U64}.get(x.dtype.kind, x.dtype)
    dtype = as_dtype(wanted)
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        raise DTypeError(f"{x!r} would lose its imaginary part as {dtype_name(dtype)}")
    return dtype


def _operands(x: Tensor, dtype: DType) -> Formula:
    # No array is long enough for a count to wrap around in 32 bits.
    if x.dtype == BOOL and dtype.kind in "iu":
        return cast(x, U32)
    return cast(cast(x, dtype), accumulator_of(dtype))


def add_up(builder: Builder, fold: Fold, x: Tensor, dtype: DType) -> Tensor:
    values = _operands(x, dtype)
    return fold(values, summing(values.dtype), cast(Argument(values.dtype), dtype))


def multiply_up(builder: Builder, fold: Fold, x: Tensor, dtype: DType) -> Tensor:
    """The product of a part may overflow where no running product does, as after a zero."""
    values = _operands(x, dtype)
    if dtype.kind == "f":
        return _real_product(fold, values, dtype)
    if dtype.kind == "c":
        return _complex_product(builder, fold, values)
    rule = Combination(OPERATIONS["mul"], scalar(1, values.dtype))
    return fold(values, rule, cast(Argument(values.dtype), dtype))


def call_scaled(function: str, result: DType, *arguments: Formula) -> Formula:
    """A function of `math/scaled`, whose numbers carry a power of two in a complex dtype's bits."""
    pair, file = _SCALED[part_of(result)]
    places = ", ".join(f"{{{place}}}" for place in range(len(arguments)))
    return Apply(Code(f"{function}_{carrier_of(pair)}({places})", (file,)), arguments, result)


def scaled_dtype(dtype: DType) -> DType:
    return _SCALED[dtype][0]


def _real_product(fold: Fold, values: Formula, dtype: DType) -> Tensor:
    pair = scaled_dtype(values.dtype)
    rule = Combination(partial(call_scaled, "mul_scaled", pair), scalar(1, pair))
    finish = cast(call_scaled("from_scaled", values.dtype, Argument(pair)), dtype)
    return fold(call_scaled("to_scaled", pair, values), rule, finish)


def _complex_product(builder: Builder, fold: Fold, values: Formula) -> Tensor:
    """No carrier has room for a power beside a c128, so only the zeros are set right."""
    dtype, own = values.dtype, carrier_of(values.dtype)
    # An infinity times the identity would get a NaN for its other part.
    past_ones = Code(
        f"select(select({{2}}, {{0}}, all({{1}} == one_{own}())), {{1}}, all({{0}} == one_{own}()))"
    )
    rule = Combination(
        lambda a, b: Apply(past_ones, (a, b, apply("mul", a, b)), dtype), scalar(1, dtype)
    )
    products = fold(values, rule, Argument(dtype))
    kind = Code(
        f"select(select(0u, {_HAS_ZERO}u, is_zero_{own}({{0}})), {_HAS_SPECIAL}u, "
        f"is_nan_{own}({{0}}) | has_infinity_{own}({{0}}))"
    )
    worst = Combination(OPERATIONS["maximum"], scalar(0, U32))
    is_zero = apply("equal", Argument(U32), scalar(_HAS_ZERO, U32))
    zeros = fold(Apply(kind, (values,), U32), worst, is_zero)
    return builder.evaluate(select(zeros, scalar(0, dtype), products), products.shape)
