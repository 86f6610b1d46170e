"""The rows of `wgrt.xp` whose results are rounded, to within the bounds in the manual."""

from dataclasses import replace
from functools import partial

from wgrt.dtypes import F64
from wgrt.ops.elementwise import powers, table  # noqa: F401 (it fills OPERATIONS)
from wgrt.ops.elementwise.promotion import to_fractions
from wgrt.ops.elementwise.rows import FLOATS, FRACTIONS, NUMBERS, OPERATIONS, Definition, in_stages
from wgrt.ops.elementwise.standard import function, kernel_of
from wgrt.planning.formulas import Apply, Code, Formula

rounded = partial(function, promote=to_fractions)


def _from_excess(name: str) -> Definition:
    return in_stages(f"{name}_from_excess_F64({{0}}, {{1}})", (f"{name}_excess_F64({{0}})", F64))


def _logaddexp_in_stages(a: Formula, b: Formula) -> Formula:
    decay = Apply(Code("decay_between_F64({0}, {1})"), (a, b), F64)
    return Apply(Code("logaddexp_from_decay_F64({0}, {1}, {2})"), (a, b, decay), F64)


exp, log, sqrt, tanh = (
    kernel_of(name, replace(OPERATIONS[name], promote=to_fractions))
    for name in ("exp", "log", "sqrt", "tanh")
)
acos = rounded("acos", "x", FRACTIONS, "acos_T(x)")
acosh = rounded("acosh", "x", FRACTIONS, "acosh_T(x)", F64=_from_excess("acosh"))
asin = rounded("asin", "x", FRACTIONS, "asin_T(x)")
asinh = rounded("asinh", "x", FRACTIONS, "asinh_T(x)", F64=_from_excess("asinh"))
atan = rounded("atan", "x", FRACTIONS, "atan_T(x)")
atanh = rounded("atanh", "x", FRACTIONS, "atanh_T(x)", F64=_from_excess("atanh"))
cos = rounded("cos", "x", FRACTIONS, "cos_T(x)")
cosh = rounded("cosh", "x", FRACTIONS, "cosh_T(x)")
expm1 = rounded("expm1", "x", FRACTIONS, "expm1_T(x)")
log1p = rounded("log1p", "x", FRACTIONS, "log1p_T(x)")
log2 = rounded("log2", "x", FRACTIONS, "log2_T(x)")
log10 = rounded("log10", "x", FRACTIONS, "log10_T(x)")
sin = rounded("sin", "x", FRACTIONS, "sin_T(x)")
sinh = rounded("sinh", "x", FRACTIONS, "sinh_T(x)")
tan = rounded("tan", "x", FRACTIONS, "tan_T(x)")
atan2 = rounded("atan2", "ab", FLOATS, "atan2_T(a, b)")
hypot = rounded("hypot", "ab", FLOATS, "hypot_T(a, b)")
logaddexp = rounded("logaddexp", "ab", FLOATS, "logaddexp_T(a, b)", F64=_logaddexp_in_stages)
pow = function("pow", "ab", NUMBERS, powers.power, promote=powers.to_base_and_exponent)
