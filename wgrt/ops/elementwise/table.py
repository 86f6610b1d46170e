"""The table of operations. Each row is a kernel, and a step that formulas can be made of.

A row has a name, the kinds of dtype that it computes in, its WGSL, and its docstring. T is the
dtype's carrier, whose arithmetic is in `wgsl/math`. What a row costs is counted from that WGSL.
"""

from functools import partial

from wgrt.dtypes import BOOL, part_of
from wgrt.ops.elementwise.complex_stages import STAGED
from wgrt.ops.elementwise.promotion import to_choice, to_comparable, to_fractions
from wgrt.ops.elementwise.rows import (
    ALL,
    FLOATS,
    FRACTIONS,
    NUMBERS,
    ORDERED,
    REALS,
    binary,
    conditional,
    unary,
)
from wgrt.planning.formulas import select

comparison = partial(binary, promote=to_comparable, result=lambda dtype: BOOL)


# fmt: off
add = binary("add", ALL, "add_T(a, b)", "`a + b`, with broadcasting. Integers wrap around.",
             aliases=["elementwise_add"])
sub = binary("sub", NUMBERS, "sub_T(a, b)", "`a - b`, with broadcasting. Integers wrap around.",
             aliases=["elementwise_sub"])
mul = binary("mul", ALL, "mul_T(a, b)", "`a * b`, with broadcasting. Integers wrap around.",
             aliases=["elementwise_mul"])
div = binary("div", FRACTIONS, "div_T(a, b)", "`a / b`, with broadcasting. Integers give f32.",
             aliases=["elementwise_div"], promote=to_fractions)
maximum = binary("maximum", ORDERED, "max_T(a, b)", "The larger, with broadcasting. NaN wins.")
minimum = binary("minimum", ORDERED, "min_T(a, b)", "The smaller, with broadcasting. NaN wins.")

neg = unary("neg", NUMBERS, "neg_T(x)", "`-x`. Integers wrap around.")
abs = unary("abs", ALL, "abs_T(x)", "The magnitude of `x`, which is real.", result=part_of)
relu = unary("relu", REALS, "relu_T(x)", "`maximum(x, 0)`.")
exp = unary("exp", FRACTIONS, "exp_T(x)", "`e ** x`.", C128=STAGED["exp"])
log = unary("log", FRACTIONS, "log_T(x)", "The natural logarithm.", C128=STAGED["log"])
sqrt = unary("sqrt", FRACTIONS, "sqrt_T(x)", "The square root.")
tanh = unary("tanh", FRACTIONS, "tanh_T(x)", "The hyperbolic tangent.", C128=STAGED["tanh"])
sigmoid = unary("sigmoid", FLOATS, "sigmoid_T(x)", "`1 / (1 + exp(-x))`.")

equal = comparison("equal", ALL, "u32(equal_T(a, b))", "`a == b`, as bool. NaN equals nothing.")
not_equal = comparison("not_equal", ALL, "u32(!equal_T(a, b))", "`a != b`, as bool.")
less = comparison("less", ORDERED, "u32(less_T(a, b))", "`a < b`, as bool.")
greater = comparison("greater", ORDERED, "u32(less_T(b, a))", "`a > b`, as bool.")
less_equal = comparison("less_equal", ORDERED, "u32(less_T(a, b) | equal_T(a, b))",
                        "`a <= b`, as bool.")
greater_equal = comparison("greater_equal", ORDERED, "u32(less_T(b, a) | equal_T(a, b))",
                           "`a >= b`, as bool.")
where = conditional("where", ALL, select, "`a` where `condition` is not zero, and elsewhere `b`.",
                    promote=to_choice)
# fmt: on
