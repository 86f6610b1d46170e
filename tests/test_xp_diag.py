"""`xp.diag`."""

import numpy as np
import pytest

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver


@pytest.mark.parametrize("k", [0, 2, -1, 9])
@pytest.mark.parametrize("shape", [(3,), (0,), (3, 4), (0, 2)])
def test_it_is_numpy_s(shape, k):
    values = np.random.default_rng(0).integers(1, 99, shape, np.int32)
    got = xp.diag(xp.asarray(values)[::-1], k)
    np.testing.assert_array_equal(got.numpy(), np.diag(values[::-1], k), strict=True)


def test_in_a_pipeline_an_infinity_stays_on_the_diagonal():
    round_trip = wgrt.pipeline(lambda x: xp.diag(xp.diag(x)))
    assert round_trip(xp.asarray([[np.inf, 1], [2, 3]])).tolist() == [[np.inf, 0], [0, 3]]


@pytest.mark.parametrize("shape", [(), (2, 2, 2)])
def test_other_ranks_are_refused(shape):
    with pytest.raises(ValueError, match="diag: v must be a vector or a matrix"):
        xp.diag(xp.zeros(shape))
