"""The functions of c128, put together from their stages, as `math/c64_functions.wgsl` does for c64.

In software f64 a whole function is too much for one shader, and a formula is cut only between
steps. With native f64 they fuse again.
"""

from collections.abc import Callable
from functools import partial

from wgrt.dtypes import BOOL, C128, F64, DType
from wgrt.planning.formulas import Apply, Code, Formula


def _step(dtype: DType, expression: str, *arguments: Formula) -> Formula:
    return Apply(Code(expression), arguments, dtype)


_real, _complex = partial(_step, F64), partial(_step, C128)

_joined = partial(_complex, "C128_from_parts({0}, {1})")
_cis = partial(_complex, "cis_C128(imag_C128({0}))")
_exp_from_cis = partial(_complex, "exp_from_cis_C128({0}, {1})")
_circle_excess = partial(_real, "circle_excess_C128({0})")
_log_abs = partial(_real, "log_abs_C128({0}, {1})")
_angle = partial(_real, "angle_C128({0})")


def _expm1(z: Formula) -> Formula:
    cis, growth = _cis(z), _real("expm1_F64(real_C128({0}))", z)
    grown = _exp_from_cis(z, cis)
    return _complex("expm1_from_exp_C128({0}, {1}, {2}, {3})", z, cis, grown, growth)


def _tanh(z: Formula) -> Formula:
    decay, wave = _complex("decay_C128({0})", z), _complex("wave_C128({0})", z)
    return _complex("tanh_from_terms_C128({0}, {1}, {2})", z, decay, wave)


def _log(z: Formula) -> Formula:
    return _joined(_log_abs(z, _circle_excess(z)), _angle(z))


def _log1p(z: Formula) -> Formula:
    point = _complex("plus_one_C128({0})", z)
    log_abs = _log_abs(point, _real("excess_plus_one_C128({0}, {1})", z, point))
    return _complex("log1p_from_log_C128({0}, {1}, {2})", z, log_abs, _angle(point))


def _by_ellipse(last: str, z: Formula) -> Formula:
    terms = _complex("ellipse_terms_C128({0}, {1})", z, _real("bulge_C128({0})", z))
    return _complex(last, z, terms, _real("ellipse_log_C128({0}, {1})", z, terms))


def _atanh(z: Formula) -> Formula:
    logarithm = _real("atanh_log_C128({0}, {1})", z, _real("pole_ratio_C128({0})", z))
    product = _complex("pole_product_C128({0})", z)
    return _complex("atanh_from_terms_C128({0}, {1}, {2})", z, logarithm, product)


def _pow(a: Formula, b: Formula) -> Formula:
    product = _complex("repeated_product_C128({0}, {1})", a, b)
    whole = _complex("whole_power_C128({0}, {1})", b, product)
    is_needed = _step(BOOL, "u32(needs_logarithm_C128({0}, {1}))", b, whole)
    log_abs = _real("log_abs_if_C128({0} != 0u, {1}, {2})", is_needed, a, _circle_excess(a))
    angle = _real("angle_if_C128({0} != 0u, {1})", is_needed, a)
    exponent = _complex("mul_C128({0}, {1})", b, _joined(log_abs, angle))
    cis = _complex("cis_if_C128({0} != 0u, imag_C128({1}))", is_needed, exponent)
    return _complex("exp_or_C128({0} != 0u, {1}, {2}, {3})", is_needed, exponent, cis, whole)


STAGED: dict[str, Callable[..., Formula]] = {
    "exp": lambda z: _exp_from_cis(z, _cis(z)),
    "expm1": _expm1,
    "sinh": lambda z: _complex("hyperbolic_C128({0}, {1}, true)", z, _cis(z)),
    "cosh": lambda z: _complex("hyperbolic_C128({0}, {1}, false)", z, _cis(z)),
    "tanh": _tanh,
    "log": _log,
    "log1p": _log1p,
    "asin": partial(_by_ellipse, "asin_from_terms_C128({0}, {1}, {2})"),
    "acos": partial(_by_ellipse, "acos_from_terms_C128({0}, {1}, {2})"),
    "atanh": _atanh,
    "pow": _pow,
}
