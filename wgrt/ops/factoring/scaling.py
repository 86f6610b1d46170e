"""Formulas that scale matrices by powers of two, which is exact, to keep their squares in range."""

import numpy as np

from wgrt.dtypes import BOOL, U32, DType, carrier_of, part_of
from wgrt.ops.factoring import numbers
from wgrt.planning.formulas import Apply, Code, Formula
from wgrt.wgsl import loader


def entry_types(dtype: DType) -> dict[str, DType]:
    return {"T": dtype, "R": part_of(dtype)}


def entry_files(dtype: DType) -> tuple[str, str]:
    """The imports that let a shader with `entry_types` serve real and complex matrices."""
    return "factor/powers", f"factor/entries_{'complex' if dtype.kind == 'c' else 'real'}"


def _apply(expression: str, dtype: DType, result: DType, *arguments: Formula) -> Formula:
    types = {letter: carrier_of(each) for letter, each in entry_types(dtype).items()}
    files = tuple(f"{file} T={types['T']} R={types['R']}" for file in entry_files(dtype))
    return Apply(Code(loader.with_types(expression, types), files), arguments, result)


def binades(values: Formula) -> Formula:
    """Their biased exponents: 0 for zeros and subnormals, and `last_binade` if not finite."""
    return _apply("binade_T({0})", values.dtype, U32, values)


def last_binade(dtype: DType) -> int:
    return 2 * int(np.finfo(dtype).maxexp) - 1


def working_binade(dtype: DType) -> int:
    """Where largest entries are put. It is above 1, since squares have more room there."""
    bias = last_binade(dtype) // 2
    return bias + bias // 4


def moved(values: Formula, old: Formula, new: Formula) -> Formula:
    """Finite `values` times the power of two that takes the binade `old` to `new`."""
    dtype = values.dtype
    return _apply("times_power_T({0}, i32({2}) - i32({1}))", dtype, dtype, values, old, new)


def nan_unless_finite(values: Formula, largest_binade: Formula) -> Formula:
    is_last = Code(f"u32({{0}} >= {last_binade(values.dtype)}u)")
    return numbers.nan_where(Apply(is_last, (largest_binade,), BOOL), values)
