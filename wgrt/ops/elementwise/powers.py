"""`x ** y`. The numbers that people write most for `y` get arithmetic of their own."""

from collections.abc import Sequence
from typing import Any

from wgrt.dtypes import carrier_of
from wgrt.ops.elementwise.promotion import to_power
from wgrt.ops.elementwise.rows import Common, with_long_loop
from wgrt.planning.formulas import Apply, Code, Formula, Scalar
from wgrt.spec import Shape
from wgrt.wgsl import loader

_PRODUCTS: dict[complex, str] = {2: "mul_T({0}, {0})", 3: "mul_T(mul_T({0}, {0}), {0})"}
# Higher powers would gather too many roundings as products.
_OF_FLOATS = _PRODUCTS | {0.5: "half_power_T({0})", 3: "cube_T({0})", 4: "fourth_power_T({0})"}
_SHORTCUTS = {
    "f32": _OF_FLOATS | {-1: "exact_div_f32(one_f32(), {0})"},
    "F64": _OF_FLOATS | {-1: "div_F64(one_F64(), {0})"},
}


def to_base_and_exponent(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    base, exponent = to_power(values, shape, common)
    if not isinstance(exponent, Scalar):
        return [base, exponent]
    # Its value picks the formula. Without its `operand`, no other number is given this plan.
    return [base, Scalar(exponent.value, exponent.dtype)]


def power(base: Formula, exponent: Formula) -> Formula:
    dtype, carrier = base.dtype, carrier_of(base.dtype)
    if isinstance(exponent, Scalar):
        number = exponent.value.item()
        if number == 1:
            return base
        if shortcut := _SHORTCUTS.get(carrier, _PRODUCTS).get(number):
            return Apply(Code(loader.with_types(shortcut, {"T": carrier})), (base,), dtype)
    if dtype.kind in "iu":
        return with_long_loop("pow")(base, exponent)
    return Apply(Code(f"pow_{carrier}({{0}}, {{1}})"), (base, exponent), dtype)
