import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import variants
from wgrt.checks.layout import transposition

LENGTHS = st.sampled_from([1, 2, 3, 4, 6, 8, 12, 33, 36, 260])
SHAPES = st.lists(LENGTHS, min_size=2, max_size=5).filter(lambda s: np.prod(s) < 30000).map(tuple)


@settings(max_examples=60)
@given(st.sampled_from(["native", "cramped"]), SHAPES, st.sampled_from(["f32", "u8"]), st.data())
def test_transposes_any_axes(kernel_devices, device, shape, dtype, data):
    axes = tuple(data.draw(st.permutations(range(len(shape)))))
    check_case(transposition(shape, dtype, axes), kernel_devices[device])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_transposing_keeps_every_bit_of_nans_and_subnormals(each_device, dtype):
    x = np.random.default_rng(0).bytes(36 * 40 * 8)
    x = np.frombuffer(x, dtype, 36 * 40).reshape(36, 40).copy()
    bits, infinity = x.view(f"u{x.itemsize}"), dtype(np.inf).view(f"u{x.itemsize}")
    bits[0], bits[1] = bits[0] | infinity, bits[1] & ~infinity
    for variant in variants(each_device):
        assert ops.transpose(x).numpy().tobytes() == x.T.tobytes(), variant


def test_transposes_in_place():
    values = np.arange(64, dtype=np.float32).reshape(8, 8)
    x = wgrt.array(values)
    ops.transpose(x, out=x)
    np.testing.assert_array_equal(x.numpy(), values.T)


@pytest.mark.parametrize("copying", [lambda x: ops.reshape(x, (4, 1)), ops.transpose])
def test_a_result_that_needs_no_reordering_is_still_a_copy(copying):
    x = wgrt.array(np.ones((1, 4), np.float32))
    result = copying(x)
    x.fill(7)
    np.testing.assert_array_equal(result.numpy(), np.ones((4, 1)))


@pytest.mark.parametrize(
    ("kernel", "params", "message"),
    [
        ("transpose", {"axes": (0,)}, r"\(0,\) must name each of the 2 axes of shape \(2, 3\)"),
        ("transpose", {"axes": (0, 0)}, r"\(0, 0\) repeat"),
        ("transpose", {"axes": (0, 2)}, "axis 2 is out of range"),
        ("reshape", {"shape": (4, -1)}, r"cannot reshape \(2, 3\) into \(4, -1\)"),
        ("reshape", {"shape": (-1, -1)}, "cannot reshape"),
    ],
)
def test_bad_input_raises_at_the_call(kernel, params, message):
    with pytest.raises(wgrt.ShapeError, match=f"^{kernel}: .*{message}"):
        wgrt.submit(kernel, wgrt.zeros((2, 3)), **params)
