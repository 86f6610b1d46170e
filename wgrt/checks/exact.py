"""Cases for the exact rows of `wgrt.xp`. Each is compared with NumPy's function of its name."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected
from wgrt.dtypes import DTYPES, DType, dtype_name
from wgrt.ops.elementwise import exact  # noqa: F401 (it fills ROWS)
from wgrt.ops.elementwise.standard import ROWS
from wgrt.spec import Array

_NARROW = ("f32", "i32", "int8")
_WIDE = ("f64", "i64")
# The dtypes that every self-test tries, so that each function of the library runs.
_USUAL = {
    "floor_divide": (*_NARROW, *_WIDE),
    "remainder": ("f32", "f64", "u32", "u64"),
    "divide": ("f32",),
    "nextafter": ("f16", "f32", "f64"),
    "floor": ("f32", "f64"),
    "ceil": ("f32",),
    "round": ("f32", "c128"),
    "sign": ("f32",),
    "less": ("f32",),
    "maximum": ("f32",),
    "bitwise_left_shift": ("u8", "i64"),
    "bitwise_right_shift": ("i32", "i64"),
}
# Only `wgrt selftest --all` tries these, in the dtypes that take their own ways through a row.
_EXTRA = {
    "floor_divide": ("f16", "u8", "u64"),
    "remainder": ("f16", "i16", "i64"),
    "divide": ("f16",),
    "ceil": ("f16", "f64"),
    "trunc": ("f32", "f64"),
    "round": ("f16", "f64", "c64"),
    "sign": ("f64", "int8", "u64"),
    "copysign": ("f16", "f64"),
    "signbit": ("f16", "f64"),
    "isinf": ("f16", "c64"),
    "isfinite": ("f64", "c128"),
    "isnan": ("f32", "c128"),
    "bitwise_invert": ("bool", "u8", "i64"),
    "bitwise_xor": ("int8", "u64"),
    "bitwise_left_shift": ("i16", "u32"),
    "bitwise_right_shift": ("int8", "u64"),
    "logical_and": ("f32", "c128"),
}


def _awkward_values(dtype: DType) -> Array:
    """Ties, both zeros, the ends of the range and subnormals; or counts around a shift's limit."""
    if dtype.kind in "biu":
        top = 2 ** (8 * dtype.itemsize - 1)
        numbers = [0, 1, -1, 2, 3, -3, 7, -7, 8, 31, 32, 33, 63, 64, top // 3, top - 1, -top]
        return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)
    limits = np.finfo(dtype)
    sizes = [0, 0.1, 0.5, 1, 1.5, 2.5, 6, 1001, limits.max, 3 * limits.smallest_subnormal, np.inf]
    values = np.array([*sizes, *(-float(size) for size in sizes), np.nan], limits.dtype)
    return np.stack([values, values[::-1]], 1).view(dtype).ravel() if dtype.kind == "c" else values


def _expect(name: str, *inputs: Any) -> Expected:
    values = getattr(np, name)(*inputs)
    if name == "floor_divide" and values.dtype.kind == "f":
        # As the standard prefers, where NumPy follows Python.
        values = np.where(np.isinf(inputs).any(axis=0), np.divide(*inputs), values)
    return Expected(values, values.dtype)


def _cases(table: dict[str, tuple[str, ...]], is_extra: bool) -> Iterator[Case]:
    """On every pair of awkward values."""
    for name, dtypes in table.items():
        for dtype in (each for each in DTYPES if dtype_name(each) in dtypes):
            count = len(ROWS[name].operands)
            inputs = [grid.ravel() for grid in np.meshgrid(*[_awkward_values(dtype)] * count)]
            yield Case(
                f"_{name}",
                inputs,
                reference=partial(_expect, name),
                needs_one_variant=True,
                is_extra=is_extra,
            )


CASES = [*_cases(_USUAL, is_extra=False), *_cases(_EXTRA, is_extra=True)]
WORKLOADS: list[Call] = []
