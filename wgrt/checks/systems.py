"""Cases for Cholesky, and what follows from LU."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, widen
from wgrt.ops.factoring import cholesky, systems  # noqa: F401 (they add the kernels)
from wgrt.spec import Array


def _noise(shape: tuple[int, ...], dtype: str) -> Array:
    return Random(shape, dtype).values(np.random.default_rng(shape))


def _regular(*batch: int, size: int, dtype: str = "f32") -> Array:
    """Matrices with singular values from 1 to 2, which need their rows swapped."""
    noise = _noise((*batch, size, size), dtype)
    left, _, right = np.linalg.svd(widen(noise))
    return np.asarray(left * np.linspace(1, 2, size) @ right, noise.dtype)


def _definite(*batch: int, size: int, dtype: str = "f32") -> Array:
    root = _regular(*batch, size=size, dtype=dtype)
    return np.asarray(root @ np.swapaxes(root, -1, -2).conj())


def _case(kernel: str, function: Callable[..., Any], *inputs: Array, **params: Any) -> Case:
    def reference(*values: Array, **params: Any) -> Expected:
        exact, (*_, size), dtype = (
            function(*map(widen, values), **params),
            values[0].shape,
            values[0].dtype,
        )
        return Expected(exact, dtype, 4 * size * np.finfo(dtype).eps * np.abs(exact).max())

    return Case(kernel, inputs, params, reference=reference, needs_one_variant=True)


def _solve(a: Array, *shape: int) -> Case:
    return _case("_solve", np.linalg.solve, a, _noise(shape, "f32").astype(a.dtype))


def _cholesky(a: Array, upper: bool = False) -> Case:
    return _case("_cholesky", np.linalg.cholesky, a, upper=upper)


def _extra(case: Case) -> Case:
    return dataclasses.replace(case, is_extra=True)


CASES = [
    # Two blocks, which just fit where bindings are small.
    _solve(_regular(size=67), 67),
    _cholesky(_definite(size=67)),
    dataclasses.replace(
        _case("_inv", np.linalg.inv, _regular(2, size=20)), needs_one_variant=False
    ),
    _case("_det", np.linalg.det, _regular(70, size=6)),
    # Where bindings are small, these are several groups.
    _solve(_regular(601, size=3), 601, 3, 5),
    _case("_det", np.linalg.det, _regular(601, size=3)),
    _cholesky(_definite(601, size=3), upper=True),
    _extra(_solve(_regular(2, size=67, dtype="f64"), 67, 3)),
    _extra(_solve(_regular(size=35, dtype="c64"), 2, 35, 9)),
    _extra(_solve(_regular(size=35, dtype="c128"), 35)),
    _extra(_cholesky(_definite(2, size=35, dtype="c128"))),
    _extra(_case("_det", np.linalg.det, _regular(3, size=5, dtype="c128"))),
    _extra(_case("_inv", np.linalg.inv, _regular(3, size=4, dtype="c64"))),
]
WORKLOADS: list[Call] = []
