"""`xp.median`."""

import numpy as np
import pytest

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver
VALUES = np.random.default_rng(0).random((3, 4, 5), np.float32)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 1, -1, (2, 0), ()])
def test_it_is_numpy_s(axis, keepdims):
    values = VALUES.copy()
    values[0, 0, :2] = np.inf if axis is None else np.nan, -np.inf
    got = xp.median(xp.asarray(values)[::-1], axis, keepdims=keepdims)
    expected = np.median(values[::-1], axis, keepdims=keepdims)
    np.testing.assert_array_equal(got.numpy(), expected, strict=True)


def test_in_a_pipeline_integers_give_floats_and_do_not_wrap():
    got = wgrt.pipeline(lambda x: xp.median(x))(xp.asarray([255, 0, 253, 254], dtype=xp.uint8))
    assert (got.dtype, got.item()) == (xp.float32, 253.5)


def test_of_no_values_it_is_nan_and_of_one_that_value():
    np.testing.assert_array_equal(xp.median(xp.zeros((2, 0)), axis=1).numpy(), [np.nan, np.nan])
    assert xp.median(xp.zeros((2, 0)), axis=0).shape == (0,) and xp.median(1.5).item() == 1.5


def test_a_bad_axis_is_refused_by_name():
    with pytest.raises(IndexError, match=r"^median: .*\(2,\)"):
        xp.median(xp.zeros(2), axis=1)
