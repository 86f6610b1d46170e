import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import Case, Random, variants
from wgrt.checks.normalization import REFERENCES

LENGTHS = st.sampled_from([1, 2, 3, 4, 5, 8, 17, 64, 67, 132, 1031, 4100])
SHAPES = st.lists(LENGTHS, min_size=1, max_size=4).filter(lambda s: np.prod(s) < 30000).map(tuple)
DEVICES = st.sampled_from(["native", "cramped"])


def case(kernel, *inputs, **params):
    return Case(kernel, inputs, params, reference=REFERENCES[kernel])


@settings(max_examples=20)
@given(DEVICES, SHAPES, st.data())
def test_softmax_on_any_axis(kernel_devices, device, shape, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    check_case(case("softmax", Random(shape, "f32", -20, 20), axis=axis), kernel_devices[device])


@settings(max_examples=20)
@given(DEVICES, SHAPES, st.data())
def test_layer_norm_from_any_axis(kernel_devices, device, shape, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    inputs = Random(shape), Random(shape[axis:]), Random(shape[axis:])
    check_case(case("layer_norm", *inputs, axis=axis), kernel_devices[device])


@pytest.mark.parametrize("length", [4096, 1_000_000])
def test_softmax_of_a_steadily_rising_row_stays_accurate(kernel_devices, length):
    rising = np.linspace(0, [0.9, 5, 300], length, axis=1, dtype=np.float32).copy()
    check_case(case("softmax", rising), kernel_devices["native"])


@pytest.mark.parametrize("length", [4096, 100_000])
def test_layer_norm_is_unmoved_by_a_large_mean(fresh_device, length):
    x = np.random.default_rng(0).normal(40000, 1, (8, length)).astype(np.float32)
    exact = REFERENCES["layer_norm"](x).values
    for variant in variants(fresh_device):
        # The mean itself cannot be nearer than its last place.
        assert np.abs(ops.layer_norm(x).numpy() - exact).max() <= np.spacing(x.max()), variant


def test_layer_norm_runs_with_four_bindings():
    with wgrt.Device(limits={"max-storage-buffers-per-shader-stage": 4}) as device:
        inputs = Random((2, 70000)), Random((70000,)), Random((70000,))
        check_case(case("layer_norm", *inputs), device)


def test_a_scaled_and_masked_softmax_is_one_dispatch(fresh_device):
    @wgrt.pipeline
    def attention(scores, mask):
        return ops.softmax(scores * 0.125 + mask)

    scores = np.random.default_rng(0).normal(0, 9, (2, 3, 16, 16)).astype(np.float32)
    mask = np.triu(np.full((16, 16), -np.inf, np.float32), 1)
    result = attention(scores, mask).numpy()
    assert fresh_device.stats().dispatches == 1
    assert REFERENCES["softmax"](scores * 0.125 + mask).mismatch(result) is None


def test_a_residual_layer_norm_is_one_dispatch(fresh_device):
    @wgrt.pipeline
    def block(x, residual):
        return ops.layer_norm(x + residual)

    x, residual = np.random.default_rng(0).random((2, 5, 384), np.float32)
    result = block(x, residual).numpy()
    assert fresh_device.stats().dispatches == 1
    assert REFERENCES["layer_norm"](x + residual).mismatch(result) is None


@pytest.mark.parametrize("kernel", ["softmax", "layer_norm"])
def test_in_place_equals_out_of_place(kernel):
    x = wgrt.array(np.random.default_rng(0).random((7, 33), np.float32))
    expected = wgrt.submit(kernel, x).output.numpy()
    wgrt.submit(kernel, x, out=x)
    np.testing.assert_array_equal(x.numpy(), expected)


@pytest.mark.parametrize(
    ("kernel", "specs", "params", "error", "message"),
    [
        ("softmax", [((2, 3), "i32")], {}, wgrt.DTypeError, "x must be .* not i32"),
        ("softmax", [((2, 3),)], {"axis": -3}, wgrt.ShapeError, r"axis -3 .* \(2, 3\)"),
        ("softmax", [((),)], {}, wgrt.ShapeError, r"axis -1 .* \(\)"),
        ("layer_norm", [((2, 3),), ((2,),)], {}, wgrt.ShapeError, r"weight .*\(2,\).*\(3,\)"),
        ("layer_norm", [((3,),), ((3,),), ((3,), "u8")], {}, wgrt.DTypeError, "bias .* not u8"),
        ("layer_norm", [((3,),)], {"eps": -1}, ValueError, "eps must be at least 0, not -1"),
    ],
)
def test_bad_input_raises_at_the_call(kernel, specs, params, error, message):
    with pytest.raises(error, match=f"^{kernel}: .*{message}"):
        wgrt.submit(kernel, *(wgrt.zeros(*spec) for spec in specs), **params)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_layer_norm_at_the_edges_of_precision(each_device, dtype):
    large = 2.0 ** (np.finfo(dtype).nmant + 1)
    rows = np.array([[large, large + 2] * 4, [1e30] * 8], dtype)
    np.testing.assert_allclose(ops.layer_norm(rows).numpy(), [[-1, 1] * 4, [0] * 8], atol=1e-5)
    tiny = ops.layer_norm(np.array([1e-30, 3e-30], dtype), eps=1e-40).numpy()
    np.testing.assert_allclose(tiny, [-1e-10, 1e-10], rtol=1e-5)
