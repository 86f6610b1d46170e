"""Cases for gathers, scatters and histograms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wgrt import xp
from wgrt.checks.case import Call, Case, Expected, Random, Scenario
from wgrt.core.buffer import Buffer
from wgrt.core.handles import parts_of
from wgrt.dtypes import DTYPES, as_dtype, dtype_name
from wgrt.spec import Array, Shape

_NAMES = [dtype_name(dtype) for dtype in DTYPES]


def _like_numpy(
    kernel: str, program: Callable[..., Any], inputs: list[Any], is_extra: bool, **params: Any
) -> Case:
    """`program` takes a namespace and its arrays, and must give exactly NumPy's result."""

    def reference(*arrays: Array, **params: Any) -> Expected:
        values = np.asarray(program(np, *arrays, **params))
        return Expected(values, values.dtype)

    def steps(*buffers: Buffer, **params: Any) -> Buffer:
        return Buffer(*parts_of(program(xp, *map(xp.asarray, buffers), **params)))

    return Scenario(kernel, inputs, params, reference=reference, steps=steps, is_extra=is_extra)


def _indices(shape: Shape, length: int, dtype: str = "i32") -> Random:
    return Random(shape, dtype, -length, length - 1)


def _gather(dtype: str, is_extra: bool = True) -> Case:
    def program(space: Any, x: Any, rows: Any, columns: Any) -> Any:
        return x[rows, ::-2, columns]

    inputs = [Random((7, 5, 9), dtype), _indices((11, 1), 7, "i64"), _indices((13,), 9)]
    return _like_numpy("_gather", program, inputs, is_extra)


def _take_along_axis(shape: Shape, indices: Shape, axis: int, is_extra: bool = True) -> Case:
    def program(space: Any, x: Any, indices: Any, axis: int) -> Any:
        return space.take_along_axis(x, indices, axis=axis)

    inputs = [Random(shape), _indices(indices, shape[axis])]
    return _like_numpy("_take_along_axis", program, inputs, is_extra, axis=axis)


def _scatter(x: Random, count: int, used: int, is_extra: bool = True) -> Case:
    def program(space: Any, x: Any, indices: Any, values: Any) -> Any:
        x = x.copy()
        x[indices] = values
        return x

    inputs = [x, _indices((count,), used), Random((count, *x.shape[1:]), x.dtype)]
    return _like_numpy("_scatter", program, inputs, is_extra)


def _fill_where(dtype: str, is_extra: bool = True) -> Case:
    def program(space: Any, x: Any, mask: Any, values: Any) -> Any:
        x = x.copy()
        x[1:][mask] = values
        return x

    inputs = [Random((8, 5, 3), dtype), Random((7, 5), "bool"), Random((3,), dtype)]
    return _like_numpy("_fill_where", program, inputs, is_extra)


def _add_at(shape: Shape, count: int, dtype: str, is_extra: bool = True) -> Case:
    def program(space: Any, x: Any, indices: Any, values: Any, dtype: str) -> Any:
        x, values = x.astype(as_dtype(dtype)), values.astype(as_dtype(dtype))
        (np.add.at if space is np else xp.add_at)(x, indices, values)
        return x

    # Floats are whole numbers whose sums are exact in any order, and that fill most of their bits.
    most = {"f16": 2, "f32": 2**12, "c64": 2**12, "f64": 2**40, "c128": 2**40}.get(dtype)
    own = ("i64", -most, most) if most else (dtype, None, None)
    indices = _indices((count,), shape[0])
    inputs = [Random(shape, *own), indices, Random((count, *shape[1:]), *own)]
    return _like_numpy("_add_at", program, inputs, is_extra, dtype=dtype)


def _bincount(is_weighted: bool, is_extra: bool = True) -> Case:
    def program(space: Any, *arrays: Any) -> Any:
        return space.bincount(*arrays, minlength=256)

    inputs = [Random((33001,), "u8"), *[Random((33001,), "i32")] * is_weighted]
    return _like_numpy("_bincount", program, inputs, is_extra)


def _histogram(x: Random | Array, is_extra: bool = True, **params: Any) -> Case:
    def program(space: Any, x: Any, **params: Any) -> Any:
        return space.histogram(x, **params)[0]

    return _like_numpy("_histogram", program, [x], is_extra, **params)


def _bin_edges(dtype: str, is_extra: bool = True) -> Case:
    def program(space: Any, x: Any) -> Any:
        return space.histogram(x, 97)[1]

    return _like_numpy("_bin_edges", program, [Random((9,), dtype, -999, 999)], is_extra)


_AROUND_ZERO = np.array([-1e-45, -0.0, 0, 1e-45, -1, 1, 1 + 2**-23, np.nan, np.inf], np.float32)

CASES: list[Case] = [
    _gather("f32", is_extra=False),
    _take_along_axis((33, 201), (33, 170), 1, is_extra=False),
    _scatter(Random((6001,)), 7001, 6001, is_extra=False),
    _scatter(Random((301, 3), "u8"), 701, 301, is_extra=False),
    _fill_where("f32", is_extra=False),
    _add_at((5,), 2100, "f32", is_extra=False),
    _add_at((9, 3), 70, "i64", is_extra=False),
    _bincount(is_weighted=False, is_extra=False),
    _histogram(_AROUND_ZERO, is_extra=False, bins=2, range=(-1, 1)),
    *(_gather(dtype) for dtype in ("u8", "f16", "c128")),
    _take_along_axis((1, 7, 5), (3, 9, 1), 1),
    *(_scatter(Random((9, 3), dtype), 31, 9) for dtype in ("bool", "f16", "f64", "c128")),
    _scatter(Random((9, 16), "u8"), 31, 9),
    _scatter(Random((2**18 + 1,), "u8"), 301, 99),
    *(_fill_where(dtype) for dtype in ("bool", "c128")),
    *(_add_at((9, 3), 70, dtype) for dtype in _NAMES if dtype not in ("i64", "u64", "u32", "u16")),
    *(_add_at((3, 2), 2100, dtype) for dtype in ("u8", "u64", "c128")),
    _bincount(is_weighted=True),
    _histogram(Random((999,), "i16"), bins=7, range=(-1000, 30000.5)),
    _histogram(Random((999,), "f64"), bins=(-0.5, 0.1, 0.1, 0.7)),
    *(_bin_edges(dtype) for dtype in ("f32", "i32")),
]

WORKLOADS: list[Call] = []
