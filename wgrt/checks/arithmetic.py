"""Cases for the elementwise kernels."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wgrt.checks import accuracy
from wgrt.checks.case import Call, Case, Expected, Random, rounding, widen
from wgrt.core import registry
from wgrt.dtypes import C64, DTYPES, F32, F64, FLOATS, DType, as_dtype, dtype_name, part_of
from wgrt.ops.elementwise.rows import OPERATIONS
from wgrt.spec import Array

_EDGES = [0, 1e-6, 1, -1, 44, 45, 1000, -1000, np.inf, -np.inf, np.nan]
# A NaN with its sign set, and two ties between f16s, of which one rounds down and one up.
_F16_EDGES = [-np.nan, 2049, 2051]


# A row of the table of operations is compared with NumPy's function of its name, or else this one.
_REFERENCES: dict[str, Callable[..., Any]] = {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.true_divide,
    "neg": np.negative,
    "relu": lambda x: np.maximum(x, 0),
    "scalar_mul": np.multiply,
}
# For complex numbers, in both precisions, and relative to the result's magnitude.
_COMPLEX_ULPS = {"mul": 1.5, "div": 3, "abs": 2, "exp": 3, "log": 4, "sqrt": 3, "tanh": 5}


def expect(kernel: str, *inputs: Any, **params: Any) -> Expected:
    if kernel in accuracy.FUNCTIONS and inputs[0].dtype.kind == "f":
        return accuracy.expect(kernel, *inputs)
    function, inputs = _REFERENCES.get(kernel) or getattr(np, kernel), (*inputs, *params.values())
    dtypes = [each.dtype for each in inputs if isinstance(each, np.ndarray)]
    values = np.asarray(function(*inputs))
    dtype = values.dtype
    is_narrowed = part_of(dtype) == F64 and F64 not in map(part_of, dtypes)
    if is_narrowed:
        dtype = C64 if dtype.kind == "c" else F32
    if any(each.kind == "c" for each in dtypes) and kernel in _COMPLEX_ULPS:
        # In c128 the reference has as much error again.
        ulps = _COMPLEX_ULPS[kernel] * (2 if part_of(dtype) == F64 else 1)
    else:
        # WGSL allows a division 2.5 units. Where f32 stands in for f64, operands are rounded first.
        ulps = (2.5 if kernel == "div" and dtype != F64 else 0) + is_narrowed
        return Expected(values, dtype, rounding(values, dtype, ulps) if ulps else 0)
    values = function(*map(widen, inputs))
    return Expected(values, dtype, rounding(values, dtype, ulps))


def case(kernel: str, *inputs: Any, **params: Any) -> Case:
    return Case(kernel, inputs, params, reference=partial(expect, kernel))


def _cases_of(kernel: str, dtype: DType) -> Iterator[Case]:
    """On random values and, in floats, on every pair of special ones."""
    count, rounded = len(OPERATIONS[kernel].operands), accuracy.FUNCTIONS.get(kernel)
    low, high = (rounded.low, rounded.high) if rounded else (None, None)
    yield case(kernel, *[Random((259,), dtype_name(dtype), low, high)] * count)
    if dtype.kind == "f":
        edges = np.array(_EDGES, dtype)
        rows, columns = np.repeat(edges, len(edges)), np.tile(edges, len(edges))
        yield case(kernel, *(rows, columns, rows[::-1].copy())[:count])


def _cast(x: Array, dtype: str) -> Expected:
    target: DType = as_dtype(dtype)
    if x.dtype.kind != "f" or target.kind not in "iu":
        return Expected(x.astype(target), target)
    low, high = np.iinfo(target).min, np.iinfo(target).max
    values = [0 if math.isnan(v) else int(min(max(v, low), high)) for v in x.tolist()]
    return Expected(np.array(values, target), target)


def cast_case(source: DType, dtype: DType) -> Case:
    values: Any = Random((67,), dtype_name(source))
    if source.kind == "f":
        with np.errstate(over="ignore"):
            values = np.array(
                [*_EDGES, *_F16_EDGES, -0.0, 0.9, -2.7, 255.5, 65519, 7e4, 3e9, -3e9, 1e19], source
            )
    return Case(
        "cast", [values], {"dtype": dtype_name(dtype)}, reference=_cast, needs_one_variant=True
    )


_BROADCASTS = [
    ((), ()),
    ((0,), (0,)),
    ((3, 0), (1,)),
    ((1,), (1031,)),
    ((33, 8), (8,)),
    ((33, 7), (7,)),
    ((33, 8), (33, 1)),
    ((5, 1), (1, 7)),
    ((2, 1, 3, 1, 2, 1, 2, 1), (3, 1, 2, 1, 3, 1, 2)),
    ((211, 101), (211, 101)),
    ((211, 101), (101,)),
    ((3, 7001), (7001,)),
    ((7001, 3), (7001, 1)),
    ((2, 1, 3001), (3, 1)),
    ((2, 2, 5, 1), (2, 1, 1, 4001)),
]
_MIXED = [
    ("u8", "u16"),
    ("u8", "f16"),
    ("u16", "f16"),
    ("i32", "u32"),
    ("i64", "f32"),
    ("f32", "f64"),
    ("bool", "int8"),
    ("int8", "u8"),
    ("u64", "i16"),
    ("i32", "c64"),
    ("f64", "c64"),
]

CASES = [
    *(
        replace(each, needs_one_variant=True)
        for kernel, operation in OPERATIONS.items()
        if kernel in registry.builtins
        for dtype in DTYPES
        if dtype.kind in operation.kinds or kernel == "div"
        for each in _cases_of(kernel, dtype)
    ),
    *(
        case("sub", Random(a, dtype), Random(b, dtype))
        for a, b in _BROADCASTS
        for dtype in ("f32", "u8")
    ),
    *(case("mul", Random((9,), a), Random((9,), b)) for a, b in _MIXED),
    *(case("add", 7, Random((9,), dtype_name(dtype))) for dtype in DTYPES),
    *(
        case("scalar_mul", Random((9,), dtype), scalar=2.5)
        for dtype in (*map(dtype_name, FLOATS), "u8")
    ),
    *(case("clip", Random((99,), dtype, 0, 9), min=2, max=7) for dtype in ("f32", "u8", "i64")),
    *(case("copy", Random((67,), dtype_name(dtype))) for dtype in DTYPES),
    *(cast_case(F32, dtype) for dtype in DTYPES),
    *(cast_case(dtype, C64 if dtype.kind == "c" else F32) for dtype in DTYPES),
]

WORKLOADS = [Call("add", [Random((2**power,)), Random((2**power,))]) for power in (18, 20, 22, 24)]
