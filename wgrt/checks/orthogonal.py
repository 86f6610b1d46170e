"""Cases for QR and `eig`."""

import numpy as np

from wgrt import ops
from wgrt.checks.case import Call, Case, Expected, Random, Scenario, widen
from wgrt.core.buffer import Buffer
from wgrt.dtypes import as_dtype
from wgrt.ops.factoring import eig, qr
from wgrt.ops.linalg.standard import vecdot
from wgrt.spec import Array, Shape

# LAPACK's tests allow this many times `size * eps`.
_THRESHOLD = 30


def _allowed(x: Array) -> float:
    return float(_THRESHOLD * max(x.shape[-2:]) * np.finfo(x.dtype).eps)


def _flat(*results: Buffer) -> Buffer:
    return ops.concatenate([each.reshape(-1) for each in results])


def _qr(shape: Shape, dtype: str, mode: str = "reduced", is_extra: bool = True) -> Case:
    def steps(x: Buffer, mode: str) -> Buffer:
        return _flat(*qr.qr(x, mode))

    def reference(x: Array, mode: str) -> Expected:
        factors = np.linalg.qr(widen(x), "complete" if mode == "complete" else "reduced")
        return Expected(np.concatenate([each.ravel() for each in factors]), x.dtype, _allowed(x))

    inputs = [Random(shape, dtype)]
    return Scenario(
        "_qr", inputs, {"mode": mode}, reference=reference, steps=steps, is_extra=is_extra
    )


def _eig(shape: Shape, dtype: str, is_extra: bool = True) -> Case:
    """Eigenvalues have no set order, so this is of their residuals and their sums."""

    def steps(x: Buffer) -> Buffer:
        values, vectors = eig.eig(x)
        residuals = x @ vectors - vectors * values.reshape(*shape[:-2], 1, shape[-1])
        lengths = vecdot(vectors, vectors, axis=-2)
        return _flat(residuals, lengths, ops.reduce_sum(values, axis=-1))

    def reference(x: Array) -> Expected:
        traces = np.trace(widen(x), axis1=-2, axis2=-1)
        parts = np.zeros(x.size), np.ones(x.size // shape[-1]), np.ravel(traces)
        result = as_dtype(np.result_type(x, np.complex64))
        return Expected(np.concatenate(parts).astype(complex), result, _allowed(x))

    inputs = [Random(shape, dtype)]
    return Scenario("_eig", inputs, reference=reference, steps=steps, is_extra=is_extra)


CASES: list[Case] = [
    _qr((3, 21, 5), "f32", is_extra=False),
    _qr((2, 7, 4), "c128", "complete"),
    _qr((41, 37), "f64"),
    _eig((3, 11, 11), "f32", is_extra=False),
    _eig((2, 9, 9), "c64"),
    _eig((2, 9, 9), "f64"),
    _eig((2, 9, 9), "c128"),
]
WORKLOADS: list[Call] = []
