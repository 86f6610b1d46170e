"""Cases for the elementwise kernels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, rounding
from wgrt.dtypes import DTYPES, F16, F32, F64, FLOATS, DType, as_dtype, dtype_name
from wgrt.spec import Array

_NAMES = [dtype_name(dtype) for dtype in DTYPES]
_EDGES = [0, 1e-6, 1, -1, 44, 45, 1000, -1000, np.inf, -np.inf, np.nan]


def _exact(function: Callable[..., Any], ulps: float = 0) -> Callable[..., Expected]:
    def reference(*inputs: Any, **params: Any) -> Expected:
        values = np.asarray(function(*inputs, *params.values()))
        has_f64 = any(isinstance(each, np.ndarray) and each.dtype == F64 for each in inputs)
        if values.dtype == F64 and not has_f64:
            # Both operands are rounded to f32 first.
            return Expected(values, F32, rounding(values, F32, ulps + 1))
        is_rounded = ulps and values.dtype != F64
        return Expected(
            values, values.dtype, rounding(values, values.dtype, ulps) if is_rounded else 0
        )

    return reference


def _approximate(function: Callable[[Array], Any], ulps: float) -> Callable[..., Expected]:
    def reference(x: Array) -> Expected:
        values = function(x.astype(np.float64))
        # f16 is computed in f32 and rounded once. The f64 kernels promise a relative 1e-12.
        allowed = {F16: 1.0, F32: ulps, F64: 1e-12 / 2**-52}[x.dtype]
        return Expected(values, x.dtype, rounding(values, x.dtype, allowed))

    return reference


def _gelu(x: Array) -> Any:
    return x * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2)) / 2


def _cast(x: Array, dtype: str) -> Expected:
    target: DType = as_dtype(dtype)
    if x.dtype.kind != "f" or target.kind == "f":
        return Expected(x.astype(target), target)
    low, high = np.iinfo(target).min, np.iinfo(target).max
    values = [0 if math.isnan(v) else int(min(max(v, low), high)) for v in x.tolist()]
    return Expected(np.array(values, target), target)


def _to_cast(dtype: DType) -> Any:
    if dtype.kind != "f":
        return Random((67,), dtype_name(dtype))
    with np.errstate(over="ignore"):
        return np.array([*_EDGES[2:], 0.9, -2.7, 255.5, 65519, 7e4, 3e9, -3e9, 1e19]).astype(dtype)


_BINARY = {
    "add": _exact(np.add),
    "sub": _exact(np.subtract),
    "mul": _exact(np.multiply),
    # WGSL allows a division 2.5 units in the last place.
    "div": _exact(np.true_divide, 2.5),
    "maximum": _exact(np.maximum),
    "minimum": _exact(np.minimum),
}
_UNARY = {
    "neg": _exact(np.negative),
    "abs": _exact(np.abs),
    "relu": _exact(lambda x: np.maximum(x, 0)),
    "copy": _exact(np.copy),
}
# Each with its reference, and the range of its inputs.
_FUNCTIONS = {
    "exp": (_approximate(np.exp, 3), -10, 10),
    "log": (_approximate(np.log, 3), 0, 10),
    "sqrt": (_approximate(np.sqrt, 3), 0, 100),
    "tanh": (_approximate(np.tanh, 5), -5, 5),
    "sigmoid": (_approximate(lambda x: 1 / (1 + np.exp(-x)), 5), -10, 10),
    "gelu": (_approximate(_gelu, 12), -2, 6),
}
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
]

CASES = [
    *(
        Case(kernel, [Random((1031,), dtype), Random((1031,), dtype)], reference=reference)
        for kernel, reference in _BINARY.items()
        for dtype in _NAMES
    ),
    *(
        Case(
            kernel, [np.array(_EDGES, dtype)[:, None], np.array(_EDGES, dtype)], reference=reference
        )
        for kernel, reference in _BINARY.items()
        for dtype in FLOATS
    ),
    *(
        Case("sub", [Random(a, dtype), Random(b, dtype)], reference=_BINARY["sub"])
        for a, b in _BROADCASTS
        for dtype in ("f32", "u8")
    ),
    *(Case("mul", [Random((9,), a), Random((9,), b)], reference=_BINARY["mul"]) for a, b in _MIXED),
    *(Case("sub", [7, Random((9,), dtype)], reference=_BINARY["sub"]) for dtype in _NAMES),
    *(
        Case("scalar_mul", [Random((9,), dtype)], {"scalar": 2.5}, reference=_BINARY["mul"])
        for dtype in ("f16", "f32", "f64", "u8")
    ),
    *(
        Case("clip", [Random((99,), dtype, 0, 9)], {"min": 2, "max": 7}, reference=_exact(np.clip))
        for dtype in ("f32", "u8", "i64")
    ),
    *(
        Case(kernel, [Random((67,), dtype)], reference=reference)
        for kernel, reference in _UNARY.items()
        for dtype in _NAMES
    ),
    Case("relu", [np.array([np.nan, -1, 2], F32)], reference=_UNARY["relu"]),
    *(
        Case(kernel, [values], reference=reference)
        for kernel, (reference, low, high) in _FUNCTIONS.items()
        for dtype in FLOATS
        for values in (Random((257,), dtype_name(dtype), low, high), np.array(_EDGES, dtype))
    ),
    *(
        Case("cast", [_to_cast(source)], {"dtype": target}, reference=_cast)
        for source in DTYPES
        for target in _NAMES
    ),
]

WORKLOADS = [Call("add", [Random((2**power,)), Random((2**power,))]) for power in (18, 20, 22, 24)]
