"""`x ** y`. The numbers that people write most for `y` get arithmetic of their own."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from wgrt.dtypes import carrier_of
from wgrt.errors import ArgumentError
from wgrt.ops.elementwise.rows import Common, to_common_dtype
from wgrt.planning.formulas import Apply, Code, Formula, Scalar
from wgrt.spec import Shape
from wgrt.wgsl import loader

_OF_INTEGERS: dict[float, str] = {2: "mul_T({0}, {0})", 3: "mul_T(mul_T({0}, {0}), {0})"}
# Higher powers would gather too many roundings as products.
_OF_FLOATS: dict[float, str] = {
    -1: "inverse_T({0})",
    0.5: "half_power_T({0})",
    2: "mul_T({0}, {0})",
    3: "cube_T({0})",
    4: "fourth_power_T({0})",
}


def to_base_and_exponent(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    base, exponent = to_common_dtype(values, shape, common)
    if not isinstance(exponent, Scalar):
        return [base, exponent]
    # Its value picks the formula. Without its `operand`, no other number is given this plan.
    return [base, Scalar(exponent.value, exponent.dtype)]


def power(base: Formula, exponent: Formula) -> Formula:
    dtype = base.dtype
    if isinstance(exponent, Scalar):
        number = exponent.value.item()
        if number == 1:
            return base
        if dtype.kind == "i" and number < 0:
            raise ArgumentError(
                f"{dtype} values cannot be raised to the negative power {number}; "
                "make either of them a float"
            )
        if expression := (_OF_FLOATS if dtype.kind == "f" else _OF_INTEGERS).get(number):
            return Apply(_code(expression, carrier_of(dtype)), (base,), dtype)
    return Apply(_code("pow_T({0}, {1})", carrier_of(dtype)), (base, exponent), dtype)


@cache
def _code(expression: str, carrier: str) -> Code:
    return Code(loader.with_types(expression, {"T": carrier}))
