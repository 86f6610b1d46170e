"""Indexing an `xp.Array`, reading and assigning, against NumPy."""

import numpy as np
import pytest
from numpy import s_
from numpy.testing import assert_array_equal
from support import held

import wgrt
from wgrt import xp
from wgrt.errors import AxisError

pytestmark = pytest.mark.one_driver

ROWS, COLUMNS = np.int32([[2], [0], [-1]]), np.int32([3, -5, 3, 1])
MASK = np.arange(20).reshape(4, 5) % 3 == 0
KEYS = [
    s_[1, ::-2, None],
    s_[..., -2],
    s_[ROWS],
    s_[:, COLUMNS % 4],
    s_[ROWS, :, COLUMNS],
    s_[:, ROWS, COLUMNS],
    s_[:, ROWS, ..., COLUMNS],
    s_[1, :, COLUMNS],
    s_[None, ..., 1, COLUMNS],
    s_[:, ROWS, None, COLUMNS],
    s_[np.array(1, np.int32), 1:],
    s_[:, MASK],
    s_[0, MASK, None],
    s_[MASK[0, :3], ::2, COLUMNS[:1]],
    s_[ROWS, MASK],
    s_[np.array(True)],
    s_[..., np.array(False), 0],
    s_[:, COLUMNS[:0]],
]


def on_device(key):
    items = key if isinstance(key, tuple) else (key,)
    return tuple(xp.asarray(each) if isinstance(each, np.ndarray) else each for each in items)


def counting(*shape, dtype=np.int32):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def assert_same(actual, expected):
    assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize("key", KEYS, ids=lambda key: " ".join(str(key).split()))
def test_a_key_reads_and_writes_what_it_does_in_numpy(key):
    for own_key in (key, on_device(key)):
        whole = counting(5, 5, 6)
        memory = xp.asarray(whole)
        expected, x = whole[::-1, 1:, ::2].T, memory[::-1, 1:, ::2].T
        assert_same(x[own_key], expected[key])
        values = -counting(*expected[key].shape)
        x[own_key] = xp.asarray(values)
        expected[key] = values
        assert_same(memory, whole)
        xp.add_at(x, own_key, values)
        np.add.at(expected, key, values)
        assert_same(memory, whole)
        x[own_key] = expected[key] = 7
        assert_same(memory, whole)


def test_a_known_pattern_serves_other_integers_offsets_and_dtypes():
    for dtype in (np.uint8, np.float64):
        expected = counting(3, 4, 5, dtype=dtype)
        x = xp.asarray(expected)
        for first, second in [(0, 0), (2, -1), (-3, 3)]:
            assert_same(x[first][second], expected[first][second])
            assert_same(x[first, ..., None, second], expected[first, ..., None, second])
            assert_same(x[first, 2:2], expected[first, 2:2])
        with pytest.raises(IndexError, match="index 3 is out of range"):
            x[3]
    assert x[1:].shape == (2, 4, 5) and x[1].shape == (4, 5) and x[True].shape == (1, 3, 4, 5)
    with pytest.raises(TypeError):
        x[1.0:]


def test_lists_and_objects_with_index_are_indices():
    class Two:
        def __index__(self):
            return 2

    expected = counting(4, 3)
    x = xp.asarray(expected)
    for key in (Two(), s_[Two() :, np.int8(1)], [], [[0], [3]], ((0, 1),), range(2), [True] * 4):
        assert_same(x[key], expected[key])
    x[Two()][0] = expected[2, 0] = -1
    assert_same(x, expected)


