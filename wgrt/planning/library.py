"""Which files of `wgsl/math` a shader is given."""

from wgrt.dtypes import DType
from wgrt.planning.target import Target

_NARROW = ("math/f32_expressions", "math/i32", "math/u32", "math/f16")


def arithmetic_files(dtypes: set[DType], target: Target) -> tuple[str, ...]:
    if all(dtype.itemsize < 8 for dtype in dtypes):
        return _NARROW
    divides_exactly = target.native_f64 and target.software
    return _with_64_bits(target.native_f64, target.native_i64, divides_exactly)


def _with_64_bits(native_f64: bool, native_i64: bool, divides_exactly: bool) -> tuple[str, ...]:
    return (
        *_NARROW,
        "math/f64_native_division" if divides_exactly else "math/f64_soft_division",
        "math/f64_native" if native_f64 else "math/f64_soft",
        "math/i64_native" if native_i64 else "math/i64_soft",
        "math/f64_functions",
        "math/convert64",
    )


# As FXC gets it.
ALL_IN_SOFTWARE = _with_64_bits(native_f64=False, native_i64=False, divides_exactly=False)
