"""Cases for gathers, scatters and histograms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wgrt import xp
from wgrt.checks.case import Call, Case, Expected, Random, Scenario
from wgrt.core.buffer import Buffer
from wgrt.core.handles import parts_of
from wgrt.dtypes import as_dtype
from wgrt.spec import Array, Shape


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


def _fill_where() -> Case:
    def program(space: Any, x: Any, mask: Any, values: Any) -> Any:
        x = x.copy()
        x[1:][mask] = values
        return x

    inputs = [Random((8, 5, 3)), Random((7, 5), "bool"), Random((3,))]
    return _like_numpy("_fill_where", program, inputs, is_extra=False)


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


def _bincount() -> Case:
    def program(space: Any, x: Any) -> Any:
        return space.bincount(x, minlength=256)

    return _like_numpy("_bincount", program, [Random((33001,), "u8")], is_extra=False)


def _histogram(x: Random | Array, is_extra: bool = True, **params: Any) -> Case:
    def program(space: Any, x: Any, **params: Any) -> Any:
        return space.histogram(x, **params)[0]

    return _like_numpy("_histogram", program, [x], is_extra, **params)


def _bin_edges() -> Case:
    def program(space: Any, x: Any) -> Any:
        return space.histogram(x, 97)[1]

    return _like_numpy("_bin_edges", program, [Random((9,))], is_extra=True)


_AROUND_ZERO = np.array([-1e-45, -0.0, 0, 1e-45, -1, 1, 1 + 2**-23, np.nan, np.inf], np.float32)

CASES: list[Case] = [
    _gather("f32", is_extra=False),
    _take_along_axis((33, 201), (33, 170), 1, is_extra=False),
    _scatter(Random((9001,)), 17001, 9001, is_extra=False),
    _scatter(Random((301, 3), "u8"), 701, 301, is_extra=False),
    _fill_where(),
    _add_at((5,), 2100, "f32", is_extra=False),
    _add_at((9, 3), 70, "i64", is_extra=False),
    _bincount(),
    _histogram(_AROUND_ZERO, is_extra=False, bins=2, range=(-1, 1)),
    *(_gather(dtype) for dtype in ("u8", "c128")),
    _take_along_axis((1, 7, 5), (3, 9, 1), 1),
    *(_scatter(Random((9, 3), dtype), 31, 9) for dtype in ("f16", "c128")),
    _scatter(Random((9, 16), "u8"), 31, 9),
    *(_scatter(Random((4001,), dtype), 17001, 3001) for dtype in ("u8", "c128")),
    _scatter(Random((2**18 + 1,), "u8"), 70, 29),
    *(_add_at((9, 3), 70, dtype) for dtype in ("bool", "int8", "f16", "c128")),
    _histogram(Random((999,), "i16"), bins=7, range=(-1000, 30000.5)),
    _bin_edges(),
]

WORKLOADS: list[Call] = []