@pytest.mark.parametrize(
    ("key", "problem"),
    [
        ([0, 4], "index 4 is out of range"),
        (s_[:, np.array([-4])], "index -4 is out of range"),
        (np.array([2**64 - 1], np.uint64), "out of range"),
        (s_[[0, 1], [0, 1, 2]], "do not broadcast"),
        (np.ones(3, bool), r"mask of shape \(3,\)"),
        (s_[[0], 0, 0], "too many"),
        (s_[..., [0], ...], "one ellipsis"),
        (1.0, "not float"),
        ([0.0], "not list of float64"),
        ([[0], [0, 1]], "ragged"),
        ("a", "not str"),
    ],
)
def test_a_wrong_key_on_the_host_raises(key, problem):
    x = xp.zeros((4, 3))
    for use in (lambda: x[key], lambda: x.__setitem__(key, 1), lambda: xp.add_at(x, key, 1)):
        with pytest.raises(IndexError, match=problem):
            use()


def test_wrong_values_raise():
    x, mask = xp.zeros((4, 3), dtype=xp.uint8), xp.asarray([True, False, True, False])
    with pytest.raises(wgrt.ShapeError, match=r"setitem: .*\(3, 3\).*\(2, 3\)"):
        x[mask] = xp.zeros((3, 3))
    with pytest.raises(OverflowError, match=r"^setitem: the value 256 does not fit uint8"):
        x[[0]] = 256
    with pytest.raises(wgrt.DTypeError, match="add_at: values of float32"):
        xp.add_at(x, [0], 0.5)
    for endless in (range(10**30), np.broadcast_to(0, 2**40)):
        with pytest.raises(wgrt.LimitError, match="getitem"):
            x[endless]
        with pytest.raises(wgrt.LimitError, match="add_at"):
            xp.add_at(x, [0], endless)
    with pytest.raises(IndexError, match="empty axis"):
        x[:0][xp.asarray([0])]


@pytest.mark.parametrize("each_device", ["native", "cramped"], indirect=True)
def test_an_index_on_the_device_that_is_out_of_range_touches_nothing(each_device):
    rows = xp.asarray([0, 1, 3, -4, 2**32, 2**32 + 1, -(2**63), 1, 2])
    columns = xp.asarray([4, -5, 0, 0, 0, 1, 0, 2**63 - 1, 3])
    expected = counting(5, 4, dtype=np.float32)
    memory = xp.asarray(expected)
    x = memory[1:4]
    assert_same(x[rows, columns], np.float32([*[np.nan] * 8, 15]))
    assert_same(xp.take_along_axis(x, columns[None, :2]), np.full((3, 2), np.nan, np.float32))
    x[rows, columns] = xp.arange(9.0)
    xp.add_at(x, (rows, columns), 100)
    expected[3, 3] = 108
    assert_same(memory, expected)


@pytest.mark.parametrize("each_device", ["cramped"], indirect=True)
def test_values_and_indices_may_be_views_of_the_target(each_device):
    expected = np.random.default_rng(0).permutation(5003).astype(np.int32)
    x = xp.asarray(expected)
    x[x[:-1]] = x[:0:-1]
    expected[expected[:-1].copy()] = expected[:0:-1].copy()
    assert_same(x, expected)
    xp.add_at(x, x, x)
    np.add.at(expected, expected.copy(), expected.copy())
    assert_same(x, expected)


