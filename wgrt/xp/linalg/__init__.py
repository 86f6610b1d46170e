"""The linear algebra extension of the array API standard. See docs/linalg.md."""

import typing as _typing

from wgrt.xp import missing as _missing
from wgrt.xp.linalg.norms import matrix_norm, norm, vector_norm
from wgrt.xp.linalg.orthogonal import eig, eigvals, qr
from wgrt.xp.linalg.products import cross, diagonal, outer, trace
from wgrt.xp.linalg.spectra import eigh, eigvalsh, matrix_rank, pinv, svd, svdvals
from wgrt.xp.linalg.systems import cholesky, det, inv, matrix_power, slogdet, solve
from wgrt.xp.linear_algebra import matmul, matrix_transpose, tensordot, vecdot

__all__ = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not _typing.TYPE_CHECKING:
    __getattr__ = _missing.refuse_in_linalg
