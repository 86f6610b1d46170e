"""`WGRT_DEFAULT_FLOAT`, which is read at import."""

import os

import pytest
from support import run_script

pytestmark = pytest.mark.one_driver

IN_DOUBLE_PRECISION = """
from wgrt import xp

for source in [
    "xp.asarray([0.1, 2])", "xp.asarray(0.1j)", "xp.asarray([])", "xp.asarray([n[0], 0.1])",
    "xp.zeros(2)", "xp.empty(0)", "xp.ones(2)", "xp.eye(2)", "xp.full(2, 0.1)",
    "xp.arange(0.1, 1, 0.3)", "xp.linspace(0, 1, 4)", "xp.where(n > 1, 0.1, 0.2)",
    "n / 7", "n * 0.1", "n * 0.1j", "xp.sqrt(n)", "xp.mean(n)", "xp.var(n)",
    "xp.astype(n, xp.float32) * 0.1",
]:
    got, expected = (eval(source, {"xp": m, "n": m.asarray([1, 2, 4])}) for m in (xp, np))
    np.testing.assert_allclose(got.numpy(), expected, rtol=1e-15, strict=True, err_msg=source)

assert xp.random.default_rng(0).random(2).dtype == np.float64
defaults = xp.__array_namespace_info__().default_dtypes()
assert (defaults["real floating"], defaults["complex floating"]) == (np.float64, np.complex128)

whole = wgrt.array([1, 2])
of_buffers = [wgrt.array([0.1]), wgrt.zeros(1), whole / 3, whole * 0.5, ops.reduce_mean(whole)]
assert [each.dtype for each in of_buffers] == [np.float32] * 5
"""


def run_with(default, source):
    return run_script(source, env=os.environ | {"WGRT_DEFAULT_FLOAT": default})


def test_float64_gives_numpy_s_dtypes_and_digits_and_leaves_buffers_alone():
    result = run_with("float64", IN_DOUBLE_PRECISION)
    assert result.returncode == 0, result.stderr


def test_another_value_is_refused():
    assert "must be float32 or float64, not 'double'" in run_with("double", "").stderr
