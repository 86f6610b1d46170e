"""Cholesky and what follows from LU, by their residuals and against NumPy."""

import hard_matrices as hard
import numpy as np
import pytest
from hard_matrices import THRESHOLD, adjoint, gaussian, residual_ratio, solution_ratio, widened

import wgrt
from wgrt import xp
from wgrt.checks.case import choosing
from wgrt.xp import linalg

pytestmark = pytest.mark.one_driver

F32, F64, C64, C128 = hard.DTYPES
# In registers, by one invocation, and by blocks. Few classes of shape keep the compiles few.
SIZES = [3, 6, 134]
KINDS = [*((F32, size) for size in SIZES), (F64, 3), (F64, 70), (C64, 3), (C128, 38)]
SINGULAR = ("half rank", "rank one", "zero", "ones", "zero columns")


def regular_matrices(size, dtype):
    matrices = hard.general(size, size, dtype)
    matrices["one large"] = hard.with_singular_values(
        hard.spectra(size, dtype, 1e4)["one large"], size, size, dtype
    )
    # At this scale most of its pivots would be subnormal.
    matrices["tiny and graded"] = matrices["graded"] / dtype(hard.extreme_scale(dtype))
    # A random triangle's inverse would overflow.
    left_out = (*SINGULAR, "triangular")
    return np.stack([each for name, each in matrices.items() if name not in left_out])


def check_solve(a):
    b = (widened(a) @ gaussian((a.shape[-1], 3), a.dtype, 1)).astype(a.dtype)
    x = linalg.solve(a, b).numpy()
    assert x.dtype == a.dtype
    assert solution_ratio(a, x, b) < THRESHOLD


def check_cholesky(a, upper=False):
    # The other triangle, and the imaginary part of the diagonal, are never read.
    given = np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan)
    given += 1j * a * np.eye(a.shape[-1], dtype=bool) if a.dtype.kind == "c" else 0
    factor = linalg.cholesky(adjoint(given) if upper else given, upper=upper).numpy()
    lower = adjoint(factor) if upper else factor
    assert lower.dtype == a.dtype
    assert residual_ratio(a, lower, adjoint(lower)) < THRESHOLD
    diagonal = np.diagonal(lower, 0, -2, -1)
    assert not np.triu(lower, 1).any() and not diagonal.imag.any() and (diagonal.real > 0).all()


@pytest.mark.parametrize(("dtype", "size"), KINDS)
def test_solutions_are_backward_stable(dtype, size):
    check_solve(regular_matrices(size, dtype))


@pytest.mark.parametrize(("dtype", "size"), KINDS)
def test_cholesky_factors_hard_matrices(dtype, size):
    check_cholesky(hard.stacked(hard.positive_definite(size, dtype)), upper=size in (6, 38))


def test_the_variants_for_gpus():
    preferred = ("wide", "teams", "tiles32")

    def for_gpus(family, bucket, names):
        return next((name for name in preferred if name in names), None)

    with choosing(wgrt.device(), for_gpus):
        check_solve(regular_matrices(134, F32))
        check_cholesky(hard.stacked(hard.positive_definite(134, F32)))


def test_matrices_of_the_widest_blocks():
    a = hard.with_singular_values(hard.spectra(392, F32)["graded"], 392, 392, F32)
    check_solve(a)
    check_cholesky(hard.with_eigenvalues(np.geomspace(1, 1e-4, 392), F32))


def test_substitution_is_stable_where_inverted_blocks_are_not():
    size, angle = 134, 1.2
    kahan = np.sin(angle) ** np.arange(size)[:, None] * (
        np.eye(size) - np.cos(angle) * np.triu(np.ones((size, size)), 1)
    )
    # This one is its own L, since no row has a larger entry than the diagonal.
    unit_lower = np.eye(size) - 0.4 * np.tri(size, k=-1)
    a = np.stack([kahan, unit_lower]).astype(F32)

    check_solve(a)
    block = a[:, :64, :64]
    side = (block @ gaussian((64, 3), F64)).astype(F32)
    by_inverse = np.linalg.inv(widened(block)).astype(F32) @ side
    assert solution_ratio(block, by_inverse, side) > THRESHOLD


@pytest.mark.parametrize("size", SIZES)
def test_inverses(size):
    a = regular_matrices(size, F32)
    assert solution_ratio(a, linalg.inv(a).numpy(), np.eye(size)) < THRESHOLD
    identities = np.broadcast_to(np.eye(size, dtype=F32), a.shape)
    assert linalg.inv(identities).numpy().tobytes() == identities.tobytes()


