"""`eigh`, the SVD and what follows from it, judged as LAPACK's tests judge them."""

import hard_matrices as hard
import numpy as np
import pytest
from hard_matrices import THRESHOLD, adjoint, orthogonality_ratio, residual_ratio, stacked

import wgrt
from wgrt import xp
from wgrt.ops.factoring import bisection
from wgrt.xp import linalg

pytestmark = pytest.mark.one_driver
# Rotations take the first, and bands the second.
SIDES = [3, 9]


def check_eigh(x):
    values, vectors = (each.numpy() for each in linalg.eigh(x))
    assert (values.dtype, vectors.dtype) == (x.real.dtype, x.dtype)
    assert (values[..., 1:] >= values[..., :-1]).all()
    assert hard.eigen_ratio(x, values, vectors) < THRESHOLD
    assert orthogonality_ratio(vectors) < THRESHOLD
    return values


def check_svd(x, full_matrices=False):
    u, s, vh = (each.numpy() for each in linalg.svd(x, full_matrices=full_matrices))
    expected = np.linalg.svd(np.zeros_like(x), full_matrices=full_matrices)
    assert [(a.shape, a.dtype) for a in (u, s, vh)] == [(a.shape, a.dtype) for a in expected]
    assert (s[..., 1:] <= s[..., :-1]).all() and not np.signbit(s).any()
    k = s.shape[-1]
    assert residual_ratio(x, u[..., :k] * s[..., None, :], vh[..., :k, :]) < THRESHOLD
    assert max(orthogonality_ratio(u), orthogonality_ratio(adjoint(vh))) < THRESHOLD
    return s


@pytest.mark.parametrize(
    ("side", "dtype"),
    [(1, "f4"), (3, "f4"), (3, "c8"), (9, "f4"), (9, "c16"), (37, "f4")],
)
def test_eigh_of_hard_matrices(side, dtype):
    check_eigh(stacked(hard.hermitian(side, np.dtype(dtype))))


@pytest.mark.parametrize(
    ("side", "dtype"), [(3, "f4"), (2, "c16"), (9, "f4"), (9, "c16"), (37, "f4")]
)
def test_svd_of_hard_matrices(side, dtype):
    check_svd(stacked(hard.general(side, side, np.dtype(dtype))))


@pytest.mark.parametrize("full_matrices", [False, True])
@pytest.mark.parametrize("shape", [(13, 9), (9, 13)])
def test_svd_of_tall_and_wide_matrices(shape, full_matrices):
    check_svd(stacked(hard.general(*shape, np.float32)), full_matrices)


def test_a_bisection_that_is_cut_into_dispatches_goes_on_where_it_was(monkeypatch):
    """Large matrices are, to keep each dispatch short. No other test plans this shape."""
    monkeypatch.setattr(bisection, "_MOST_TERMS", 64)
    x = stacked(hard.hermitian(9, np.float32))[::2]
    check_eigh(x)
    check_svd(x)


def test_bands_whose_values_nearly_agree_keep_orthogonal_vectors():
    eps, index = np.finfo(np.float32).eps, np.arange(37)
    noise = hard.gaussian((2, 37), np.float64)
    bands = [(1 + size * eps * noise[0], size * eps * noise[1]) for size in (0.3, 1, 3, 30)]
    # Wilkinson's matrices, barely glued together.
    bands.append((abs(index % 9 - 4), np.where(index % 9 == 8, 1e-5, 1)))
    bands.append(tuple(noise * 10.0 ** -(index * 7 % 13)))
    # Exact ties, and exact zeros anywhere.
    bands += map(tuple, np.random.default_rng(0).integers(-1, 2, (20, 2, 37)))
    upper = np.stack([np.diag(d) + np.diag(e[:-1], 1) for d, e in bands]).astype(np.float32)
    check_svd(upper)
    check_eigh(upper + adjoint(np.triu(upper, 1)))


@pytest.mark.parametrize("side", SIDES)
def test_the_values_alone_are_those_that_come_with_vectors(side):
    x = stacked(hard.hermitian(side, np.float32))
    for alone, beside in [(linalg.eigvalsh(x), check_eigh(x)), (linalg.svdvals(x), check_svd(x))]:
        error = abs(alone.numpy() - beside).max(axis=-1)
        assert (error <= 4 * np.finfo(np.float32).eps * abs(beside).max(axis=-1)).all()


@pytest.mark.parametrize("side", SIDES)
def test_a_diagonal_keeps_its_small_values_and_its_zeros(side):
    diagonal = np.float32([-3e-12, 0, 5, 1e-9, -2, 0, 7e-18, 1, 1][:side])
    x = np.diag(diagonal)
    np.testing.assert_allclose(linalg.eigvalsh(x).numpy(), np.sort(diagonal), rtol=1e-6)
    np.testing.assert_allclose(linalg.svdvals(x).numpy(), -np.sort(-abs(diagonal)), rtol=1e-6)


@pytest.mark.parametrize(("side", "dtype"), [(3, "c8"), (9, "f4")])
def test_eigh_reads_only_the_lower_triangle(side, dtype):
    x = stacked(hard.hermitian(side, np.dtype(dtype)))
    spoiled = np.where(np.tri(side, dtype=bool), x, np.nan).astype(dtype)
    if x.dtype.kind == "c":
        spoiled.imag[:, range(side), range(side)] = 5
    for got, expected in zip(linalg.eigh(spoiled), linalg.eigh(x), strict=True):
        np.testing.assert_array_equal(got.numpy(), expected.numpy())


