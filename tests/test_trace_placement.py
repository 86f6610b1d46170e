"""One trace serves arguments wherever they lie, and overlapping ones still give right results."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import wgrt
from wgrt import ops

# Rows that start where a binding may, on a word, and inside a word.
ROWS = pytest.mark.parametrize(("width", "dtype"), [(128, "int32"), (5, "int32"), (7, "uint8")])


def counting(function, **options):
    """The pipeline, and a list with an item for each time that it was traced."""
    traces = []
    return wgrt.pipeline(lambda *inputs: traces.append(1) or function(*inputs), **options), traces


def table(rows, width, dtype):
    values = np.random.default_rng(rows).integers(0, 100, (rows, width), dtype)
    return values, wgrt.array(values)


@ROWS
def test_rows_of_any_buffer_share_a_trace(each_device, width, dtype):
    double, traces = counting(lambda x: x * 2 + 1)
    for length in (1, 3, 6):
        values, rows = table(length, width, dtype)
        assert_array_equal([double(row).numpy() for row in rows], values * 2 + 1)
    assert len(traces) == 1


def test_a_trace_outlasts_more_rows_than_there_are_plans():
    double, traces = counting(lambda x: x * 2)
    values, rows = table(100, 64, "int32")
    assert_array_equal([double(row).numpy() for row in rows], values * 2)
    assert len(traces) == 1 and len(double._plans) <= 64
    double.release()
    double(rows[0])
    assert len(traces) == 2


@ROWS
def test_rows_given_as_out_share_a_trace(each_device, width, dtype):
    double, traces = counting(lambda x: x * 2)
    values, rows = table(6, width, dtype)
    for source, target in [(0, 1), (1, 2), (5, 4), (2, 0)]:
        out = rows[target]
        assert double(rows[source], out=out) is out
        values[target] = values[source] * 2
        assert_array_equal(rows.numpy(), values)
    assert_array_equal(double(rows[3], out=wgrt.zeros(width, dtype)).numpy(), values[3] * 2)
    assert len(traces) == 1


@ROWS
@pytest.mark.parametrize("fuse", [True, False])
def test_two_rows_of_one_buffer_are_updated_in_place(each_device, width, dtype, fuse):
    def step(a, b):
        before = a * 3
        a += b
        b *= a
        return before - b

    traced, traces = counting(step, fuse=fuse)
    values, rows = table(5, width, dtype)
    for first, second in [(0, 1), (1, 2), (4, 3), (0, 4)]:
        result = traced(rows[first], rows[second])
        assert_array_equal(result.numpy(), step(values[first], values[second]))
        assert_array_equal(rows.numpy(), values)
    assert len(traces) == 1


@ROWS
def test_windows_that_overlap_alike_share_a_trace(each_device, width, dtype):
    def step(a, b):
        before = b + 1
        a += 5
        return before * b

    traced, traces = counting(step)
    values, rows = table(6, width, dtype)
    for shift, count in [(1, 1), (0, 2), (2, 3)]:
        for first in range(3):
            a, b = slice(first, first + 2), slice(first + shift, first + shift + 2)
            assert_array_equal(traced(rows[a], rows[b]).numpy(), step(values[a], values[b]))
        assert len(traces) == count
    assert_array_equal(rows.numpy(), values)


@ROWS
def test_rows_of_a_closed_over_buffer_that_is_only_read_share_a_trace(each_device, width, dtype):
    values, rows = table(4, width, dtype)
    centre, traces = counting(lambda row: row - rows[0])
    assert_array_equal([centre(row).numpy() for row in rows], values - values[0])
    assert len(traces) == 1


@ROWS
@pytest.mark.parametrize("writes_argument", [True, False])
def test_only_a_row_that_is_also_closed_over_and_written_is_traced_again(
    each_device, width, dtype, writes_argument
):
    def step(row, fixed):
        written, read = (row, fixed) if writes_argument else (fixed, row)
        before = read * 2
        written += 1
        return before + read

    values, rows = table(4, width, dtype)
    traced, traces = counting(lambda row: step(row, rows[1]))
    for index in (0, 1, 2, 3, 1, 0):
        assert_array_equal(traced(rows[index]).numpy(), step(values[index], values[1]))
    assert_array_equal(rows.numpy(), values)
    assert len(traces) == 2


def test_kernels_with_shaders_of_their_own_move_too(each_device):
    swap = wgrt.Kernel("""
        @group(0) @binding(0) var<storage, read_write> a: array<u32>;
        @group(0) @binding(1) var<storage, read_write> b: array<u32>;
        @compute @workgroup_size(1) fn main() { let old = a[0]; a[0] = b[0]; b[0] = old; }""")

    def work(image, matrix, a, b):
        swap(out=(a, b), threads=1)
        grey = ops.grayscale(ops.blur(image))
        return grey, ops.reduce_sum(ops.transpose(matrix) @ matrix[:, 1:], axis=0)

    random = np.random.default_rng(0)
    images = wgrt.array(random.integers(0, 255, (3, 5, 7, 3), np.uint8))
    matrices = wgrt.array(random.integers(0, 9, (3, 3, 3)).astype(np.float32))
    items, spare = wgrt.array(np.uint32([0, 1, 2, 3])), wgrt.zeros(2, "u32")
    traced, traces = counting(work)
    for at in range(3):
        results = traced(images[at], matrices[at], items[at : at + 1], items[at + 1 : at + 2])
        expected = work(images[at].copy(), matrices[at].copy(), spare[:1], spare[1:])
        for result, wanted in zip(results, expected, strict=True):
            assert_array_equal(result.numpy(), wanted.numpy())
    assert items.numpy().tolist() == [1, 2, 3, 0] and len(traces) == 1


def test_empty_and_released_views():
    add, rows = wgrt.pipeline(lambda a, b: a + b), wgrt.zeros((4, 3))
    assert add(rows[1:1], rows[4:]).numpy().shape == (0, 3)
    add(rows[0], rows[1])
    released = rows[2]
    released.release()
    with pytest.raises(wgrt.BufferReleasedError):
        add(rows[0], released)


_START = st.sampled_from([0, 1, 3, 6, 7, 12, 128, 131, 134])
_STEP = st.tuples(st.sampled_from(["new", "update", "assign"]), *[st.integers(0, 99)] * 2)


@settings(max_examples=40)
@given(
    st.lists(_STEP, min_size=1, max_size=6),
    st.lists(st.tuples(_START, _START, _START), min_size=2, max_size=4),
    _START,
    st.sampled_from(["uint8", "int32"]),
)
def test_random_traces_on_windows_of_one_buffer(kernel_devices, steps, calls, fixed, dtype):
    def work(memory, *windows):
        values = [*windows, memory[fixed : fixed + 6]]
        for name, first, second in steps:
            a, b = values[first % len(values)], values[second % len(values)]
            if name == "new":
                values.append(a * 3 + b)
            elif name == "update":
                a -= b
            else:
                a[1:] = b[:-1]
        return values[-1] + values[0]

    expected = np.arange(140, dtype=dtype)
    with kernel_devices["cramped"].use():
        memory = wgrt.array(expected)
    traced = wgrt.pipeline(lambda *windows: work(memory, *windows))
    for starts in calls:
        a, b, out = (slice(start, start + 6) for start in starts)
        traced(memory[a], memory[b], out=memory[out])
        expected[out] = work(expected, expected[a], expected[b])
        assert_array_equal(memory.numpy(), expected)