@pytest.mark.parametrize(("dtype", "size"), [(F32, 3), (F32, 134), (F64, 70), (C64, 3), (C128, 38)])
def test_determinants(dtype, size):
    a = hard.with_singular_values(np.geomspace(2, 0.6, size), size, size, dtype)
    scale = dtype(hard.extreme_scale(dtype))
    a = np.stack([a, a[::-1], a * scale, a / scale])
    sign, logarithm = np.linalg.slogdet(widened(a))
    result, tolerance = linalg.slogdet(a), 4 * size * np.finfo(dtype).eps
    assert (result.sign.dtype, result.logabsdet.dtype) == (dtype, a.real.dtype)
    np.testing.assert_allclose(result.sign.numpy(), sign, atol=tolerance)
    np.testing.assert_allclose(result.logabsdet.numpy(), logarithm, tolerance, tolerance)
    determinants = linalg.det(a).numpy()
    np.testing.assert_allclose(determinants[:2], np.linalg.det(widened(a[:2])), tolerance)
    assert np.isinf(determinants[2]) and determinants[3] == 0


@pytest.mark.parametrize("size", [3, 6])
def test_a_determinant_overflows_only_where_its_result_does(size):
    a = np.stack([np.eye(size, dtype=F32)] * 4)
    a[0, :3, :3] = np.diag([2.0**100, 2.0**100, -(2.0**-90)])
    a[1, :3, :3] = np.diag([2.0**-100, 2.0**-100, 2.0**90])
    a[2, :3, :3] = [[1, 2.0**100, 0], [0, 2.0**-100, 0], [0, 0, 3]]
    # Its second pivot is past the largest float.
    a[3, :3, :3] = [[2.0**10, 2.0**127, 0], [-(2.0**10), 2.0**127, 0], [0, 0, 2.0**-120]]
    assert linalg.det(a).numpy().tolist() == [-(2.0**110), 2.0**-110, 3 * 2.0**-100, 2.0**18]


@pytest.mark.parametrize("size", SIZES)
def test_a_bad_matrix_gives_nans_and_spoils_no_other(size):
    a = gaussian((7, size, size), F32)
    a[1], a[2, :, -1], a[3, 1] = 0, 0, 0
    a[4, 0, -1], a[5, -1, 0], a[6, :, 0], a[6, 0, -1] = np.inf, np.nan, 0, np.nan
    b = gaussian((7, size, 3), F32, 1)
    b[0, -1, 2] = np.inf
    x, inverse = linalg.solve(a, b).numpy(), linalg.inv(a).numpy()
    assert np.isnan(x[1:]).all() and np.isnan(inverse[1:]).all() and np.isnan(x[0, :, 2]).all()
    assert solution_ratio(a[0], x[0, :, :2], b[0, :, :2]) < THRESHOLD
    sign, logarithm = linalg.slogdet(a)
    for result, singular in ((linalg.det(a), 0), (sign, 0), (logarithm, -np.inf)):
        np.testing.assert_array_equal(result.numpy()[1:], [singular] * 3 + [np.nan] * 3)

    a = np.stack([np.eye(size, dtype=F32)] * 7)
    a[1, 0, 0], a[2, -1, -1], a[3, 1, 1] = -1, 0, np.inf
    a[4, 1, 0], a[5, -1, 0], a[6, 2, 1] = np.nan, np.inf, 2
    factors = linalg.cholesky(a).numpy()
    assert (factors[0] == a[0]).all() and np.isnan(factors[1:]).all()


@pytest.mark.parametrize("size", [3, 6])
def test_equal_rows_cancel_exactly(size):
    a = gaussian((50, size, size), F32)
    a[:, -1] = a[:, 0]
    assert not linalg.det(a).numpy().any()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((3, 3), (3,)),
        ((3, 3, 3), (3,)),
        ((3, 3), (4, 3, 2)),
        ((2, 1, 3, 3), (4, 3, 2)),
        ((1, 2, 3, 3), (4, 1, 3, 1)),
        ((0, 3, 3), (3, 2)),
        ((2, 3, 3), (3, 0)),
        ((2, 0, 0), (0,)),
    ],
)
def test_solve_broadcasts(first, second):
    a, b = gaussian(first, F32) + 4 * np.eye(first[-1], dtype=F32), gaussian(second, F32, 1)
    result = linalg.solve(a, b).numpy()
    np.testing.assert_allclose(result, np.linalg.solve(a, b), atol=1e-5, strict=True)


