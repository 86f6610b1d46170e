"""How array-api-compat sees arrays, which decides the branches of libraries; array-api-extra."""

import array_api_compat as compat
import array_api_extra as xpx
import numpy as np
import pytest

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver
VALUES = np.array([0.5, -2, 3, 0.5, -1, 4], np.float32)


def test_an_array_is_recognized():
    x = xp.zeros((2, 3))
    assert compat.array_namespace(x, 1.0, None) is xp and compat.is_writeable_array(x)
    assert compat.size(x) == 6 and compat.device(x) is wgrt.device()
    assert compat.to_device(x, compat.device(x)) is x


def test_arrays_are_lazy_and_shapes_fixed_only_in_a_trace():
    seen = []

    def look(x):
        able = xp.__array_namespace_info__().capabilities()
        seen.append(
            (compat.is_lazy_array(x), able["boolean indexing"], able["data-dependent shapes"])
        )
        return x + 1

    x = xp.asarray(VALUES)
    for function in (wgrt.pipeline(look), look):
        assert function(x).tolist() == (VALUES + 1).tolist()
    assert seen == [(True, False, False), (False, True, True)]


def of_positives(x):
    return xpx.apply_where(x > 0, (x,), lambda each: each * each, fill_value=-1)


@pytest.mark.parametrize("call", [of_positives, xpx.nunique])
def test_extra_takes_masks_or_does_without_them_in_a_pipeline(call):
    for function in (call, wgrt.pipeline(call)):
        got = function(xp.asarray(VALUES)).numpy()
        np.testing.assert_array_equal(got, call(VALUES), strict=True)


def test_extra_does_without_masks_in_a_capture():
    x = xp.asarray(VALUES)
    with wgrt.Stream() as stream, stream.capture() as recorded:
        got = of_positives(x)
    recorded()
    np.testing.assert_array_equal(got.numpy(), of_positives(VALUES), strict=True)
