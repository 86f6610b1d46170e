import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import Random
from wgrt.checks.indexing import joining, slicing, taking

LENGTHS = st.sampled_from([1, 2, 3, 4, 8, 33, 36, 260])
SHAPES = st.lists(LENGTHS, min_size=1, max_size=4).filter(lambda s: np.prod(s) < 20000).map(tuple)
DEVICES = st.sampled_from(["native", "cramped"])
DTYPES = st.sampled_from(["f32", "u8"])
CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@settings(max_examples=60)
@given(DEVICES, SHAPES, DTYPES, st.data())
def test_slices_as_numpy_does(kernel_devices, device, shape, dtype, data):
    index = data.draw(basic_indices(shape, allow_newaxis=True, max_dims=8))
    check_case(slicing(Random(shape, dtype), index), kernel_devices[device])


@settings(max_examples=30)
@given(DEVICES, SHAPES, DTYPES, st.data())
def test_takes_along_any_axis(kernel_devices, device, shape, dtype, data):
    axis = data.draw(st.integers(0, len(shape) - 1))
    indices = Random((data.draw(st.integers(1, 9)),), "i32", -shape[axis] - 1, shape[axis])
    check_case(taking(Random(shape, dtype), indices, axis), kernel_devices[device])


@settings(max_examples=30)
@given(DEVICES, SHAPES, DTYPES, st.lists(st.integers(0, 9), max_size=3), st.data())
def test_concatenates_along_any_axis(kernel_devices, device, shape, dtype, lengths, data):
    axis = data.draw(st.integers(0, len(shape) - 1))
    shapes = [(*shape[:axis], length, *shape[axis + 1 :]) for length in (*lengths, shape[axis])]
    check_case(joining([Random(each, dtype) for each in shapes], axis), kernel_devices[device])


def test_brackets_slice_any_axis_in_and_out_of_a_pipeline():
    def corner(x):
        return x[:, 0] + x[::-1, -1, ::-1]

    for function in (corner, wgrt.pipeline(corner)):
        np.testing.assert_array_equal(function(wgrt.array(CUBE)).numpy(), corner(CUBE))


@pytest.mark.parametrize("indices", [[2, 0], [[1], [-1]], (1,), range(3), [], 2, np.int64(-1)])
def test_take_accepts_python_indices(indices):
    expected = np.take(CUBE, np.array(indices, int), axis=1)
    np.testing.assert_array_equal(ops.take(CUBE, indices, axis=1).numpy(), expected, strict=True)


def test_an_index_out_of_range_gives_nan_or_zero():
    indices = np.array([2, 3, -3, -4])
    floats = ops.take(np.array([5.0, 6.0, 7.0]), indices)
    np.testing.assert_array_equal(floats.numpy(), [7, np.nan, 5, np.nan])
    np.testing.assert_array_equal(ops.take(np.array([5, 6, 7]), indices).numpy(), [7, 0, 5, 0])


def test_concatenates_into_a_buffer_that_it_reads():
    x = wgrt.array(np.arange(8, dtype=np.float32))
    ops.concatenate((x[5:], x[:5]), out=x)
    np.testing.assert_array_equal(x.numpy(), np.roll(np.arange(8), 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x[:, 3], IndexError, r"index 3 .* axis 1 of shape \(2, 3, 4\)"),
        (lambda x: x[0, 0, 0, 0], IndexError, "4 indices are too many"),
        (lambda x: x[..., 0, ...], IndexError, "only one ellipsis"),
        (lambda x: x[:, ::0], ValueError, "step cannot be zero"),
        (lambda x: x[:, 0.5:], TypeError, "slice indices must be integers"),
        (lambda x: x[:, True], TypeError, "not bool"),
        (lambda x: x[[0, 1]], TypeError, r"not list; ops\.take"),
        (lambda x: x[:, np.array([0, 1])], TypeError, r"ops\.take"),
        (lambda x: x[np.array([True, False])], TypeError, r"ops\.take"),
        (lambda x: x[x], TypeError, r"ops\.take"),
        (lambda x: x[(None,) * 6], wgrt.LimitError, "rank 9"),
        (lambda x: ops.take(x, x), wgrt.DTypeError, "take: indices must be integers, not f32"),
        (lambda x: ops.take(x, [0.5]), TypeError, r"take: indices must be .* not \[0.5\]"),
        (lambda x: ops.take(x, 24), IndexError, "index 24 is out of range"),
        (lambda x: ops.take(x, [0], axis=3), wgrt.ShapeError, "take: axis 3"),
        (lambda x: ops.take(x[:0], [0], axis=0), wgrt.ShapeError, "take: axis 0 .* is empty"),
        (lambda x: ops.concatenate([]), TypeError, "concatenate: .* at least one"),
        (lambda x: ops.concatenate(x), TypeError, "must be a list or tuple"),
        (lambda x: ops.concatenate([x, 1]), TypeError, r"arrays\[1\] must be a buffer"),
        (lambda x: ops.concatenate([x, x[:1]], 1), wgrt.ShapeError, r"\[1\] .* \(1, 3, 4\)"),
        (lambda x: ops.concatenate([x, x[0]]), wgrt.ShapeError, r"\[1\] has shape \(3, 4\)"),
    ],
)
def test_bad_input_raises_at_the_call(call, error, message):
    with pytest.raises(error, match=message):
        call(wgrt.array(CUBE))