@pytest.mark.parametrize("each_device", ["cramped"], indirect=True)
def test_stacks_and_right_sides_past_the_binding_limit(each_device):
    a, b = gaussian((90, 8, 8), F32), gaussian((2, 8, 700), F32)
    assert solution_ratio(a, linalg.inv(a).numpy(), np.eye(8)) < THRESHOLD
    assert solution_ratio(a[:2], linalg.solve(a[:2], b).numpy(), b) < THRESHOLD
    check_cholesky(a @ adjoint(a) + np.eye(8, dtype=F32), upper=True)
    a, b = a[0, :3, :3], gaussian((3, 2000), F32)
    assert solution_ratio(a, linalg.solve(a, b).numpy(), b) < THRESHOLD
    for function in (linalg.inv, linalg.det, linalg.cholesky):
        with pytest.raises(wgrt.LimitError, match="a 72x72 matrix needs"):
            function(np.eye(72, dtype=F32))


def test_dtypes():
    a = np.array([[4, 2], [2, 5]])
    for given, dtype in ((np.int64, F32), (np.float16, np.float16)):
        x = xp.asarray(a.astype(given))
        for result, expected in [
            (linalg.cholesky(x), [[2, 0], [1, 2]]),
            (linalg.inv(x), [[5 / 16, -1 / 8], [-1 / 8, 1 / 4]]),
            (linalg.det(x), 16),
        ]:
            np.testing.assert_array_equal(result.numpy(), dtype(expected), strict=True)
    x = linalg.solve(a.astype(F32), np.array([6j, 7j], C64))
    np.testing.assert_array_equal(x.numpy(), C64([1j, 1j]), strict=True)


def test_empty_matrices():
    for shape in ((2, 0, 0), (0, 3, 3)):
        x = np.zeros(shape, F32)
        for result in (linalg.cholesky(x), linalg.inv(x), linalg.matrix_power(x, -2)):
            assert (result.shape, result.dtype) == (shape, F32)
        results = [each.numpy().tolist() for each in (linalg.det(x), *linalg.slogdet(x))]
        assert results == [[value] * shape[0] for value in (1, 1, 0)]


def test_matrix_powers():
    fibonacci = np.array([[[1, 1], [1, 0]], [[3, -1], [7, 2]]])
    for n in (0, 1, 2, 90, 2**70 + 5):
        result = linalg.matrix_power(fibonacci, n).numpy()
        np.testing.assert_array_equal(result, np.linalg.matrix_power(fibonacci, n), strict=True)
    inverse_cube = linalg.matrix_power(fibonacci[0], -3).numpy()
    np.testing.assert_array_equal(inverse_cube, F32([[-1, 2], [2, -3]]), strict=True)
    x = xp.asarray(fibonacci)
    linalg.matrix_power(x, 1)[...] = 0
    assert x.numpy().tolist() == fibonacci.tolist()


@pytest.mark.parametrize("size", [3, 6])
def test_views_in_a_pipeline(size):
    @wgrt.pipeline
    def whiten(a, b):
        lower = linalg.cholesky(a.mT @ a)
        return 2 * linalg.solve(lower, b[::-1]) + 1, linalg.slogdet(lower.mT).logabsdet * 2

    for seed in range(2):
        a, b = gaussian((20, size), F32, seed), gaussian((size, 3), F32, seed)
        x, logarithm = whiten(xp.asarray(a), xp.asarray(b))
        expected = 2 * np.linalg.solve(np.linalg.cholesky(a.T @ a), b[::-1]) + 1
        np.testing.assert_allclose(x.numpy(), expected, atol=1e-5)
        np.testing.assert_allclose(logarithm.numpy(), np.linalg.slogdet(a.T @ a)[1], 1e-5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: linalg.inv(x[0, 0]), wgrt.ShapeError, r"inv: x must have square .* \(3,\)"),
        (lambda x: linalg.cholesky(x[:, 1:]), wgrt.ShapeError, r"cholesky: .* \(2, 2, 3\)"),
        (lambda x: linalg.cholesky(x, upper="U"), wgrt.ArgumentError, "cholesky: upper"),
        (lambda x: linalg.solve(x, x[:, 0]), wgrt.ShapeError, r"solve: .* \(3,\) or \(..., 3, K\)"),
        (lambda x: linalg.solve(x, x[0, 0, 0]), wgrt.ShapeError, r"solve: .* x2 has shape \(\)"),
        (lambda x: linalg.solve(x, xp.ones((4, 3, 1))), wgrt.ShapeError, "do not broadcast"),
        (lambda x: linalg.matrix_power(x, 0.5), wgrt.ArgumentError, "matrix_power: n"),
        (lambda x: linalg.matrix_power(x, 2**300), wgrt.LimitError, "n has 301 bits"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3, 3)))
