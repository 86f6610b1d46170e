"""Seeded matrices that are hard to factor, and the ratios by which LAPACK judges a factorization.

A ratio is an error over the `size * eps * norm` that a stable method may make. Matrices are made
and judged in double precision, and a stack is judged by its worst matrix.
"""

import numpy as np

DTYPES = (np.float32, np.float64, np.complex64, np.complex128)
THRESHOLD = 30


def adjoint(x):
    return np.swapaxes(x, -1, -2).conj()


def widened(x):
    return np.asarray(x, np.result_type(x, np.float64))


def gaussian(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def orthonormal(rows, columns, dtype, seed=0):
    """Random columns in double precision, which are complex if `dtype` is."""
    return np.linalg.qr(gaussian((rows, columns), np.result_type(dtype, np.float64), seed))[0]


def extreme_scale(dtype):
    """Entries this large overflow when squared, and their reciprocals underflow."""
    return 1e30 if np.finfo(dtype).bits == 32 else 1e300


def spectra(size, dtype, condition=None):
    """Descending values from 1, by name. The default condition number is 0.1 / eps."""
    eps, index = float(np.finfo(dtype).eps), np.arange(size)
    least = 10 * eps if condition is None else 1 / condition
    return {
        "even": np.linspace(1, least, size),
        "graded": np.geomspace(1, least, size),
        "one large": np.where(index == 0, 1, least),
        "one small": np.where(index < max(size - 1, 1), 1, least),
        "equal": np.ones(size),
        "clustered": np.where(index < size / 2, 1, 0.5) * (1 - 4 * eps * index),
        "half rank": np.where(index < size / 2, np.linspace(1, 0.5, size), 0),
        "rank one": np.where(index == 0, 1.0, 0),
    }


def with_singular_values(values, rows, columns, dtype, seed=0):
    left, right = (
        orthonormal(n, len(values), dtype, seed + k) for k, n in enumerate((rows, columns))
    )
    return ((left * values) @ adjoint(right)).astype(dtype)


def with_eigenvalues(values, dtype, seed=0):
    """It is exactly Hermitian."""
    vectors = orthonormal(len(values), len(values), dtype, seed)
    matrix = (vectors * values) @ adjoint(vectors)
    return ((matrix + adjoint(matrix)) / 2).astype(dtype)


def _with_extremes(matrices, name, dtype):
    matrix, scale = widened(matrices[name]), extreme_scale(dtype)
    matrices = matrices | {"huge": matrix * scale, "tiny": matrix / scale}
    return {name: matrix.astype(dtype) for name, matrix in matrices.items()}


def general(rows, columns, dtype, seed=0):
    """Matrices by name, some of them singular. `stacked` makes one array of them."""
    random, eps = gaussian((rows, columns), dtype, seed), float(np.finfo(dtype).eps)
    matrices = {
        name: with_singular_values(values, rows, columns, dtype, seed)
        for name, values in spectra(min(rows, columns), dtype).items()
    }
    matrices |= {
        "random": random,
        "zero": np.zeros((rows, columns)),
        "ones": np.ones((rows, columns)),
        "identity": np.eye(rows, columns),
        "reversal": np.eye(rows, columns)[::-1],
        "triangular": np.triu(random),
        "zero columns": random * (np.arange(columns) % 3 != 0),
        "graded rows": random * np.geomspace(eps**2, 1, rows)[:, None],
        "graded columns": random * np.geomspace(1, eps**2, columns),
    }
    return _with_extremes(matrices, "random", dtype)


def hermitian(size, dtype, seed=0):
    """Matrices by name, with eigenvalues of both signs."""
    random, signs = gaussian((size, size), dtype, seed), (-1.0) ** np.arange(size)
    random, grades = random + adjoint(random), np.geomspace(1, float(np.finfo(dtype).eps), size)
    neighbours = np.eye(size, k=1) + np.eye(size, k=-1)
    matrices = {
        name: with_eigenvalues(values * signs, dtype, seed)
        for name, values in spectra(size, dtype).items()
    }
    matrices |= {
        "random": random,
        "zero": np.zeros((size, size)),
        "ones": np.ones((size, size)),
        "identity": np.eye(size),
        "reversal": np.eye(size)[::-1],
        "graded entries": random * np.outer(grades, grades),
        # Its largest eigenvalues come in very close pairs.
        "wilkinson": np.diag(abs(np.arange(size) - (size - 1) / 2)) + neighbours,
    }
    return _with_extremes(matrices, "random", dtype)


def positive_definite(size, dtype, seed=0):
    """Matrices by name, which stay definite when they are rounded."""
    condition = 0.01 / (max(size, 1) * float(np.finfo(dtype).eps))
    matrices = {
        name: with_eigenvalues(values, dtype, seed)
        for name, values in spectra(size, dtype, condition).items()
        if values.all()
    }
    return _with_extremes(matrices, "even", dtype)


def unsymmetric(size, dtype, seed=0):
    """`general` matrices, and those that are hard for the QR algorithm in particular."""
    random, basis = (
        widened(gaussian((size, size), dtype, seed)),
        orthonormal(size, size, dtype, seed),
    )
    identity, above, below = (np.eye(size, k=k) for k in (0, 1, -1))
    cycle, grades = np.roll(identity, 1, 0), np.geomspace(1, float(np.finfo(dtype).eps) ** 3, size)
    companion = below.copy()
    companion[0] = -np.poly(np.linspace(-1, 2, size))[1:]
    # Swaps that are weakly joined, on which Francis's own shifts stall.
    swaps = np.diag(np.where(np.arange(size - 1) % 2, 1e-4, 1), 1)
    matrices = {
        "jordan": 2 * identity + above,
        "lower jordan": 2 * identity + below,
        "hidden jordan": basis @ (identity + above) @ adjoint(basis),
        "nilpotent": basis @ above @ adjoint(basis),
        "cycle": cycle,
        "shifted cycle": cycle + 100 * identity,
        "permutation": np.random.default_rng(seed).permutation(identity),
        "companion": companion,
        "unitary": basis,
        "skew": random - adjoint(random),
        "skew band": above - below,
        "joined swaps": swaps + np.where(swaps == 1, 1, -swaps).T,
        "unbalanced": random * grades / grades[:, None],
        "graded both ways": random * np.sqrt(np.outer(grades, grades)),
        "sparse": random * (abs(random) > 1.5),
    }
    others = general(size, size, dtype, seed)
    # Its residuals are small only beside the balanced matrix, in LAPACK too.
    del others["graded rows"]
    return others | {name: matrix.astype(dtype) for name, matrix in matrices.items()}


def stacked(matrices):
    return np.stack(list(matrices.values()))


def _norm(x):
    return abs(x).sum(axis=-2).max(axis=-1, initial=0)


def ratio(error, norm, size, dtype):
    """The worst `|error| / (size * eps * norm)` of a stack, in the 1-norm. NaN gives infinity."""
    info = np.finfo(dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        relative = _norm(error) / np.maximum(norm, float(info.tiny))
        ratios = relative / (max(size, 1) * float(info.eps))
    return float(np.where(np.isnan(ratios), np.inf, ratios).max(initial=0))


def residual_ratio(matrix, *factors):
    """How far the product of `factors` is from `matrix`. They have the dtype that is judged."""
    product = widened(factors[0])
    for factor in factors[1:]:
        product = product @ widened(factor)
    matrix = widened(matrix)
    return ratio(matrix - product, _norm(matrix), max(matrix.shape[-2:]), factors[0].dtype)


def orthogonality_ratio(q):
    """How far the columns of `q` are from orthonormal."""
    error = adjoint(widened(q)) @ widened(q) - np.eye(q.shape[-1])
    return ratio(error, 1, q.shape[-2], q.dtype)


def solution_ratio(matrix, solution, right):
    """The backward error of `matrix @ solution == right`, all of them matrices."""
    dtype, matrix, solution = solution.dtype, widened(matrix), widened(solution)
    norm = _norm(matrix) * _norm(solution)
    return ratio(matrix @ solution - right, norm, matrix.shape[-1], dtype)


def eigen_ratio(matrix, values, vectors):
    """How far the unit columns of `vectors` are from eigenvectors with `values`."""
    dtype, matrix, vectors = vectors.dtype, widened(matrix), widened(vectors)
    error = matrix @ vectors - vectors * widened(values)[..., None, :]
    return ratio(error, _norm(matrix), matrix.shape[-1], dtype)