@pytest.mark.parametrize("each_device", ["cramped"], indirect=True)
def test_a_target_may_start_inside_an_element_of_its_memory(each_device):
    raw = wgrt.array(np.zeros(3 + 4 * 40 + 1, np.uint8))
    x = xp.asarray(raw[3:-1].view("f32"))
    x[xp.asarray([39, 0, 39])] = [1, 2, 3]
    xp.add_at(x, np.arange(40) // 20 * 39, 1)
    assert raw.numpy().tobytes() == bytes(3) + np.float32([22, *[0] * 38, 23]).tobytes() + bytes(1)


def test_new_numbers_are_assigned_as_the_first_was():
    expected = counting(3, 4, dtype=np.float32)
    x, integers = xp.asarray(expected), xp.zeros(2, dtype=xp.int32)
    for number in (1.5, 2.5, -7.25):
        for array in (x, expected):
            array[0], array.T[array.T > 8] = number, 9 * number
            array[2] += 9
        integers[0], integers[1] = number, int(number) * 3
        assert_same(x, expected)
        assert integers.tolist() == [int(number), int(number) * 3]


def test_assignment_keeps_every_bit_of_what_it_moves_and_of_its_neighbours():
    bits = np.uint16([0x7C01, 0xFFFF, 0x0001, 0x8000, 0x7D55])
    x = xp.asarray(bits.view(np.float16))
    x[1:][xp.asarray([0, 0])] = x[3:]
    x[xp.asarray([False, False, False, True, False])] = x[0]
    assert_array_equal(x.numpy().view(np.uint16), bits[[0, 4, 2, 0, 4]])


def test_many_entries_keep_the_bits_that_they_move_and_those_that_they_miss():
    generator = np.random.default_rng(2)
    bits, values = generator.integers(0, 2**16, (2, 20_001), np.uint16)
    indices = generator.integers(0, 7000, values.size)
    memory = xp.asarray(bits.view(np.float16))
    memory[-3:1:-3][xp.asarray(indices)] = xp.asarray(values.view(np.float16))
    view = bits[-3:1:-3]
    view[indices[indices < view.size]] = values[indices < view.size]
    assert_array_equal(memory.numpy().view(np.uint16), bits)


def test_a_few_elements_of_a_large_view_cost_only_their_own(fresh_device):
    x, indices = xp.zeros((2**10, 2**10)), xp.asarray([5, 3, 5])
    x.numpy()
    x[1:, ::2][indices, indices] = xp.asarray([1.0, 2.0, 3.0])
    xp.add_at(x[1:, ::2], (indices, indices), 1)
    assert x[1:, ::2][indices, indices].tolist() == [5, 3, 5]
    assert fresh_device.memory().peak < 1.1 * x.nbytes


def test_only_a_mask_whose_count_matters_blocks():
    def program(space, x, mask, row):
        x[mask] = 5
        x[x[:, 0] > 5, 1:] = space.asarray([1, 2], dtype=x.dtype)
        x[row] = x[[row, 0], 0].sum()
        x[[True, False, False, True]] += 1
        return x[row, ::-1]

    expected, mask, row = counting(4, 3), counting(4, 3) % 5 == 0, np.array(1)
    x, traced_x, arguments = xp.asarray(expected), xp.asarray(expected), on_device((mask, row))
    with held():
        result = program(xp, x, *arguments)
    traced = wgrt.pipeline(lambda *inputs: program(xp, *inputs))(traced_x, *arguments)
    for each in (result, traced):
        assert_same(each, program(np, expected.copy(), mask, row))
    program(np, expected, mask, row)
    assert_same(x, expected)
    assert_same(traced_x, expected)

    x[x > 5] += 1
    expected[expected > 5] += 1
    assert_same(x, expected)
    with pytest.raises(wgrt.CaptureError, match="getitem"):
        wgrt.pipeline(lambda x: x[x > 0])(x)
    with pytest.raises(wgrt.CaptureError, match="setitem"):
        wgrt.pipeline(lambda x: x.__setitem__(x > 0, x[0]))(x)


def test_a_trace_updates_its_own_temporaries_in_order():
    def program(space, x, indices):
        y = x * 2
        before = y + 1
        y[indices] = y[:3] + x[:3]
        y += 1
        z = space.zeros(6, dtype=x.dtype)
        (np.add.at if space is np else xp.add_at)(z, indices + 1, before[3:] * 3)
        return y + before + z

    x, indices = counting(6, dtype=np.float32), np.array([4, 0, 4])
    traced = wgrt.pipeline(lambda *inputs: program(xp, *inputs))
    for _ in range(2):
        assert_same(traced(*on_device((x, indices))), program(np, x, indices))


def test_a_write_through_a_broadcast_view_lands_unless_it_conflicts():
    row = xp.zeros(3, dtype=xp.int32)
    x = xp.broadcast_to(row, (4, 3))
    x[...] = 5
    assert row.tolist() == [5, 5, 5]
    x[:2] = xp.broadcast_to(xp.asarray([1, 2, 3]), (2, 3))
    assert row.tolist() == [1, 2, 3]
    x[:, [2, 0]] = [7, 8]
    assert row.tolist() == [8, 2, 7]
    x[xp.asarray(counting(4, 3) == 4)] = 9
    assert row.tolist() == [8, 9, 7]
    x[[0, 3], [0, 0]] = [1, 2]
    assert row.tolist() == [2, 9, 7]
    for key in (s_[:, 0], s_[:, [0]]):
        with pytest.raises(wgrt.ArgumentError, match="share memory"):
            x[key] = counting(*x[key].shape)


def test_iteration_and_in():
    x = xp.asarray(counting(3, 2))
    assert [row.tolist() for row in x] == [[0, 1], [2, 3], [4, 5]]
    assert 5 in x and 6 not in x and [9, 3] in x and "a" not in x and 1 in x[0, 1]
    with pytest.raises(TypeError, match="0-d"):
        iter(x[0, 0])


def test_take_and_take_along_axis():
    expected = counting(3, 4, 5).T
    x = xp.asarray(counting(3, 4, 5)).T
    for indices, axis in [(ROWS, 1), (COLUMNS * 9, None), (-1, -1), ([], 0)]:
        assert_same(xp.take(x, indices, axis=axis), np.take(expected, indices, axis))
    for indices, axis in [(ROWS[None], 1), (COLUMNS[:, None, None], 0), (COLUMNS, None)]:
        taken = np.take_along_axis(expected, indices, axis)
        assert_same(xp.take_along_axis(x, xp.asarray(indices), axis=axis), taken)
    with pytest.raises(IndexError, match="take: index 60"):
        xp.take(x, [60])
    with pytest.raises(IndexError, match="index 3"):
        xp.take_along_axis(x, [[[3]]])
    with pytest.raises(AxisError, match="take: axis 3"):
        xp.take(x, [0], axis=3)
    with pytest.raises(wgrt.ShapeError, match=r"take_along_axis: .*\(5, 4, 3\).*\(1,\)"):
        xp.take_along_axis(x, [0])


@pytest.mark.parametrize("length", [7, 2000])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_add_at_counts_every_value_where_all_indices_are_equal(length, dtype):
    count, value = 70_001, 3 if dtype is np.float32 else -(2**33) - 1
    x = xp.zeros(length, dtype=dtype)
    xp.add_at(x, xp.full(count, 5), value)
    assert_same(x, (np.arange(length) == 5).astype(dtype) * dtype(count * value))


def test_add_at_rounds_only_the_sum_and_takes_any_list():
    x, integers = xp.asarray([-60000, 1], dtype=xp.float16), xp.asarray([1, 2])
    with held():
        xp.add_at(x, [0], 70000.0)
        xp.add_at(integers, [], [])
        xp.add_at(integers, [0, 0], [integers[1], 5])
    assert x.tolist() == [10000, 1] and integers.tolist() == [8, 2]


def test_add_at_sums_more_values_than_a_cache_holds():
    generator = np.random.default_rng(3)
    indices, values = generator.integers(0, 5000, (2, 2**18 + 1))
    x = xp.zeros(5000)
    xp.add_at(x, indices, values.astype(np.float32))
    assert_same(x, np.bincount(indices, values).astype(np.float32))


@pytest.mark.parametrize("length", [7, 2000])
def test_add_at_gives_the_same_floats_each_time_and_leaves_the_others_alone(length):
    generator = np.random.default_rng(1)
    indices, values = generator.integers(2, length, 70_001), generator.random(70_001, np.float32)
    start = np.float32([-0.0, 1e-45, *[0] * (length - 2)])
    first, second = xp.asarray(start), xp.asarray(start)
    for x in (first, second):
        xp.add_at(x, indices, values)
    assert first.numpy().tobytes() == second.numpy().tobytes()
    assert first.numpy()[:2].tobytes() == start[:2].tobytes()
    exact, counts = np.bincount(indices, values, length), np.bincount(indices, None, length)
    assert (abs(first.numpy() - exact) <= counts * 2.0**-24 * exact)[2:].all()
