"""Cases for transpose, reshape and pad."""

from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.dtypes import DTYPES, dtype_name
from wgrt.spec import Array, Shape


def _transposed(x: Array, axes: Any) -> Expected:
    return Expected(x.transpose(axes), x.dtype)


def _reshaped(x: Array, shape: Any) -> Expected:
    return Expected(x.reshape(shape), x.dtype)


def _padded(x: Array, widths: Any, value: Any) -> Expected:
    return Expected(np.pad(x, widths, constant_values=value), x.dtype)


def _padding(shape: Shape, dtype: str, widths: Any) -> Case:
    return Case("pad", [Random(shape, dtype)], {"widths": widths, "value": 1}, reference=_padded)


def transposition(shape: Shape, dtype: str, axes: Any = None) -> Case:
    return Case("transpose", [Random(shape, dtype)], {"axes": axes}, reference=_transposed)


_SHAPES = [
    ((), None),
    ((5,), None),
    ((3, 0), None),
    ((1, 7), None),
    ((211, 101), None),
    ((132, 192), None),
    ((3, 7001), None),
    ((7001, 3), None),
    ((5, 36, 40), (0, 2, 1)),
    ((5, 33, 41), (0, -1, 1)),
    ((90, 100, 3), (2, 0, 1)),
    ((3, 90, 100), (1, 2, 0)),
    ((33, 35, 4), (1, 0, 2)),
    ((33, 35, 3), (1, 0, 2)),
    ((2, 33, 12, 32), (0, 2, 1, 3)),
    ((2, 32, 3, 12), (0, 2, 3, 1)),
    ((2, 3, 2, 3, 2, 3, 2, 5), None),
]

CASES = [
    *(transposition(shape, dtype, axes) for shape, axes in _SHAPES for dtype in ("f32", "u8")),
    *(
        transposition(shape, dtype_name(dtype))
        for shape in ((36, 40), (33, 41))
        for dtype in DTYPES
    ),
    transposition((101, 67), "f64"),
    *(_padding((5, 6), dtype_name(dtype), ((1, 0), (2, 3))) for dtype in DTYPES),
    *(
        _padding(shape, dtype, widths)
        for shape, widths in [((7001,), (3, 9000)), ((211, 100), 4), ((0, 3), 1), ((3, 4, 5), 0)]
        for dtype in ("f32", "u8")
    ),
    *(
        Case("reshape", [Random(old, dtype)], {"shape": new}, reference=_reshaped)
        for old, new in [((5, 3), (3, -1)), ((1,), ()), ((3, 0), (0, 7)), ((211, 101), -1)]
        for dtype in ("f32", "u8")
    ),
]

WORKLOADS = [
    Call("transpose", [Random((4096, 4096))]),
    Call("transpose", [Random((1024, 1024))]),
    Call("transpose", [Random((96, 128, 32))], {"axes": (0, 2, 1)}),
    Call("transpose", [Random((1080, 1920, 3))], {"axes": (2, 0, 1)}),
]
