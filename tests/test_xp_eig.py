"""The eigenvalues and vectors of general matrices, by their residuals and where they are known."""

import hard_matrices as hard
import numpy as np
import pytest

import wgrt
from wgrt import xp
from wgrt.ops.factoring import phases, schur

pytestmark = pytest.mark.one_driver


def eig_of(x):
    return tuple(each.numpy() for each in xp.linalg.eig(xp.asarray(x)))


def check_vectors(x):
    values, vectors = eig_of(x)
    assert values.dtype == vectors.dtype == np.result_type(x, np.complex64)
    assert hard.eigen_ratio(x, values, vectors) < hard.THRESHOLD
    eps = np.finfo(x.dtype).eps
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=-2), 1, 4 * x.shape[-1] * eps)
    largest_real = np.where(vectors.imag == 0, vectors.real, 0).max(axis=-2)
    np.testing.assert_allclose(largest_real, abs(vectors).max(axis=-2), 8 * eps)
    return values, vectors


def check_values(x, expected, tolerance):
    """Each eigenvalue, to a relative tolerance."""
    errors = abs(eig_of(x)[0][:, None] / expected - 1)
    assert max(errors.min(axis=0).max(), errors.min(axis=1).max()) <= tolerance


@pytest.mark.parametrize("size", [1, 2, 3, 4, 8])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_hard_matrices_have_small_residuals(dtype, size):
    check_vectors(hard.stacked(hard.unsymmetric(size, dtype)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_graded_rows_have_small_residuals_beside_the_balanced_matrix(dtype):
    roots = np.geomspace(float(np.finfo(dtype).eps), 1, 8)[:, None]
    x = (hard.gaussian((33, 8, 8), dtype) * roots**2).astype(dtype)
    values, vectors = eig_of(x)
    balanced = vectors / roots
    balanced = (balanced / np.linalg.norm(balanced, axis=-2, keepdims=True)).astype(vectors.dtype)
    assert hard.eigen_ratio(x / roots * roots.T, values, balanced) < hard.THRESHOLD


def test_a_workgroup_sweeps_in_software_f64(kernel_devices):
    expected = np.arange(1, 10) * -1e200
    with kernel_devices["baseline"].use():
        values = xp.linalg.eigvals(xp.asarray(hard.with_eigenvalues(expected, np.float64))).numpy()
    allowed = hard.THRESHOLD * np.finfo(np.float64).eps * abs(expected).max()
    np.testing.assert_allclose(np.sort(values), np.sort(expected), 0, allowed)


def test_a_real_matrix_has_real_results_and_exact_conjugate_pairs():
    values, vectors = check_vectors(hard.stacked(hard.unsymmetric(7, np.float32)))
    vectors = vectors.swapaxes(-1, -2)
    is_first, is_real = values.imag > 0, values.imag == 0
    is_second = np.roll(is_first, 1, axis=-1)
    assert is_first.any() and is_real.any()
    assert np.array_equal(is_second, values.imag < 0)
    assert np.array_equal(values[is_second], values[is_first].conj())
    assert np.array_equal(vectors[is_second], vectors[is_first].conj())
    assert not vectors[is_real].imag.any()


def test_a_workgroup_goes_on_where_its_last_dispatch_stopped(monkeypatch):
    monkeypatch.setattr(phases, "_MOST_TURNS", 64)
    x = hard.gaussian((35, 35), np.float32)
    values, _ = check_vectors(x)
    check_values(x, np.linalg.eigvals(x), 1e-4)
    np.testing.assert_allclose(xp.linalg.eigvals(xp.asarray(x)).numpy(), values, 1e-4)


def test_a_shuffled_triangular_matrix_has_its_diagonal_exactly():
    order = np.random.default_rng(0).permutation(8)
    jordan = np.float32(2 * np.eye(8) + np.eye(8, k=1))
    x = np.stack([np.triu(hard.gaussian((8, 8), np.float32)), jordan])[:, order][:, :, order]
    values, _ = check_vectors(x)
    assert np.array_equal(np.sort(values), np.sort(np.diagonal(x, axis1=1, axis2=2)))


def test_a_diagonal_matrix_keeps_its_order():
    diagonal = np.float32([3, -1e10, 0, 3, 1e-10])
    values, vectors = eig_of(np.diag(diagonal))
    assert np.array_equal(values, diagonal)
    assert np.array_equal(vectors, np.eye(5))


def test_a_cycle_has_the_roots_of_unity():
    cycle = np.roll(np.eye(8, dtype=np.float32), 1, 0)
    check_values(cycle, np.exp(2j * np.pi * np.arange(8) / 8), 4e-6)


def test_balancing_keeps_the_eigenvalues_of_badly_scaled_matrices():
    x, grades = hard.gaussian((6, 6), np.float64), np.geomspace(1, 1e-30, 6)[[3, 0, 5, 1, 4, 2]]
    check_values(np.float32(x * grades / grades[:, None]), np.linalg.eigvals(x), 1e-5)
    roots = np.geomspace(1e-4, 1e4, 5)
    companion = np.eye(5, k=-1, dtype=np.float32)
    companion[0] = -np.poly(roots)[1:]
    check_values(companion, roots, 1e-5)


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_matrix_that_is_not_finite_gives_nan_and_spoils_no_other(bad):
    x = hard.gaussian((3, 4, 4), np.float32)
    clean = eig_of(x)
    x[1, 0, 3] = bad
    for actual, expected in zip(eig_of(x), clean, strict=True):
        assert np.isnan(actual[1]).all()
        assert np.array_equal(actual[::2], expected[::2])


def test_a_matrix_that_does_not_converge_gives_nan(monkeypatch):
    monkeypatch.setattr(schur, "step_budget", lambda size: size)
    # Plans are kept, so no other test has this shape.
    x = hard.gaussian((7, 7), np.float32)
    for result in eig_of(np.stack([x, np.triu(x)])):
        assert np.isnan(result[0]).all()
        assert np.isfinite(result[1]).all()


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3)])
def test_empty_stacks_give_empty_results(shape):
    values, vectors = eig_of(np.zeros(shape))
    assert (values.shape, vectors.shape, values.dtype) == (shape[:-1], shape, np.complex128)


def test_a_view_of_integers_is_taken_inside_a_pipeline():
    @wgrt.pipeline
    def doubled_values(x):
        return 2 * xp.linalg.eig(x[::-1]).eigenvalues

    for size in (2, 8):
        values = doubled_values(xp.asarray([[size, 0], [0, -size]])).numpy()
        np.testing.assert_array_equal(values, size * np.complex64([2j, -2j]), strict=True)


def test_a_long_stack_is_cut(kernel_devices):
    with kernel_devices["cramped"].use():
        check_vectors(hard.gaussian((2, 150, 4, 4), np.float32))


def test_bad_shapes_are_refused(kernel_devices):
    with pytest.raises(wgrt.ShapeError, match=r"eig: .*square.*\(2, 3\)"):
        xp.linalg.eig(xp.ones((2, 3)))
    with pytest.raises(wgrt.LimitError, match=r"eigvals: .*\(1025, 1025\).*at most 1,024 rows"):
        xp.linalg.eigvals(xp.empty((1025, 1025)))
    with kernel_devices["baseline"].use(), pytest.raises(wgrt.LimitError, match="at most 512 rows"):
        xp.linalg.eig(xp.empty((513, 513), dtype=xp.float64))
