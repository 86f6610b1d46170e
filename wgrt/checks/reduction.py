"""Cases for the reductions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, Scenario, rounding, widen
from wgrt.core.buffer import Buffer
from wgrt.core.traced import pipeline
from wgrt.dtypes import DTYPES, F16, F32, F64, FLOATS, I64, U64, DType, dtype_name, part_of
from wgrt.ops.reduction import reduce_sum
from wgrt.spec import Array

_NAMES = [dtype_name(dtype) for dtype in DTYPES]
_ORDERED = [dtype_name(dtype) for dtype in DTYPES if dtype.kind != "c"]


def _accumulated(values: Array, magnitudes: Array, dtype: DType) -> Expected:
    """Sums promise an error in proportion to the sum of magnitudes, and one last rounding."""
    relative = 2e-15 if part_of(dtype) == F64 else 1e-6
    return Expected(values, dtype, relative * magnitudes + rounding(values, dtype, 1))


def _sum(x: Array, **params: Any) -> Expected:
    if x.dtype.kind not in "fc":
        dtype = U64 if x.dtype == U64 else I64
        return Expected(x.sum(dtype=dtype, **params), dtype)
    return _accumulated(widen(x).sum(**params), np.abs(widen(x)).sum(**params), x.dtype)


def _mean(x: Array, **params: Any) -> Expected:
    wide, counts = widen(x), np.ones(x.shape).sum(**params)
    dtype = x.dtype if x.dtype.kind in "fc" else F32
    return _accumulated(wide.sum(**params) / counts, np.abs(wide).sum(**params) / counts, dtype)


def _dot(a: Array, b: Array) -> Expected:
    dtype = np.result_type(a, b)
    if dtype.kind not in "fc":
        return Expected(np.dot(a, b), dtype)
    a, b = widen(a), widen(b)
    return _accumulated(np.dot(a, b), np.dot(np.abs(a), np.abs(b)), dtype)


def exactly(function: Callable[..., Any]) -> Callable[..., Expected]:
    def reference(x: Array, **params: Any) -> Expected:
        values = np.asarray(function(x, **params))
        return Expected(values, values.dtype)

    return reference


REFERENCES: dict[str, Callable[..., Expected]] = {
    "reduce_sum": _sum,
    "reduce_mean": _mean,
    "reduce_max": exactly(np.max),
    "reduce_min": exactly(np.min),
    "argmax": exactly(np.argmax),
    "argmin": exactly(np.argmin),
    "dot": _dot,
}


def _case(kernel: str, *inputs: Any, **params: Any) -> Case:
    return Case(kernel, inputs, params, reference=REFERENCES[kernel])


def _distances(rows: int, columns: int, length: int, dtype: str, is_extra: bool = False) -> Case:
    """Only a pipeline hands a reduction the two operands of a broadcast."""

    @pipeline
    def steps(a: Buffer, b: Buffer) -> Buffer:
        gaps = a[:, None] - b
        return reduce_sum(gaps * gaps, axis=-1)

    def reference(a: Array, b: Array) -> Expected:
        return _sum(np.square(a[:, None] - b), axis=-1)

    inputs = [Random((count, length), dtype) for count in (rows, columns)]
    return Scenario("reduce_sum", inputs, reference=reference, steps=steps, is_extra=is_extra)


def _edges(dtype: DType) -> Array:
    """Rows of ones with NaN first, in the middle, last and twice; infinities; signed zeros."""
    rows = np.ones((8, 1025), dtype)
    rows[0, 0] = rows[1, 512] = rows[2, -1] = rows[3, 7] = rows[3, 700] = np.nan
    rows[4], rows[5], rows[6, 9], rows[7, ::2], rows[7, 1::2] = -np.inf, np.inf, np.inf, -0.0, 0.0
    return rows


_SHAPES = [
    ((), None),
    ((1,), 0),
    ((5, 1, 3), 1),
    ((70001,), None),
    ((7001, 3), 1),
    ((7001, 3), 0),
    ((3, 7001), 1),
    ((3, 7001), 0),
    ((211, 101), 1),
    ((211, 101), 0),
    ((130, 128), 0),
    ((3, 301, 21), 1),
    ((2, 3, 2600), 1),
]
_AXES = [
    ((9, 7, 11, 13), (0, 2)),
    ((9, 7, 11, 13), (-1, 0, 1)),
    ((2, 3, 2, 3, 2, 3, 2, 3), (1, 3, 5, 7)),
    ((4, 5), ()),
    ((0,), None),
    ((3, 0), 1),
    ((3, 0), 0),
]

CASES = [
    *(_case("reduce_sum", Random((3, 67), dtype), axis=1) for dtype in _NAMES),
    *(_case("reduce_max", Random((3, 67), dtype), axis=1) for dtype in ("f64", "i32", "u16")),
    *(_case("argmin", Random((3, 67), dtype), axis=1) for dtype in ("f16", "i64", "u32")),
    *(
        _case(kernel, Random((9, 12), dtype), axis=0)
        for kernel in ("reduce_min", "argmax")
        for dtype in _ORDERED
    ),
    *(_case("reduce_mean", Random((9, 12), dtype), axis=0) for dtype in _NAMES),
    *(_case("reduce_sum", Random(shape), axis=axis) for shape, axis in _SHAPES + _AXES),
    *(_case("reduce_mean", Random(shape), axis=axis, keepdims=True) for shape, axis in _AXES),
    # Few distinct values, so that the first of several must be found.
    *(_case("argmax", Random(shape, "i32", 0, 99), axis=axis) for shape, axis in _SHAPES),
    _case("argmax", Random((3, 0), "i32"), axis=0, keepdims=True),
    _case("reduce_max", Random((0, 3)), axis=1),
    _case("reduce_sum", Random((3, 7001), "u8"), axis=0),
    _case("reduce_sum", Random((7001, 3), "f64"), axis=0),
    _case("reduce_sum", Random((20001,), "i64")),
    _case("reduce_sum", Random((16385, 3)), axis=1),
    _distances(70, 9, 68, "f32"),
    _distances(5, 33, 7, "f64", is_extra=True),
    _case("reduce_mean", np.full(70001, 1000, F16)),
    *(_case(kernel, _edges(F32), axis=1) for kernel in REFERENCES if kernel != "dot"),
    *(
        _case(kernel, _edges(dtype).T.copy(), axis=0)
        for kernel in ("reduce_min", "argmax")
        for dtype in FLOATS
    ),
    *(_case("dot", Random((7,), dtype), Random((7,), dtype)) for dtype in _NAMES),
    *(_case("dot", Random((length,)), Random((length,))) for length in (0, 70001)),
    _case("dot", Random((7,), "u8"), Random((7,))),
    _case("dot", Random(()), Random((3, 4))),
]

WORKLOADS = [
    Call("reduce_sum", [Random((2**24,))]),
    Call("reduce_sum", [Random((2**20,))]),
    Call("reduce_sum", [Random((4096, 1024))], {"axis": 1}),
    Call("reduce_sum", [Random((65536, 64))], {"axis": 1}),
]
