"""Casts between any two dtypes, from their records."""

from functools import cache

import numpy as np

from wgrt.dtypes import BOOL, F16, F64, DType, carrier_of, part_of
from wgrt.planning.formulas import Apply, Code, Formula


def cast(formula: Formula, dtype: DType) -> Formula:
    """Floats truncate and saturate to integers, and integers wrap. No complex becomes real."""
    if formula.dtype == dtype:
        return formula
    return Apply(_code(formula.dtype, dtype), (formula,), dtype)


@cache
def _code(source: DType, dtype: DType) -> Code:
    return Code(_expression("{0}", source, dtype), is_cast=True)


def _expression(value: str, source: DType, dtype: DType) -> str:
    old, new = carrier_of(source), carrier_of(dtype)
    if dtype == BOOL:
        return f"u32(!is_zero_{old}({value}))"
    if dtype.kind == "c":
        parts = [f"real_{old}({value})", f"imag_{old}({value})"] if source.kind == "c" else [value]
        real, *imag = (_expression(part, part_of(source), part_of(dtype)) for part in parts)
        return f"{new}_from_parts({real}, {imag[0] if imag else f'{carrier_of(part_of(dtype))}()'})"
    if old == new:
        return value
    if (source, dtype) == (F64, F16):
        # Going through f32 would round twice.
        return f"f32_from_f16_bits(f16_bits_from_F64({value}))"
    if source.itemsize < 4 and new == "f32":
        # These have nothing to round.
        return f"f32(i32({value}))"
    converted = f"{new}_from_{old}({value})"
    if source.kind == "f" and dtype.kind != "f" and dtype.itemsize < 4:
        return f"clamp({converted}, {new}({np.iinfo(dtype).min}), {new}({np.iinfo(dtype).max}))"
    return converted
