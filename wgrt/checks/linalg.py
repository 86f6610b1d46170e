"""Cases for `matmul`."""

import math

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, rounding, widen
from wgrt.dtypes import DTYPES, F32, F64, DType, dtype_name, part_of
from wgrt.spec import Array, Shape


def summed(values: Array, magnitudes: Array, terms: int, dtype: DType) -> Expected:
    """Sums of `terms` products each, whose absolute values add up to `magnitudes`."""
    # Rounding errors grow as a random walk, until blocks and slices cap them near 1e-6 in f32. The
    # f64 reference has as much error again.
    ulps = min(math.sqrt(terms), 8)
    is_wide = part_of(dtype) == F64
    error = rounding(magnitudes, F64, 2 * ulps) if is_wide else rounding(magnitudes, F32, ulps)
    return Expected(values, dtype, error + rounding(values, dtype, 0.5))


def product(a: Array, b: Array) -> Expected:
    dtype = np.result_type(a, b)
    if dtype.kind not in "fc":
        return Expected(a @ b, dtype)
    if dtype == F64 and F64 not in (a.dtype, b.dtype):
        dtype = F32
    a, b = widen(a.astype(dtype)), widen(b.astype(dtype))
    return summed(a @ b, np.abs(a) @ np.abs(b), a.shape[-1], dtype)


def _exact(a: Array, b: Array) -> Expected:
    return Expected(np.einsum("...ik,...kj", a, b), a.dtype)


def _random(a: Shape, b: Shape, dtype: str = "f32", b_dtype: str | None = None) -> Case:
    return Case("matmul", [Random(a, dtype), Random(b, b_dtype or dtype)], reference=product)


def _not_finite(rows: int, depth: int, columns: int) -> Case:
    """Infinities and NaNs at the edges, where a tile's surplus could spread them."""
    a, b = np.ones((rows, depth), F32), np.ones((depth, columns), F32)
    a[0, -1], a[-1, 0], b[-1, -1], b[0, 0] = np.inf, np.nan, np.inf, np.nan
    return Case("matmul", [a, b], reference=_exact)


_SHAPES = [
    # Empty.
    ((2, 0), (0, 3)),
    ((0, 3), (3, 2)),
    ((0, 2, 3), (3, 2)),
    ((0,), (0,)),
    # Vectors, and tiny matrices in batches.
    ((7,), (7,)),
    ((5,), (2, 5, 3)),
    ((2, 3, 5), (5,)),
    ((501, 4, 4), (501, 4, 4)),
    ((2001, 3), (3, 3)),
    ((2, 1, 3, 1, 2, 1, 2, 3), (3, 1, 2, 1, 3, 3, 2)),
    # Few columns.
    ((67, 260), (260,)),
    ((3, 37, 131), (3, 131, 1)),
    ((70, 72), (72, 12)),
    ((35, 67), (67, 11)),
    # Few rows.
    ((132,), (132, 72)),
    ((3, 67), (67, 45)),
    ((2, 11, 24), (2, 24, 260)),
    # Several tiles each way, with ragged edges.
    ((132, 128), (128, 136)),
    ((261, 101), (101, 47)),
    ((2, 1, 40, 32), (3, 32, 40)),
    ((40, 1), (1, 40)),
    # Split along the shared axis.
    ((32, 520), (520, 32)),
    ((8, 4224), (4224, 20)),
    ((2, 3, 9001), (2, 9001, 1)),
    # A row of the result near a small binding's size.
    ((5, 8), (8, 4096)),
]
_MIXED = [("u8", "f16"), ("i32", "u32"), ("i64", "f32"), ("f32", "f64")]

CASES = [
    *(_random(a, b) for a, b in _SHAPES),
    *(_random((2, 5, 7), (2, 7, 3), dtype_name(dtype)) for dtype in DTYPES),
    *(_random((3, 68), (68, 36), dtype) for dtype in ("f64", "i64", "u16", "c64", "c128")),
    *(_random((3, 601), (601,), dtype) for dtype in ("f16", "f64", "c128")),
    _random((9, 33, 28), (9, 28, 32), "f16"),
    _random((9, 33, 28), (9, 28, 32), "i32"),
    *(_random((2, 7), (7, 3), a, b) for a, b in _MIXED),
    *(_not_finite(*sizes) for sizes in [(3, 5, 3), (35, 67, 7), (61, 101, 47)]),
    Case("matmul", [np.ones((1, 200000), F32), np.ones((200000, 1), F32)], reference=_exact),
    Case("matmul", [np.ones((70000, 1, 1), F32)] * 2, reference=_exact),
]

WORKLOADS = [
    Call("matmul", [Random(a), Random(b)])
    for a, b in [
        ((256, 256), (256, 256)),
        ((512, 512), (512, 512)),
        ((1024, 1024), (1024, 1024)),
        ((96, 128, 32), (96, 32, 128)),
        ((4096, 4096), (4096,)),
    ]
]
