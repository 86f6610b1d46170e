"""Cases for take, concatenate and slicing."""

from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.dtypes import DTYPES, F32, F64, I32, I64, U32, dtype_name
from wgrt.spec import Array, Shape

_NAMES = [dtype_name(dtype) for dtype in DTYPES]


def _taken(x: Array, indices: Array, axis: int | None) -> Expected:
    x, axis = (x.ravel(), 0) if axis is None else (x, axis % x.ndim)
    length, wide = x.shape[axis], indices.astype(I64)
    missing = np.full_like(x.take([0], axis), np.nan if x.dtype.kind in "fc" else 0)
    positions = np.where((-length <= wide) & (wide < length), wide % length, length)
    return Expected(np.concatenate([x, missing], axis).take(positions, axis), x.dtype)


def _joined(arrays: list[Array], axis: int | None) -> Expected:
    values = np.concatenate(arrays, axis)
    is_narrower = values.dtype == F64 and all(each.dtype != F64 for each in arrays)
    return Expected(values, F32 if is_narrower else values.dtype)


def _sliced(x: Array, index: Any) -> Expected:
    return Expected(x[index], x.dtype)


def taking(x: Random, indices: Random | Array, axis: int | None) -> Case:
    return Case("take", [x, indices], {"axis": axis}, reference=_taken)


def joining(arrays: list[Random], axis: int | None) -> Case:
    return Case("concatenate", [arrays], {"axis": axis}, reference=_joined)


def slicing(x: Random, index: Any) -> Case:
    return Case("_slice", [x], {"index": index}, reference=_sliced)


def _near(shape: Shape, length: int) -> Random:
    """Indices of which a few are out of range at each end."""
    return Random(shape, "i32", -length - 2, length + 1)


_TAKES = [
    ((5, 7), (9,), None, 35),
    ((5, 7), (), 1, 7),
    ((5, 7), (0, 2), 0, 5),
    ((301, 64), (8, 33), 0, 301),
    ((301, 67), (211,), 0, 301),
    ((211, 101), (67,), -1, 101),
    ((20011,), (7001,), 0, 20011),
    ((3, 9), (7001,), 1, 9),
    ((2, 3, 7001), (4,), 1, 3),
]
_JOINS: list[tuple[list[Shape], int | None]] = [
    ([(5,), (0,), (7001,), (3,)], 0),
    ([(33, 8), (33, 4), (33, 16)], 1),
    ([(211, 101), (211, 1), (211, 34)], -1),
    ([(2, 7001), (2, 3)], 1),
    ([(3, 1, 5)] * 11, 1),
    ([(2, 3), (4,), ()], None),
    ([(0, 3), (0, 2)], 1),
]
_SLICES = [
    ((211, 101), np.s_[:, 3:90]),
    ((211, 101), np.s_[::-1, ::-3]),
    ((211, 101), np.s_[..., -1]),
    ((130, 128), np.s_[1::2, 32:64]),
    ((70001,), np.s_[::7001]),
    ((5, 6, 7), np.s_[None, 1, ..., None, 5:1:-2]),
    ((5, 6, 7), np.s_[1, 2, 3]),
    ((5, 6, 7), np.s_[:, 4:2]),
]

CASES = [
    *(
        taking(Random(shape, dtype), _near(indices, length), axis)
        for shape, indices, axis, length in _TAKES
        for dtype in ("f32", "u8")
    ),
    *(taking(Random((9, 4), dtype), _near((33,), 9), 0) for dtype in _NAMES),
    *(taking(Random((9, 4)), Random((33,), dtype, 0, 10), 0) for dtype in ("u8", "u16", "u64")),
    taking(Random((200, 4)), Random((33,), "int8"), 0),
    *(
        taking(Random((9, 4)), np.array(indices, dtype), 0)
        for dtype, indices in [
            (I64, [0, -1, -9, -10, 9, 2**32, 2**32 + 1, -(2**32), 2**63 - 1, -(2**63)]),
            (I32, [8, -(2**31), 2**31 - 1, 2**30]),
            (U32, [8, 2**31, 2**32 - 1, 2**30]),
        ]
    ),
    *(
        joining([Random(shape, dtype) for shape in shapes], axis)
        for shapes, axis in _JOINS
        for dtype in ("f32", "u8")
    ),
    *(joining([Random((5, 3), dtype), Random((5, 2), dtype)], 1) for dtype in _NAMES),
    joining([Random((5, 3), "u8"), Random((5, 2), "f16"), Random((5, 1), "i32")], 1),
    *(slicing(Random(shape, dtype), index) for shape, index in _SLICES for dtype in ("f32", "u8")),
    *(slicing(Random((9, 7), dtype), np.s_[1:, ::-2]) for dtype in _NAMES),
]

WORKLOADS: list[Call] = []
