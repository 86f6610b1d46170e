"""Cases for `matmul`."""

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.spec import Array


def _product(a: Array, b: Array) -> Expected:
    return Expected(a.astype(float) @ b, a.dtype, 1e-6 * (np.abs(a) @ np.abs(b)))


CASES = [
    Case("matmul", [Random(a), Random(b)], reference=_product)
    for a, b in [((2, 1, 19, 8), (3, 8, 36)), ((5,), (2, 5, 3)), ((2, 0), (0, 3)), ((7,), (7,))]
]
WORKLOADS: list[Call] = []
