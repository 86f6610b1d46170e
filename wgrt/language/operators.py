"""What the operators and functions of a user's expression become, in the types that `math/` has.

A key is a name and the types of its operands: T, or B for bool. A value is the result's type and
its WGSL.
"""

_NUMBERS = {
    ("+", "TT"): ("T", "add_{T}({0}, {1})"),
    ("-", "TT"): ("T", "sub_{T}({0}, {1})"),
    ("*", "TT"): ("T", "mul_{T}({0}, {1})"),
    ("-", "T"): ("T", "neg_{T}({0})"),
    ("<", "TT"): ("B", "less_{T}({0}, {1})"),
    (">", "TT"): ("B", "less_{T}({1}, {0})"),
    ("<=", "TT"): ("B", "less_{T}({0}, {1}) | equal_{T}({0}, {1})"),
    (">=", "TT"): ("B", "less_{T}({1}, {0}) | equal_{T}({0}, {1})"),
    ("==", "TT"): ("B", "equal_{T}({0}, {1})"),
    ("!=", "TT"): ("B", "!equal_{T}({0}, {1})"),
    ("abs", "T"): ("T", "abs_{T}({0})"),
    ("min", "TT"): ("T", "min_{T}({0}, {1})"),
    ("max", "TT"): ("T", "max_{T}({0}, {1})"),
    ("clamp", "TTT"): ("T", "min_{T}(max_{T}({0}, {1}), {2})"),
}
_FLOATS = {
    ("/", "TT"): ("T", "div_{T}({0}, {1})"),
    **{(name, "T"): ("T", f"{name}_{{T}}({{0}})") for name in ("sqrt", "exp", "log", "tanh")},
    ("inverseSqrt", "T"): ("T", "div_{T}(one_{T}(), sqrt_{T}({0}))"),
    ("saturate", "T"): ("T", "min_{T}(max_{T}({0}, {T}()), one_{T}())"),
    ("step", "TT"): ("T", "select(one_{T}(), {T}(), less_{T}({1}, {0}))"),
}
# A 64-bit expression has only what is listed, so it needs these too.
_LOGIC = {
    ("!", "B"): ("B", "!{0}"),
    **{(sign, "BB"): ("B", f"{{0}} {sign} {{1}}") for sign in ("&&", "||", "&", "|", "==", "!=")},
    ("select", "TTB"): ("T", "select({0}, {1}, {2})"),
    ("T", "T"): ("T", "{0}"),
    ("T", "B"): ("T", "select({T}(), one_{T}(), {0})"),
}

F32 = {
    **_NUMBERS,
    **_FLOATS,
    ("pow", "TT"): ("T", "quick_pow_f32({0}, {1})"),
    **{
        (name, "T"): ("T", f"{name}_f32({{0}})")
        for name in ("exp2", "log2", "sinh", "cosh", "asinh", "acosh", "atanh")
    },
}
F64 = {
    **_NUMBERS,
    **_LOGIC,
    **_FLOATS,
    ("fma", "TTT"): ("T", "mul_add_F64({0}, {1}, {2})"),
    ("mix", "TTT"): ("T", "add_F64(mul_F64({0}, sub_F64(one_F64(), {2})), mul_F64({1}, {2}))"),
}
INTEGERS = {
    **_NUMBERS,
    **_LOGIC,
    **{(sign, "TT"): ("T", f"{{0}} {sign} {{1}}") for sign in "&|^"},
    ("~", "T"): ("T", "~{0}"),
}
