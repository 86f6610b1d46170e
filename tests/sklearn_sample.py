"""Calls scikit-learn on NumPy's arrays and on `xp`'s, and compares.

It is for a new process, since SciPy reads `SCIPY_ARRAY_API` when it is imported.
"""

import pickle

import numpy as np
from sklearn import config_context, metrics
from sklearn.linear_model import Ridge
from sklearn.preprocessing import MinMaxScaler

from wgrt import xp


def saved_and_loaded(model):
    return pickle.loads(pickle.dumps(model))


# Each takes a matrix of 48 by 4, a target, and labels of 0 and 1.
IN_SINGLE_PRECISION = {
    "Ridge": lambda x, y, labels: Ridge(solver="svd").fit(x, y).predict(x),
    "roc_curve": lambda x, y, labels: metrics.roc_curve(labels, y)[1],
}
IN_DOUBLE_PRECISION = {
    "MinMaxScaler": lambda x, y, labels: saved_and_loaded(MinMaxScaler().fit(x)).transform(x),
    "rbf_kernel": lambda x, y, labels: metrics.pairwise.rbf_kernel(x),
}


def compare(name, call, dtype):
    rng = np.random.default_rng(0)
    data = rng.random((48, 4), dtype), rng.random(48, dtype), rng.integers(2, size=48)
    with config_context(array_api_dispatch=False):
        expected = call(*data)
    with config_context(array_api_dispatch=True):
        got = call(*map(xp.asarray, data))
    assert isinstance(got, xp.Array), name
    tolerance = 100 * np.finfo(dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(got.numpy(), expected, 0, tolerance, err_msg=name, strict=True)


def compare_all():
    for calls, dtype in (IN_SINGLE_PRECISION, np.float32), (IN_DOUBLE_PRECISION, np.float64):
        for name, call in calls.items():
            compare(name, call, dtype)
