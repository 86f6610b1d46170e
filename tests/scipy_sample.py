"""Calls SciPy on NumPy's arrays and on `xp`'s, and compares.

It is for a new process, since SciPy reads `SCIPY_ARRAY_API` when it is imported.
"""

import numpy as np
from scipy import fft, integrate, interpolate, ndimage, signal, special, stats
from scipy.spatial.transform import Rotation

import wgrt
from wgrt import xp

# Each takes two vectors of 12. These never read an array, and so can be traced.
TRACEABLE = {
    "tmean": lambda x, y: stats.tmean(x, (0.2, 0.8)),
    "rfft": lambda x, y: fft.rfft(x),
    "trapezoid": lambda x, y: integrate.trapezoid(y, x),
}
OTHERS = {
    "ttest_ind": lambda x, y: stats.ttest_ind(x, y).pvalue,
    "erf": lambda x, y: special.erf(x),
    "gaussian_filter": lambda x, y: ndimage.gaussian_filter(x[::-1], 1.0),
    "lfilter": lambda x, y: signal.lfilter(x[:3], y[:1], y),
}
# NumPy's results are float64 whatever the arguments. `xp` has their digits if that is its default.
IN_DOUBLE_PRECISION = {
    "rankdata": lambda x, y: stats.rankdata(x) / 3,
    "Rotation": lambda x, y: Rotation.from_quat(x.reshape(3, 4)).inv().as_quat(),
    "RBFInterpolator": lambda x, y: interpolate.RBFInterpolator(
        x.reshape(6, 2), y[:6], kernel="linear"
    )(y.reshape(6, 2)),
}


def compare(name, call, dtype, is_traced=False):
    vectors = np.random.default_rng(0).random((2, 12), dtype)
    expected = call(*vectors)
    got = (wgrt.pipeline(call) if is_traced else call)(*map(xp.asarray, vectors))
    assert isinstance(got, xp.Array), name
    tolerance = 100 * np.finfo(dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(got.numpy(), expected, 0, tolerance, err_msg=name, strict=True)


def compare_in_single_precision():
    for name, call in (TRACEABLE | OTHERS).items():
        compare(name, call, np.float32, is_traced=name in TRACEABLE)


def compare_in_double_precision():
    for name, call in IN_DOUBLE_PRECISION.items():
        compare(name, call, np.float64)
