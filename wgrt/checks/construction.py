"""Cases for kernels that make and rearrange arrays, and for the products of `wgrt.xp`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.dtypes import C64, C128, DTYPES, F32, F64, I64, U8, U64, DType, dtype_name
from wgrt.ops import construction, extending, joining, ramps  # noqa: F401 (they fill the registry)
from wgrt.ops.linalg import standard  # noqa: F401
from wgrt.spec import Array, Shape


def _case(kernel: str, function: Callable[..., Any], *inputs: Any) -> Case:
    """`function` gives the very result. The variants are those of other kernels' shaders."""

    def reference(*values: Any) -> Expected:
        result = np.asarray(function(*values))
        return Expected(result, result.dtype)

    return Case(f"_{kernel}", inputs, reference=reference, needs_one_variant=True)


def _full(shape: Shape, dtype: DType) -> Case:
    return _case("full", lambda value, *_: np.full(shape, value, dtype), 7, shape, dtype)


def _eye(shape: Shape, k: int, dtype: DType) -> Case:
    return _case("eye", lambda *_: np.eye(shape[0], shape[1], k, dtype), shape, k, dtype)


def _arange(start: float, stop: float, step: float, dtype: DType) -> Case:
    def values(*_: Any) -> Array:
        if dtype in (F64, C128):
            return np.arange(start, stop, step, dtype=dtype)
        steps = np.arange(len(np.arange(start, stop, step)), dtype=object)
        return (start + steps * step).astype(dtype)

    return _case("arange", values, start, stop, step, dtype)


def _linspace(start: Any, stop: Any, num: int, dtype: DType) -> Case:
    def values(start: Any, stop: Any, *_: Any) -> Array:
        return np.linspace(start, stop, num, dtype=dtype)

    return _case("linspace", values, start, stop, num, True, dtype)


def _pad(shape: Shape, dtype: str, widths: Any, mode: Any, values: Any = None) -> Case:
    def padded(x: Array, *_: Any) -> Array:
        options = {"constant_values": values} if values else {}
        result: Array = np.pad(x, widths, mode, **options)
        return result

    return _case("pad", padded, Random(shape, dtype), values, widths, mode)


def _product(kernel: str, function: Callable[..., Any], a: Shape, b: Shape, *rest: Any) -> Case:
    """Of integers, whose sums are exact in any order."""
    return _case(kernel, function, Random(a, "i32"), Random(b, "i16"), *rest)


def _vecdot(a: Array, b: Array, axis: int) -> Any:
    return (a.conj() * b).sum(axis, np.result_type(a, b))


def _in_dtype(dtype: DType) -> list[Case]:
    name = dtype_name(dtype)
    return [
        _case("triu", np.triu, Random((5, 6), name), 1),
        _pad((5, 6), name, ((1, 7), (2, 0)), "reflect"),
        *([] if dtype.kind == "b" else [_arange(1, 100, 3, dtype), _linspace(1, 99.5, 9, dtype)]),
    ]


_EXTRA = [
    *(case for dtype in DTYPES for case in _in_dtype(dtype)),
    _arange(0.1, 9.0, 0.001, F64),
    _linspace(Random((3,), "f64"), 2.0, 7, F32),
    _linspace(0.1 + 2j, 7 - 1j, 9, C128),
    _pad((4, 5), "f32", ((1, 2), (3, 1)), "constant", ((1, 2), (3, 4))),
    _pad((3, 2, 5), "f32", ((7, 0), (0, 0), (1, 12)), "symmetric"),
    _case("stack", np.stack, [Random((5, 3), "f16")] * 9, 2),
    _product("vecdot", _vecdot, (5, 1, 7), (3, 7), -1),
    _case("vecdot", _vecdot, np.array([[1 + 2j, 3j]], C64), np.array([[2 - 1j, 4]], C64), 1),
]

CASES = [
    _full((7001,), U8),
    _eye((80, 71), -3, F32),
    _case("tril", np.tril, Random((2, 61, 50)), 2),
    _case("triu", np.triu, Random((2, 61, 50)), -2),
    _arange(2**62 + 1, -(2**62), -(2**51) - 1, I64),
    _arange(2**64 - 1, 2**63, -(2**60), U64),
    _linspace(-0.1, 7.3, 7001, F32),
    _case("tile", np.tile, Random((31, 7)), (2, 3, 5)),
    _case("roll", np.roll, Random((83, 67)), (5, -1), (0, 1)),
    _pad((83, 67), "f32", ((90, 1), (2, 3)), "reflect"),
    _pad((6001,), "f32", ((7, 9000),), "wrap"),
    _pad((95, 75, 3), "u8", ((1, 2), (3, 4), (0, 0)), "edge"),
    _case("concat", np.concatenate, [Random((40, 90)), Random((40, 50), "u8")], 1),
    _case("stack", np.stack, [Random((83, 91), "u8")] * 3, 2),
    _product("matmul", np.matmul, (5, 7), (7, 3)),
    _product("dot", np.dot, (5, 7), (7, 3)),
    _product("tensordot", np.tensordot, (2, 5, 3), (3, 2, 3), ((0, 2), (1, 0))),
    _product("vecdot", _vecdot, (5, 7), (5, 7), -1),
    *(replace(case, is_extra=True) for case in _EXTRA),
]
WORKLOADS: list[Call] = []
