"""Cases for sorting and searching."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, Scenario
from wgrt.core.buffer import Buffer
from wgrt.dtypes import BOOL, C64, C128, F16, F32, F64, I8, I64, U8, DType, part_of
from wgrt.ops.indexing import concatenate
from wgrt.ops.sorting import search  # noqa: F401 (it registers its kernels)
from wgrt.ops.sorting import standard as sorting
from wgrt.spec import Array, Shape


def with_ties(shape: Shape, dtype: DType, seed: int = 0) -> Array:
    """Any bits, with half of the values drawn from a few: the extremes, zeros and NaNs."""
    generator, size = np.random.default_rng(seed), math.prod(shape)
    if dtype == BOOL:
        return np.asarray(generator.random(shape) < 0.5)
    if dtype.kind == "c":
        return with_ties((2 * size,), part_of(dtype), seed).view(dtype).reshape(shape)
    if dtype.kind == "f":
        sizes = np.array([0, np.finfo(dtype).smallest_subnormal, 1, np.inf, np.nan], dtype)
        few = np.concatenate([sizes, -sizes])
    else:
        few = np.array([np.iinfo(dtype).min, 0, 1, np.iinfo(dtype).max], dtype)
    values = generator.integers(0, 256, size * dtype.itemsize, U8).view(dtype)
    is_tied = generator.random(size) < 0.5
    values[is_tied] = generator.choice(few, is_tied.sum())
    return values.reshape(shape)


def stable_order(x: Array, axis: int | None = -1, descending: bool = False) -> Array:
    """With NaNs last in either direction."""
    if descending:
        x = -x if x.dtype.kind in "fc" else ~x
    return np.argsort(x, axis, kind="stable")


def _exactly(values: Any) -> Expected:
    return Expected(np.asarray(values), np.asarray(values).dtype)


def _joined_bytes(results: Sequence[Buffer]) -> Buffer:
    """Bytes tell the zeros apart, and the NaNs."""
    return concatenate([each.reshape(-1).view(U8) for each in results])


def _expect_bytes(*results: Array) -> Expected:
    return _exactly(np.concatenate([each.ravel().view(U8) for each in results]))


def _sort(x: Array, needs_one_variant: bool = False, **params: Any) -> Case:
    def steps(x: Buffer, **params: Any) -> Buffer:
        return _joined_bytes([sorting.sort(x, **params)])

    def reference(x: Array, axis: int = -1, descending: bool = False) -> Expected:
        return _expect_bytes(np.take_along_axis(x, stable_order(x, axis, descending), axis))

    return Scenario(
        "_sort", [x], params, reference=reference, steps=steps, needs_one_variant=needs_one_variant
    )


def _argsort(x: Array, **params: Any) -> Case:
    return Case("_argsort", [x], params, reference=lambda x, **p: _exactly(stable_order(x, **p)))


def _top_k(x: Array, k: int, mode: str = "largest") -> Case:
    def steps(x: Buffer, **params: Any) -> Buffer:
        return _joined_bytes(sorting.top_k(x, **params))

    def reference(x: Array, k: int, mode: str) -> Expected:
        places = stable_order(x, descending=mode == "largest")[..., :k]
        return _expect_bytes(np.take_along_axis(x, places, -1), places)

    params = {"k": k, "mode": mode}
    return Scenario("_top_k", [x], params, reference=reference, steps=steps, needs_one_variant=True)


def _searchsorted(table: DType, needles: DType, side: str) -> Case:
    def reference(x1: Array, x2: Array, side: Any) -> Expected:
        return _exactly(np.searchsorted(x1, x2, side))

    inputs = [np.sort(with_ties((6001,), table)), with_ties((3, 67), needles, seed=1)]
    return Case("_searchsorted", inputs, {"side": side}, reference=reference)


def _isin(dtype: DType, invert: bool) -> Case:
    def reference(x1: Array, x2: Array, invert: bool) -> Expected:
        return _exactly((x1[..., None] == x2).any(-1) != invert)

    inputs = [with_ties((3, 67), dtype), with_ties((4,), dtype, seed=1)]
    return Case("_isin", inputs, {"invert": invert}, reference=reference, needs_one_variant=True)


def _extra(case: Case, needs_one_variant: bool = True) -> Case:
    return dataclasses.replace(case, is_extra=True, needs_one_variant=needs_one_variant)


CASES = [
    # Where bindings are small this is three blocks, and so needs a network.
    _sort(with_ties((11001,), F32)),
    # A GPU counts these, and a software driver moves them by their one digit.
    _sort(with_ties((2, 2**14 + 1), I8), needs_one_variant=True, descending=True),
    _argsort(with_ties((3, 101), F64), descending=True),
    _top_k(with_ties((2, 101), F32), 3),
    _searchsorted(F32, F32, "left"),
    _isin(I64, invert=True),
    _extra(_sort(with_ties((67, 3), F16), descending=True)),
    _extra(_argsort(with_ties((801,), C128)), needs_one_variant=False),
    _extra(_searchsorted(F16, F64, "right")),
    _extra(_isin(C64, invert=False)),
    _extra(_top_k(with_ties((3, 44_001), F32), 17)),
]

WORKLOADS = [
    Call("_sort", [Random((2**20,))]),
    Call("_sort", [Random((2**16,))]),
    Call("_sort", [Random((2**12, 2**8))]),
    Call("_sort", [Random((2**16, 2**4))]),
]
