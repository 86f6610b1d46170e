"""What the table of cases does not cover for pooling: refusals, any geometry, size and fusion."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import wgrt
from wgrt import ops, xp
from wgrt.checks.pooling import avg_pooled, max_pooled

pytestmark = pytest.mark.one_driver

REFERENCES = {ops.max_pool2d: max_pooled, ops.avg_pool2d: avg_pooled}
each_kernel = pytest.mark.parametrize("kernel", REFERENCES, ids=lambda kernel: kernel.name)


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def check(kernel, x, **params):
    assert REFERENCES[kernel](x, **params).mismatch(kernel(x, **params).numpy()) is None


@each_kernel
@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": noise(4, 5, 5)}, wgrt.ShapeError, r"x must be .*\(4, 5, 5\)"),
        ({"x": noise(1, 1, 0, 5), "padding": 2}, wgrt.ShapeError, "no pixels"),
        ({"x": noise(1, 1, 5, 5) > 0}, wgrt.DTypeError, "x must be .*not bool"),
        ({"x": noise(1, 1, 5, 5) * 1j}, wgrt.DTypeError, "x must be .*not c64"),
        ({"kernel_size": 0}, wgrt.ArgumentError, "kernel_size must be at least 1, not 0"),
        ({"kernel_size": (1, 2, 3)}, wgrt.ArgumentError, r"kernel_size must .*\(1, 2, 3\)"),
        ({"kernel_size": (2, 6)}, wgrt.ShapeError, "spans 2x6 pixels.*only 5x5"),
        ({"kernel_size": 10**30, "stride": 1}, wgrt.ShapeError, "only 5x5"),
        ({"stride": 0}, wgrt.ArgumentError, "stride must be at least 1, not 0"),
        ({"stride": 2**31}, wgrt.LimitError, r"under 2\*\*31"),
        ({"padding": (0, 0, 0, 3)}, wgrt.ArgumentError, "less than the window of 3x3"),
        ({"ceil_mode": "yes"}, wgrt.ArgumentError, "ceil_mode must be True or False"),
    ],
)
def test_bad_arguments_are_named(kernel, changes, error, message):
    params = {"x": noise(1, 4, 5, 5), "kernel_size": 3, **changes}
    with pytest.raises(error, match=f"{kernel.name}.*{message}"):
        kernel(params.pop("x"), **params)


def test_integers_have_no_mean():
    with pytest.raises(wgrt.DTypeError, match=r"avg_pool2d.*not u8; use .astype\('f32'\)"):
        ops.avg_pool2d(np.ones((1, 1, 2, 2), np.uint8), 2)


@pytest.mark.parametrize(
    ("kernel", "taps", "params", "expected"),
    [
        (ops.max_pool2d, 2, {}, [2, 4]),
        (ops.max_pool2d, 2, {"ceil_mode": True}, [2, 4, 5]),
        (ops.max_pool2d, 2, {"stride": 1, "dilation": 3}, [4, 5]),
        (ops.max_pool2d, 6, {"ceil_mode": True}, [5]),
        # A fourth window would start in the padding.
        (ops.max_pool2d, 2, {"padding": (0, 1), "ceil_mode": True}, [1, 3, 5]),
        (ops.avg_pool2d, 2, {"padding": (0, 1)}, [0.5, 2.5, 4.5]),
        (ops.avg_pool2d, 2, {"padding": (0, 1), "count_include_pad": False}, [1, 2.5, 4.5]),
        # The last has 4, 5, a zero of the padding, and a tap that does not count.
        (ops.avg_pool2d, 4, {"padding": (0, 1), "ceil_mode": True}, [1.5, 3]),
    ],
)
def test_the_arguments_mean_what_they_do_in_pytorch(kernel, taps, params, expected):
    result = kernel(np.float32([[[[1, 2, 3, 4, 5]]]]), (1, taps), **params).numpy()
    np.testing.assert_allclose(result, [[[expected]]], rtol=3e-7)


@st.composite
def calls(draw):
    def pair(*values):
        return np.array([draw(st.sampled_from(values)) for _ in range(2)])

    kernel = draw(st.sampled_from(list(REFERENCES)))
    taps, dilation = pair(1, 2, 3, 4, 9, 67), pair(1, 2) if kernel is ops.max_pool2d else 1
    span = (taps - 1) * dilation + 1
    before, after = (np.minimum(pair(0, 1, 40), span - 1) for _ in range(2))
    size = span + pair(0, 1, 6, 70) - before - after
    assume(size.min() > 0)
    params = {
        "kernel_size": taps.tolist(),
        "stride": pair(1, 2, 3, 16).tolist(),
        "padding": [*before, *after],
        "ceil_mode": draw(st.booleans()),
    }
    if kernel is ops.max_pool2d:
        params["dilation"] = dilation.tolist()
    else:
        params["count_include_pad"] = draw(st.booleans())
    return kernel, noise(1, 2, *size), params


@settings(max_examples=20)
@given(calls())
def test_any_geometry_is_right_on_a_cramped_device(kernel_devices, call):
    kernel, x, params = call
    with kernel_devices["cramped"].use():
        check(kernel, x, **params)


def test_one_window_may_be_past_the_binding_limit(kernel_devices):
    with kernel_devices["cramped"].use():
        check(ops.max_pool2d, noise(1, 1, 3, 12007), kernel_size=3, stride=1, dilation=(1, 6001))


@pytest.mark.parametrize("axis", [2, 3])
def test_a_long_window_is_right_and_takes_few_passes(axis):
    taps, values = 100_003, noise(200_000) + 1
    x, kernel_size = np.moveaxis(values.reshape(1, 1, 1, -1), 3, axis), np.roll((1, taps), axis + 1)
    moving_mean = wgrt.pipeline(lambda x: ops.avg_pool2d(x, kernel_size.tolist(), stride=1))
    means = moving_mean(x).numpy()
    totals = np.cumsum([0, *values], dtype=np.float64)
    np.testing.assert_allclose(means.ravel(), (totals[taps:] - totals[:-taps]) / taps, rtol=1e-6)
    assert len(moving_mean.steps) <= 12


def test_a_window_that_is_nearly_all_padding_costs_only_its_pixels():
    x = noise(1, 2, 3, 4)
    result = ops.max_pool2d(x, 2**30 + 1, stride=1, padding="same").numpy()
    np.testing.assert_array_equal(result, np.broadcast_to(x.max((2, 3), keepdims=True), x.shape))


@each_kernel
def test_views_and_formulas_join_the_dispatch(kernel):
    # Small integers in windows of four, so that the means are exact.
    x, skip = np.round(noise(2, 3, 9, 18) * 8), np.round(noise(2, 3, 4, 8) * 8)
    block = wgrt.pipeline(lambda x, skip: kernel(ops.relu(x[:, ::-1, 1:, 2:]), 2) * 2 + skip)
    pooled = REFERENCES[kernel](np.maximum(x[:, ::-1, 1:, 2:], 0), kernel_size=2).values
    np.testing.assert_array_equal(block(x, skip).numpy(), pooled * 2 + skip)
    assert len(block.steps) == 1


def test_an_array_that_is_a_view_gives_an_array():
    x = noise(1, 6, 8, 3)
    result = ops.max_pool2d(xp.permute_dims(xp.asarray(x), (0, 3, 1, 2)), 2)
    assert isinstance(result, xp.Array)
    assert max_pooled(x.transpose(0, 3, 1, 2), kernel_size=2).mismatch(np.asarray(result)) is None
