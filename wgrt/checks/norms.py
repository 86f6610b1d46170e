"""Cases for the norms and small products of `xp.linalg`."""

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, rounding, widen
from wgrt.dtypes import part_of
from wgrt.ops.cross import cross
from wgrt.ops.reduction.norms import vector_norm
from wgrt.spec import Array


def _norms(x: Array, axis: int, ord: float = 2) -> Expected:
    magnitudes, dtype = np.abs(widen(x)), part_of(x.dtype)
    unit = magnitudes.max()
    norms = unit * np.linalg.norm(magnitudes / unit, ord, axis)
    return Expected(norms, dtype, rounding(norms, dtype, 8))


def _crossed(a: Array, b: Array) -> Expected:
    return Expected(np.cross(widen(a), widen(b)), a.dtype, rounding(np.ones(1), a.dtype, 8))


def _norm_case(x: Random, is_extra: bool = False, **params: float) -> Case:
    return Case(f"_{vector_norm.name}", [x], params, reference=_norms, is_extra=is_extra)


CASES: list[Case] = [
    # Their squares would overflow, and underflow.
    _norm_case(Random((3, 301), "f32", -1e30, 1e30), axis=1),
    _norm_case(Random((5, 7), "f64", -1e-300, 1e-300), axis=0),
    _norm_case(Random((3, 40), "c128", -1e300, 1e300), is_extra=True, axis=1),
    _norm_case(Random((3, 40), "f32", -1e30, 1e30), is_extra=True, axis=1, ord=2.5),
    _norm_case(Random((3, 40), "c128", -1e300, 1e300), is_extra=True, axis=1, ord=-2.5),
    Case(f"_{cross.name}", [Random((2, 1, 3)), Random((5, 3))], reference=_crossed),
    Case(f"_{cross.name}", [Random((5, 3), "c128")] * 2, reference=_crossed, is_extra=True),
]
WORKLOADS: list[Call] = []
