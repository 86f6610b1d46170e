"""The rows of `wgrt.xp` whose results are rounded, to within the bounds in the manual."""

from dataclasses import replace
from functools import partial

from wgrt.ops.elementwise import table  # noqa: F401 (it fills OPERATIONS)
from wgrt.ops.elementwise.promotion import to_fractions
from wgrt.ops.elementwise.rows import FLOATS, FRACTIONS, NUMBERS, OPERATIONS
from wgrt.ops.elementwise.standard import function, kernel_of

rounded = partial(function, promote=to_fractions)

exp, log, sqrt, tanh = (
    kernel_of(name, replace(OPERATIONS[name], promote=to_fractions))
    for name in ("exp", "log", "sqrt", "tanh")
)
acos = rounded("acos", "x", FRACTIONS, "acos_T(x)")
acosh = rounded("acosh", "x", FRACTIONS, "acosh_T(x)")
asin = rounded("asin", "x", FRACTIONS, "asin_T(x)")
asinh = rounded("asinh", "x", FRACTIONS, "asinh_T(x)")
atan = rounded("atan", "x", FRACTIONS, "atan_T(x)")
atanh = rounded("atanh", "x", FRACTIONS, "atanh_T(x)")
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
logaddexp = rounded("logaddexp", "ab", FLOATS, "logaddexp_T(a, b)")
pow = function("pow", "ab", NUMBERS, "pow_T(a, b)")
