"""Cases for `eigh` and the SVD."""

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, Scenario, widen
from wgrt.core.buffer import Buffer
from wgrt.dtypes import part_of
from wgrt.ops.elementwise import table
from wgrt.ops.factoring import spectra
from wgrt.spec import Array


def _stable_error(x: Array) -> float:
    """What a backward stable method may change in `x`, as a share of its norm."""
    return float(4 * max(x.shape[-2:]) * np.finfo(x.dtype).eps)


def _eigenvalues(x: Array) -> Expected:
    values = np.linalg.eigvalsh(widen(x))
    return Expected(values, part_of(x.dtype), _stable_error(x) * abs(values).max())


def _eigenvector_sizes(x: Array) -> Expected:
    values, vectors = np.linalg.eigh(widen(x))
    sensitivity = abs(values).max() / np.diff(values).min()
    return Expected(abs(vectors), part_of(x.dtype), _stable_error(x) * sensitivity)


def _sizes_of_eigenvectors(x: Buffer) -> Buffer:
    """Their signs and phases are arbitrary."""
    return table.abs(spectra.eigh(x)[1])


def _pseudo_inverses(x: Array) -> Expected:
    values = np.linalg.svd(widen(x), compute_uv=False)
    sensitivity = values[..., :1, None] / values[..., -1:, None] ** 2
    return Expected(np.linalg.pinv(widen(x)), x.dtype, _stable_error(x) * sensitivity)


def _eigh(x: Random, is_extra: bool = True) -> Case:
    reference, steps = _eigenvector_sizes, _sizes_of_eigenvectors
    return Scenario("_eigh", [x], reference=reference, steps=steps, is_extra=is_extra)


def _pinv(x: Random, is_extra: bool = True) -> Case:
    """It takes both sets of singular vectors, and the values."""
    return Case("_pinv", [x], reference=_pseudo_inverses, is_extra=is_extra)


CASES: list[Case] = [
    _pinv(Random((2, 9, 9)), is_extra=False),
    Case("_eigvalsh", [Random((2, 11, 11))], reference=_eigenvalues),
    Case("_eigvalsh", [Random((70, 3, 3))], reference=_eigenvalues),
    _pinv(Random((5, 4, 4))),
    _pinv(Random((5, 3, 3), "c64")),
    _pinv(Random((9, 9), "c128")),
    _eigh(Random((2, 37, 37))),
    _eigh(Random((9, 9), "f64")),
    _eigh(Random((9, 9), "c128")),
]
WORKLOADS: list[Call] = []
