"""Which files of `wgsl/math` a shader is given."""

import re
from collections.abc import Collection

from wgrt.planning.target import Target
from wgrt.wgsl import loader

_NARROW = ("math/words", "math/f32", "math/int32", "math/f16", "math/f32_exact")
_WIDE_CARRIERS = frozenset({"F64", "I64", "U64", "C128"})
_COMPLEX = {"C64": "math/c64", "C128": "math/c128"}
# By the carrier that ends a function's name: the files that are read only if it is still missing.
_ON_DEMAND = {
    "f32": ("math/f32_trigonometry", "math/f32_exponentials", "math/f32_powers"),
    "F64": ("math/f64_trigonometry", "math/f64_exponentials", "math/f64_powers"),
    "C64": ("math/c64_functions",),
    "C128": ("math/c128_functions",),
}
_CALL = re.compile(rf"\b(fn )?(\w+_(?:{'|'.join(_ON_DEMAND)}))\(")


def with_called_files(library: tuple[str, ...], code: str) -> tuple[str, ...]:
    """`library`, and the files of the functions that `code` calls and neither of them has."""
    found = _CALL.findall(code)
    defined = {name for is_definition, name in found if is_definition}
    for name in sorted({name for _, name in found} - defined):
        if not loader.declares(library, name):
            spare = _ON_DEMAND[name.rpartition("_")[2]]
            library += next(((file,) for file in spare if loader.declares((file,), name)), ())
    return library


def library_files(carriers: frozenset[str], target: Target) -> tuple[str, ...]:
    """What a shader may call without importing it, apart from `with_called_files`."""
    pixels = ["image/pixel"] if "vec4f" in carriers else []
    return "quotient", *pixels, *arithmetic_files(carriers, target)


def arithmetic_files(carriers: Collection[str], target: Target) -> tuple[str, ...]:
    """Enough for those carriers and the casts between them. Each file takes time to parse."""
    complex_files = (file for carrier, file in _COMPLEX.items() if carrier in carriers)
    widening = "math/f16_native" if "shader-f16" in target.features else "math/f16_soft"
    if "shader-f16" in target.features and target.software and target.backend == "Vulkan":
        widening = "math/f16_cpu"
    # Direct3D allows its software driver's root an error too.
    has_exact_root = target.software and target.backend != "D3D12"
    root = "math/f32_native_root" if has_exact_root else "math/f32_soft_root"
    if _WIDE_CARRIERS.isdisjoint(carriers):
        return (*_NARROW, widening, root, *complex_files)
    divides_exactly = target.native_f64 and target.software
    wide = _with_64_bits(target.native_f64, target.native_i64, divides_exactly)
    return (*wide, widening, root, *complex_files)


def _with_64_bits(native_f64: bool, native_i64: bool, divides_exactly: bool) -> tuple[str, ...]:
    return (
        *_NARROW,
        "math/f64_native_division" if divides_exactly else "math/f64_soft_division",
        "math/f64_native" if native_f64 else "math/f64_soft",
        "math/int64_native" if native_i64 else "math/int64_soft",
        "math/f64_functions",
        "math/convert64",
        "math/f64_exact",
    )


# As FXC gets it.
ALL_IN_SOFTWARE = (
    *_with_64_bits(native_f64=False, native_i64=False, divides_exactly=False),
    "math/f16_soft",
    "math/f32_soft_root",
    *_COMPLEX.values(),
    *(file for files in _ON_DEMAND.values() for file in files),
)
