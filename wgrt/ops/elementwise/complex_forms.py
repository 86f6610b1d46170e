"""The standard's functions of complex numbers, of which some are another, turned or scaled."""

from functools import partial

from wgrt.dtypes import C128, carrier_of, part_of
from wgrt.ops.elementwise import powers
from wgrt.ops.elementwise.complex_stages import STAGED
from wgrt.ops.elementwise.rows import Definition
from wgrt.planning.formulas import Apply, Code, Formula, Scalar
from wgrt.wgsl import loader


def _like(expression: str, z: Formula, *others: Formula) -> Formula:
    """A step in the complex dtype of `z`, whose carrier is T, and that of whose parts is R."""
    types = {"T": carrier_of(z.dtype), "R": carrier_of(part_of(z.dtype))}
    return Apply(Code(loader.with_types(expression, types)), (z, *others), z.dtype)


def _function(name: str, z: Formula) -> Formula:
    return STAGED[name](z) if z.dtype == C128 else _like(f"{name}_T({{0}})", z)


_swapped = partial(_like, "swap_parts_T({0})")
_times_i = partial(_like, "times_i_T({0})")
_over_i = partial(_like, "over_i_T({0})")


def _tanh(z: Formula) -> Formula:
    return _like("standard_tanh_T({0}, {1})", z, _function("tanh", z))


def _acosh(z: Formula) -> Formula:
    expression = "T_from_parts(abs_R(imag_T({1})), copy_sign_R(real_T({1}), imag_T({0})))"
    return _like(expression, z, _function("acos", z))


def _power(base: Formula, exponent: Formula) -> Formula:
    """The numbers that people write most as exponents need no logarithm, and so no stages."""
    number = exponent.value.item() if isinstance(exponent, Scalar) else None
    if number == -1:
        return _like("div_T(one_T(), {0})", base)
    if number == 0.5:
        return _like("sqrt_T({0})", base)
    if number in (0, *range(4, 100)):
        return _like("repeated_product_T({0}, {1})", base, exponent)
    is_staged = base.dtype == C128 and number not in (1, 2, 3)
    return STAGED["pow"](base, exponent) if is_staged else powers.power(base, exponent)


_FOR_BOTH_DTYPES: dict[str, Definition] = {
    "sin": lambda z: _over_i(_function("sinh", _times_i(z))),
    "cos": lambda z: _function("cosh", _times_i(z)),
    "tan": lambda z: _over_i(_tanh(_times_i(z))),
    "tanh": _tanh,
    "asinh": lambda z: _swapped(_function("asin", _swapped(z))),
    "acosh": _acosh,
    "atan": lambda z: _swapped(_function("atanh", _swapped(z))),
    "log2": lambda z: _like("in_base_2_T({0})", _function("log", z)),
    "log10": lambda z: _like("in_base_10_T({0})", _function("log", z)),
    "pow": _power,
}

# By a function's name: its definitions for the carriers that need one.
COMPLEX_FORMS: dict[str, dict[str, Definition]] = {
    **{name: {"C128": form} for name, form in STAGED.items()},
    **{name: {"C64": form, "C128": form} for name, form in _FOR_BOTH_DTYPES.items()},
}
