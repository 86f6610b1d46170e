"""QR, by LAPACK's ratios and against NumPy's factors."""

import hard_matrices as hard
import numpy as np
import pytest

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver


def factors_of(x, mode="reduced"):
    return tuple(each.numpy() for each in xp.linalg.qr(xp.asarray(x), mode=mode))


def check_ratios(x, mode="reduced"):
    q, r = factors_of(x, mode)
    assert [(each.shape, each.dtype) for each in (q, r)] == [
        (each.shape, each.dtype) for each in np.linalg.qr(x, mode)
    ]
    assert np.array_equal(r, np.triu(r))
    assert not np.diagonal(r, axis1=-2, axis2=-1).imag.any()
    assert hard.residual_ratio(x, q, r) < hard.THRESHOLD
    assert hard.orthogonality_ratio(q) < hard.THRESHOLD


def check_like_numpy(x, mode="reduced"):
    tolerance = hard.THRESHOLD * max(x.shape[-2:]) ** 0.5 * np.finfo(x.dtype).eps
    for actual, expected in zip(factors_of(x, mode), np.linalg.qr(x, mode), strict=True):
        np.testing.assert_allclose(actual, expected, 0, tolerance * abs(expected).max())


@pytest.mark.parametrize("dtype", hard.DTYPES)
def test_hard_matrices_have_small_ratios_and_random_ones_numpys_factors(dtype):
    check_ratios(hard.stacked(hard.general(9, 5, dtype)))
    check_like_numpy(hard.gaussian((19, 9, 5), dtype))


@pytest.mark.parametrize(
    ("rows", "columns", "mode"), [(9, 5, "complete"), (5, 9, "reduced"), (75, 69, "reduced")]
)
def test_wide_matrices_and_those_of_several_panels(rows, columns, mode):
    check_ratios(hard.stacked(hard.general(rows, columns, np.float32)), mode)


def test_a_tall_matrix_is_shared_among_workgroups():
    check_like_numpy(hard.gaussian((2, 30_001, 5), np.float32))


def test_only_a_column_with_nothing_below_the_diagonal_keeps_its_sign():
    x = np.triu(hard.gaussian((3, 5, 5), np.float32))
    q, r = factors_of(x)
    assert np.array_equal(r, x)
    assert (q == np.eye(5)).all()
    x[0, 4, 0], x[1, :2, 0], x[2, :2, 0] = 1e-30, (0.0, 1), (-0.0, 1)
    check_like_numpy(x)


def test_each_column_is_accurate_at_its_own_scale():
    x = hard.gaussian((9, 5), np.float32)
    scales = np.float32([2**-100, 2**120, 1, 2**-60, 2**70])
    (q, r), (scaled_q, scaled_r) = factors_of(x), factors_of(x * scales)
    assert np.array_equal(scaled_q, q)
    assert np.array_equal(scaled_r, r * scales)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_gives_nan_and_spoils_no_other(bad):
    x = hard.gaussian((19, 9, 5), np.float32)
    clean = factors_of(x)
    x[1, 8, 4] = bad
    q, r = factors_of(x)
    assert np.isnan(q[1]).all()
    assert np.array_equal(r[1], np.triu(np.full((5, 5), np.nan)), equal_nan=True)
    for actual, expected in zip((q, r), clean, strict=True):
        assert np.array_equal(np.delete(actual, 1, 0), np.delete(expected, 1, 0))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (0, 3, 2)])
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_empty_matrices_give_what_numpy_does(shape, mode):
    x = np.zeros(shape, np.float32)
    for actual, expected in zip(factors_of(x, mode), np.linalg.qr(x, mode), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(("dtype", "result"), [(np.int8, np.float32), (np.float16, np.float16)])
def test_other_dtypes_are_factored_in_f32(dtype, result):
    x = (10 * hard.gaussian((9, 5), np.float32)).astype(dtype)
    for actual, expected in zip(factors_of(x), factors_of(x.astype(np.float32)), strict=True):
        np.testing.assert_array_equal(actual, expected.astype(result), strict=True)


def test_a_view_is_factored_inside_a_pipeline():
    @wgrt.pipeline
    def rebuilt(x):
        result = xp.linalg.qr(2 * x.mT)
        return (result.Q @ result.R).mT / 2

    for x in hard.gaussian((2, 5, 9), np.float32):
        assert hard.residual_ratio(x, rebuilt(xp.asarray(x)).numpy()) < hard.THRESHOLD


def test_a_long_stack_is_cut_and_a_matrix_past_the_limit_is_refused(kernel_devices):
    with kernel_devices["cramped"].use():
        check_like_numpy(hard.gaussian((250, 9, 5), np.float32))
        with pytest.raises(wgrt.LimitError, match="qr: a 100x2 matrix needs"):
            xp.linalg.qr(xp.ones((100, 2)), mode="complete")


def test_bad_arguments_are_named():
    with pytest.raises(wgrt.ShapeError, match=r"qr: .*\(3,\)"):
        xp.linalg.qr(xp.ones(3))
    with pytest.raises(wgrt.ArgumentError, match="qr: mode must be 'reduced' or 'complete'"):
        xp.linalg.qr(xp.ones((3, 3)), mode="raw")
