"""`buffer[index] = value`, writes to sliced copies, and buffers as others' data."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

import wgrt
from wgrt import ops


@settings(max_examples=120)
@given(data=st.data(), dtype=st.sampled_from([np.uint8, np.float32, np.int64]))
def test_any_basic_index_is_assigned_as_in_numpy(data, dtype):
    shape = data.draw(arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=12))
    index = data.draw(arrays.basic_indices(shape, allow_newaxis=True))
    expected = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    x, picked = wgrt.array(expected), expected[index].shape
    own = [data.draw(st.sampled_from([n, n, 1])) for n in picked[data.draw(st.integers(0, 2)) :]]
    value = (99 + np.arange(np.prod(own))).reshape(own).astype(dtype)
    x[index] = data.draw(st.sampled_from([np.asarray, wgrt.array]))(value)
    expected[index] = value
    assert_array_equal(x.numpy(), expected)


def test_numbers_overlaps_and_augmented_assignment(each_device):
    def change(x):
        x[:, 0] = 5
        x[1, 2] = 7
        x[::-1] = x
        x[:, 1:] += x[:, :-1]
        x[3:9, ::-1] = x[0]
        x[9:] = [[1] * 100]

    expected = np.arange(10_000, dtype=np.float32).reshape(100, 100)
    x, traced = wgrt.array(expected), wgrt.array(expected)
    for run, each in ((change, expected), (change, x), (wgrt.pipeline(change), traced)):
        run(each)
    assert_array_equal(x.numpy(), expected)
    assert_array_equal(traced.numpy(), expected)


@pytest.mark.parametrize(
    ("index", "value", "error", "message"),
    [
        (np.s_[:, 0], [1, 2, 3], wgrt.ShapeError, r"\(3,\), which does not broadcast to \(2,\)"),
        (np.s_[:, 0], np.zeros(2), wgrt.DTypeError, "does not fit"),
        (np.s_[:, 0], 300, wgrt.ArgumentError, "does not fit u8"),
        (np.s_[0, 3], 1, IndexError, "out of range"),
        (np.array([0, 1]), 1, wgrt.ArgumentError, "not an array"),
    ],
)
def test_a_bad_assignment_changes_nothing(index, value, error, message):
    x = wgrt.zeros((2, 3), "u8")
    with pytest.raises(error, match=message):
        x[index] = value
    assert not x.numpy().any()


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x[:, 0].fill(5),
        lambda x: x[:, 0].write([5, 5]),
        lambda x: ops.add(x[:, 1], 5, out=x[:, 0]),
        lambda x: x[0, 1:].__setitem__(slice(None), 7),
        lambda x: x[:, 1:].reshape(-1)[0].fill(5),
        lambda x: wgrt.Pipeline().add("neg", x[:, 1], out=x[:, 0]),
        lambda x: x[::-1].map("rw"),
    ],
)
def test_a_write_to_a_sliced_copy_warns_once(write):
    x = wgrt.zeros((2, 3))
    with pytest.warns(RuntimeWarning, match=r"copy.*x\[index\] = \.\.\.") as caught:
        write(x)
    assert [each.filename for each in caught] == [__file__] and not x.numpy().any()
    x[:, 0].copy().fill(5).result()


def test_big_endian_bytes_give_their_values():
    assert wgrt.from_bytes(struct.pack(">2i", 1, 2), 2, ">i4").numpy().tolist() == [1, 2]
    assert wgrt.from_bytes(struct.pack(">d", 0.1), (), np.dtype(">f8")).numpy() == 0.1
    with pytest.raises(wgrt.DTypeError, match="big-endian"):
        wgrt.zeros(1).view(">i4")


def test_other_libraries_can_tell_a_vector_from_a_list_of_them():
    x = wgrt.array([1.0, 2.0])
    assert x.to_numpy().tolist() == [1, 2] == [each.numpy() for each in x]
    assert np.iterable(x) and not np.iterable(x[0])