@pytest.mark.parametrize("side", SIDES)
def test_a_matrix_that_is_not_finite_gives_nan_and_spoils_no_other(side):
    x = stacked(hard.hermitian(side, np.float32))
    spoiled, bad = x.copy(), [1, 4]
    spoiled[1, 2, 0], spoiled[4, 1, 1] = np.nan, -np.inf
    for function in (linalg.eigh, linalg.svd, lambda x: [linalg.pinv(x)]):
        for got, clean in zip(function(spoiled), function(x), strict=True):
            expected = clean.numpy().copy()
            expected[bad] = np.nan
            np.testing.assert_array_equal(got.numpy(), expected)
    assert list(np.flatnonzero(linalg.matrix_rank(spoiled).numpy() == -1)) == bad


@pytest.mark.parametrize("shape", [(3, 3), (13, 9), (9, 13)])
def test_pinv_and_matrix_rank_cut_at_rtol(shape):
    values = np.resize([1, 1e-1, 0, 0.5, 1e-3], min(shape))
    x = hard.with_singular_values(values, *shape, np.float32)
    # The last has a largest singular value that f32 cannot hold.
    x = np.stack([x, x * 1e-30, x * 0, x / abs(x).max() * 3e38])
    for rtol in (None, 0.03, np.float32([0.3, 0.03, 0, 0.7]), np.float32([[0.3], [2]])):
        cutoff = np.asarray(1e-5 if rtol is None else rtol)
        wide = np.broadcast_to(x, np.broadcast_shapes(x.shape, (*cutoff.shape, 1, 1))).astype("f8")
        ranks = linalg.matrix_rank(x, rtol=rtol).numpy()
        np.testing.assert_array_equal(ranks, np.linalg.matrix_rank(wide, rtol=cutoff), strict=True)
        expected = np.linalg.pinv(wide, rtol=cutoff)
        error = abs(linalg.pinv(x, rtol=rtol).numpy() - expected).max(axis=(-2, -1))
        # The values span a factor of 1,000, and subnormal results are zero.
        allowed = 1e4 * np.finfo(np.float32).eps * abs(expected).max(axis=(-2, -1))
        assert (error <= allowed + np.finfo(np.float32).tiny).all()


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (0, 3), (0, 3, 3), (2, 0, 0)])
def test_empty_matrices_and_stacks(shape):
    x = np.zeros(shape, np.float32)
    for full_matrices in (False, True):
        check_svd(x, full_matrices)
    if shape[-1] == shape[-2]:
        assert check_eigh(x).shape == linalg.eigvalsh(x).shape == shape[:-1]
    assert linalg.svdvals(x).shape == (*shape[:-2], min(shape[-2:]))
    assert linalg.pinv(x).shape == adjoint(x).shape
    ranks = linalg.matrix_rank(x).numpy()
    np.testing.assert_array_equal(ranks, np.zeros(shape[:-2], np.int64), strict=True)


@pytest.mark.parametrize(("dtype", "result"), [("i1", "f4"), ("f2", "f2")])
def test_integers_give_f32_and_f16_stays(dtype, result):
    values, vectors = linalg.eigh(np.array([[2, 1, 0], [1, 2, 0], [0, 0, 5]], dtype))
    assert values.dtype == vectors.dtype == result
    np.testing.assert_allclose(values.numpy(), [1, 3, 5], rtol=1e-6)


def test_views_in_a_pipeline_that_runs_again_after_a_nan():
    @wgrt.pipeline
    def spectra(x):
        corner = x[1:, 1:].mT * 2
        return linalg.eigh(corner).eigenvalues + 1, linalg.pinv(corner) @ corner

    for seed in (0, 1):
        x = hard.hermitian(10, np.float32, seed)["random"]
        values, identity = (each.numpy() for each in spectra(xp.asarray(x)))
        np.testing.assert_allclose(values, np.linalg.eigvalsh(x[1:, 1:] * 2) + 1, atol=1e-4)
        np.testing.assert_allclose(identity, np.eye(9), atol=1e-4)
        assert all(np.isnan(each.numpy()).all() for each in spectra(xp.asarray(x * np.nan)))


def test_a_stack_past_the_binding_limit_is_cut_and_one_such_matrix_refused(kernel_devices):
    with kernel_devices["cramped"].use():
        check_svd(hard.gaussian((45, 9, 9), np.float32))
        with pytest.raises(wgrt.LimitError, match=r"eigh: a 80x80 matrix needs .* in one binding"):
            linalg.eigh(np.zeros((80, 80), np.float32))


def test_bad_arguments_are_named():
    x = xp.zeros((2, 3, 4))
    with pytest.raises(wgrt.ShapeError, match=r"eigh: .*square .*\(2, 3, 4\)"):
        linalg.eigh(x)
    with pytest.raises(wgrt.ShapeError, match=r"svdvals: .*matrices .*\(4,\)"):
        linalg.svdvals(x[0, 0])
    with pytest.raises(wgrt.ArgumentError, match="svd: full_matrices must be True or False"):
        linalg.svd(x, full_matrices="yes")
    with pytest.raises(wgrt.ShapeError, match=r"pinv: rtol has shape \(3,\)"):
        linalg.pinv(x, rtol=xp.zeros(3))
    with pytest.raises(wgrt.ArgumentError, match="matrix_rank: rtol must be at least 0"):
        linalg.matrix_rank(x, rtol=-1.0)
    with pytest.raises(wgrt.LimitError, match=r"eigvalsh: a 8193x8193 .* may be 8,192"):
        linalg.eigvalsh(xp.broadcast_to(xp.zeros((), dtype=xp.int8), (8193, 8193)))
