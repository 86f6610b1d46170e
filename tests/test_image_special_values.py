"""An infinite or NaN sample reaches only the results that truly depend on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgrt
from wgrt import ops
from wgrt.checks.case import variants

CUBE = np.stack(np.meshgrid(*[np.linspace(0, 0.9, 24, dtype=np.float32)] * 3, indexing="ij"), -1)


@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        ("blur", {"radius": 1}),
        ("blur", {"sigma": 2, "radius": 4}),
        ("blur", {"sigma": 4, "radius": 10}),
        ("sharpen", {"sigma": 0.5}),
        ("resize", {"size": (40, 23), "filter": "bilinear"}),
        ("resize", {"size": (13, 90), "filter": "box"}),
    ],
)
@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_a_filter_spreads_it_no_further_than_any_other_sample(kernel, params, value):
    impulse = np.zeros((40, 44, 3), np.float32)
    impulse[19, 21, 1] = 1
    for variant in variants(wgrt.device()):
        support = wgrt.lookup(kernel)(impulse, **params).numpy() != 0
        result = wgrt.lookup(kernel)(np.where(impulse, value, impulse), **params).numpy()
        assert_array_equal(~np.isfinite(result), support, variant)


@pytest.mark.parametrize("table", [CUBE, wgrt.Lut(CUBE), CUBE[range(24), range(24), range(24)]])
def test_a_lut_gives_an_infinite_sample_the_table_s_edge(each_device, table):
    pixel = np.float32([[[np.inf, 0.5, -np.inf]]])
    assert_allclose(ops.lut(pixel, table).numpy(), [[[0.9, 0.45, 0]]], atol=2e-6)
    assert_array_equal(ops.lut(pixel, table, strength=0).numpy(), pixel)
    assert_allclose(ops.lut(pixel, table, 0.5).numpy(), [[[np.inf, 0.475, -np.inf]]], atol=2e-6)


def test_grayscale_keeps_infinity():
    pixels = np.where(np.eye(3), np.inf, 0).astype(np.float32)[None]
    assert (ops.grayscale(pixels).numpy() == np.inf).all()
