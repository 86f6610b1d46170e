"""Cases for scans, statistics and selection."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, Scenario, rounding, widen
from wgrt.checks.reduction import exactly
from wgrt.core.buffer import Buffer
from wgrt.dtypes import DTYPES, F32, I64, DType, accumulator_of, dtype_name, part_of
from wgrt.ops.reduction import standard  # noqa: F401 (it registers its kernels)
from wgrt.ops.scan import compaction, cumulative  # noqa: F401
from wgrt.spec import Array

_NAMES = [dtype_name(dtype) for dtype in DTYPES]
# No element of these cases goes through more additions: three levels, of two runs of 32 each.
_MOST_ADDITIONS = 192


def _within(values: Array, scale: Array, dtype: DType, roundings: int) -> Expected:
    error = roundings * float(np.finfo(accumulator_of(dtype)).eps) / 2 * scale
    return Expected(values, dtype, error + rounding(values, dtype, 1))


def _total(function: Callable[..., Any], is_product: bool) -> Callable[..., Expected]:
    def reference(x: Array, **params: Any) -> Expected:
        if x.dtype.kind not in "fc":
            values = np.asarray(function(x, **params))
            return Expected(values, values.dtype)
        values = function(widen(x), **params)
        if is_product:
            # Each factor rounds once, or three times if complex, here and in the reference.
            length = x.size if params.get("axis") is None else x.shape[params["axis"]]
            return _within(values, np.abs(values), x.dtype, 6 * length)
        return _within(values, function(np.abs(widen(x)), **params), x.dtype, _MOST_ADDITIONS)

    return reference


def _spread(function: Callable[..., Any]) -> Callable[..., Expected]:
    def reference(x: Array, correction: float = 0, **params: Any) -> Expected:
        values = function(widen(x), ddof=correction, **params)
        return _within(values, values, part_of(x.dtype) if x.dtype.kind in "fc" else F32, 64)

    return reference


_REFERENCES = {
    "_cumulative_sum": _total(np.cumulative_sum, is_product=False),
    "_cumulative_prod": _total(np.cumulative_prod, is_product=True),
    "_sum": _total(np.sum, is_product=False),
    "_prod": _total(np.prod, is_product=True),
    "_var": _spread(np.var),
    "_std": _spread(np.std),
    "_all": exactly(np.all),
    "_any": exactly(np.any),
    "_count_nonzero": exactly(np.count_nonzero),
    "_diff": exactly(np.diff),
}


def _case(kernel: str, x: Any, **params: Any) -> Case:
    return Case(kernel, [x], params, reference=_REFERENCES[kernel])


def _arithmetic(kernel: str, x: Any, is_extra: bool = True, **params: Any) -> Case:
    reference = _REFERENCES[kernel]
    return Case(kernel, [x], params, reference=reference, needs_one_variant=True, is_extra=is_extra)


def _nonzero(x: Array | Random, is_extra: bool = False) -> Case:
    def steps(x: Buffer) -> Buffer:
        bits, ends = compaction.mark_nonzero(x)
        return compaction.marked_positions(bits, ends, int(ends.numpy()[-1]), I64)

    return Scenario(
        "_mark_nonzero", [x], reference=exactly(np.flatnonzero), steps=steps, is_extra=is_extra
    )


_EDGES = np.array(
    [
        [1, np.inf, 1, -np.inf, 1],
        [1, 2, np.nan, 0, np.inf],
        [0, 1e30, 1e30, 1e30, 1e30],
        [1e-30, 1e30, 1e30, -1e-30, 1e-30],
        [-0.0, 3, np.inf, 1, 1],
    ],
    F32,
)

CASES: list[Case] = [
    _case("_cumulative_sum", Random((9001,))),
    _case("_cumulative_sum", Random((3, 4999)), axis=1),
    _case("_cumulative_sum", Random((2, 301, 12)), axis=1),
    _case("_cumulative_sum", Random((9, 3), "i32"), axis=0, include_initial=True),
    _arithmetic("_cumulative_sum", Random((5, 7), "f64"), is_extra=False, axis=1),
    _arithmetic("_cumulative_prod", _EDGES, is_extra=False, axis=1),
    _arithmetic("_prod", Random((3, 67), "f64"), is_extra=False, axis=1),
    _arithmetic("_std", Random((3, 68), "f32", 1000, 1001), is_extra=False, axis=1, correction=1),
    _nonzero(Random((9001,), "bool")),
    _nonzero(Random((7, 11), "c64", 0, 0), is_extra=True),
    *(_arithmetic("_cumulative_sum", Random((37,), dtype)) for dtype in _NAMES),
    _arithmetic("_cumulative_sum", _EDGES, axis=1),
    *(
        _arithmetic("_cumulative_prod", Random((9, 3), dtype), axis=0)
        for dtype in ("f16", "f64", "i16", "c64", "c128")
    ),
    *(_arithmetic("_prod", Random((9, 3), dtype), axis=0) for dtype in ("f32", "u8", "c64")),
    *(_arithmetic("_var", Random((9, 3), dtype), axis=0) for dtype in ("f16", "i64", "c128")),
    _arithmetic("_sum", Random((9, 3), "u32"), axis=0),
    *(
        _arithmetic(kernel, Random((3, 30), "int8", -1, 1), axis=0)
        for kernel in ("_all", "_any", "_count_nonzero")
    ),
    *(_arithmetic("_diff", Random((5, 7), dtype), n=2) for dtype in ("f32", "bool")),
]

WORKLOADS = [
    Call("_cumulative_sum", [Random((2**22,))]),
    Call("_cumulative_sum", [Random((4096, 1024))], {"axis": 1}),
    Call("_cumulative_sum", [Random((65536, 64))], {"axis": 1}),
    _nonzero(Random((2**22,), "bool")),
]
