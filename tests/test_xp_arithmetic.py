"""`xp`'s operators and exact functions. `checks/exact.py` has their values in each dtype."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver

ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"]
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]
LEFT, RIGHT = np.int32([[7, -9, 4], [0, 5, -2]]), np.int32([1, 2, 4])


def assert_same(actual, expected):
    assert type(actual) is xp.Array
    assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
def test_an_operator_takes_any_array_on_either_side(name):
    function = getattr(operator, f"__{name}__")
    expected = function(LEFT, RIGHT)
    for convert in (xp.asarray, wgrt.array, np.asarray):
        assert_same(function(xp.asarray(LEFT), convert(RIGHT)), expected)
        assert_same(function(convert(LEFT), xp.asarray(RIGHT)), expected)


def test_lists_and_numbers_may_be_on_either_side():
    x = xp.asarray(RIGHT)
    assert_same([9, 8, 7] - x, [9, 8, 7] - RIGHT)
    assert_same(x - (9, 8, 7), RIGHT - (9, 8, 7))
    assert_same(9 // x, 9 // RIGHT)
    assert_same(np.int64(9) % x, np.int64(9) % RIGHT)
    for actual, expected in zip(
        divmod(x, -3) + divmod(7, x), divmod(RIGHT, -3) + divmod(7, RIGHT), strict=True
    ):
        assert_same(actual, expected)


def test_a_list_beside_float64_keeps_its_digits():
    x = xp.zeros(1, dtype=xp.float64)
    assert (x + [0.1]).tolist() == xp.add([0.1], x).tolist() == [0.1]  # noqa: RUF005


def test_another_class_may_answer():
    class Other:
        def __radd__(self, x):
            return "answered"

    x = xp.asarray(RIGHT)
    assert x + Other() == operator.iadd(x, Other()) == "answered"
    assert operator.eq(x, None) is False
    for refused in (lambda: x * "a", lambda: x @ 2, lambda: divmod(None, x), lambda: hash(x)):
        with pytest.raises(TypeError, match=r"unsupported operand|unhashable|0-d"):
            refused()


@pytest.mark.parametrize("name", ARITHMETIC)
def test_an_operator_in_place_writes_through_a_view(name):
    function, x, expected = getattr(operator, f"i{name}"), xp.asarray(LEFT), LEFT.copy()
    view = x[:, ::-1]
    assert function(view, RIGHT) is view
    function(expected[:, ::-1], RIGHT)
    assert_same(x, expected)


def test_elements_that_share_memory_are_updated_once():
    x = xp.asarray(RIGHT)
    wide = xp.broadcast_to(x, (2, 3))
    wide += 1
    wide *= [1, 2, 3]
    assert_same(x, np.int32([2, 6, 15]))
    with pytest.raises(ValueError, match=r"^subtract: the values differ"):
        wide -= LEFT


def shift_and_mirror(x, wide):
    x[1:] += x[:-1]
    x -= x[::-1]
    x *= x[3]
    x[::2] += wide[::2]
    square = x[:9].reshape(3, 3)
    square += square.T
    square @= square
    return x


@pytest.mark.parametrize("traced", [False, True])
def test_operands_in_place_may_overlap_and_be_wider(each_device, traced):
    values, wide = np.arange(6001, dtype=np.int32) ** 2, np.arange(6001) * (2**31 + 1)
    x = xp.asarray(values)
    (wgrt.pipeline(shift_and_mirror) if traced else shift_and_mirror)(x, xp.asarray(wide))
    assert_same(x, shift_and_mirror(values, wide))


def test_matrices_multiply_from_either_side():
    x = xp.asarray(LEFT)
    assert_same(x @ RIGHT, LEFT @ RIGHT)
    assert_same([1, 2] @ x, [1, 2] @ LEFT)


def test_bool_is_added_and_multiplied_as_in_numpy():
    a, b = np.bool_([0, 0, 1, 1]), np.bool_([0, 1, 0, 1])
    for function in (operator.add, operator.mul, operator.xor, operator.lshift):
        assert_same(function(xp.asarray(a), xp.asarray(b)), function(a, b))
    assert_same(xp.square(a), np.square(a))


def test_comparisons_are_by_value():
    small, large = xp.asarray(np.uint8([0, 255])), xp.asarray(np.uint64([1, 2**64 - 1]))
    assert (small < 256).tolist() == (small > -1).tolist() == [True, True]
    assert (large > xp.asarray([1, -1])).tolist() == [False, True]
    assert (large == np.int64(-1)).tolist() == [False, False]
    assert (xp.asarray([2**24 + 1]) > 2.0**24).tolist() == [True]
    assert (xp.asarray([2.0**24]) < np.int64(2**24 + 1)).tolist() == [True]


def test_logic_takes_each_operand_by_itself():
    x = xp.asarray(np.uint8([0, 3]))
    for true in (256, 1e-60, -1, float("nan"), 1j):
        assert xp.logical_and(x, true).tolist() == [False, True]
    assert xp.logical_or(0.0, x).tolist() == [False, True]


def test_float32_division_gives_the_bits_of_numpy(each_device):
    a, b = np.random.default_rng(0).standard_normal((2, 6001), np.float32)
    assert_same(xp.asarray(a) / b, a / b)
    assert_same(xp.asarray(a) / 3, a / 3)
    assert_same(xp.reciprocal(a), 1 / a)


def test_the_number_after_zero_is_above_it():
    least = xp.nextafter(xp.zeros(1), 1)
    assert (least > 0).tolist() == [True] and xp.maximum(least, 0).tolist() == [2**-149]


@pytest.mark.parametrize("traced", [False, True])
def test_the_longest_remainders_can_be_summed(traced):
    def total(x):
        return xp.sum(x % 3e-300 / 3e-300)

    x = np.linspace(1e300, 9e300, 4096)
    actual = (wgrt.pipeline(total) if traced else total)(xp.asarray(x))
    assert float(actual) == pytest.approx(np.sum(x % 3e-300 / 3e-300), rel=4e-15)


@pytest.mark.parametrize(
    ("x", "bounds", "expected"),
    [
        (np.uint8([0, 9, 255]), (-5, 300), np.uint8([0, 9, 255])),
        (np.uint8([0, 9, 255]), (np.int64(1), None), np.uint8([1, 9, 255])),
        (np.uint8([0, 9, 255]), ([-1, 10, 0], [256, 256, 7]), np.uint8([0, 10, 7])),
        (np.uint64([0, 2**64 - 1]), ([1, -1], None), np.uint64([1, 2**64 - 1])),
        (np.int32([0, 9]), (0.5, 3), np.float32([0.5, 3])),
        (np.int32([0, 9]), (5, 1), np.int32([1, 1])),
        (np.int32([0, 9]), (None, None), np.int32([0, 9])),
        (np.float32([0, 9, np.nan]), (np.float64(1), 2), np.float32([1, 2, np.nan])),
        (np.float32([9]), (None, np.float64([[np.nan], [2]])), np.float32([[np.nan], [2]])),
    ],
)
def test_clip_keeps_the_dtype_unless_a_bound_is_of_a_higher_kind(x, bounds, expected):
    assert_same(xp.clip(xp.asarray(x), *bounds), expected)


def test_clip_takes_new_bounds_around_the_ends_of_a_dtype():
    values = np.int8([-128, -100, 0, 127])
    x = xp.asarray(values)
    for low, high in [(-127, 126), (-128, 127), (-129, 128), (-100, 100), (-200, 100), (0, 0)]:
        assert_same(xp.clip(x, min=low, max=high), np.clip(values, max(low, -128), min(high, 127)))


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("f + xp.zeros(2)", ValueError, r"add: .* broadcast; got float32 \(3,\) and float32 \(2,"),
        ("u * 300", OverflowError, "multiply: the scalar 300 does not fit uint8"),
        ("xp.clip(u, 300)", OverflowError, "clip: the scalar 300 does not fit uint8"),
        ("i ** -1", ValueError, "pow: .*negative"),
        ("f & 1", TypeError, r"bitwise_and: takes bool or integers, not float32 \(3,\)"),
        ("i << np.uint64(1)", TypeError, "bitwise_left_shift: .* which promote to float64"),
        ("b - b", TypeError, "subtract: .* use \\^"),
        ("-b", TypeError, "negative: .* use ~"),
        ("f < 1j", TypeError, "less: .* and a Python complex; take xp.real"),
        ("xp.clip(f * 1j, 0)", TypeError, r"clip: .* not complex64 \(3,\)"),
        ("i /= 2", TypeError, r"divide: int64 \(3,\) and a Python int give float32 \(3,\)"),
        ("u += i", TypeError, "add: .* cannot be stored in place"),
        ("b //= b", TypeError, "floor_divide: .* give int8"),
        ("f += xp.zeros((1, 3))", ValueError, r"add: in place, .* and float32 \(1, 3\)"),
        ("f += xp.zeros(2)", ValueError, "add: in place, .* must broadcast"),
        ("f @= f", ValueError, r"matmul: .* give float32 \(\)"),
        ("f + [[1], [2, 3]]", ValueError, "add: .*ragged"),
    ],
)
def test_errors_name_the_function_and_the_operands(source, error, message):
    dtypes = {"f": xp.float32, "i": xp.int64, "u": xp.uint8, "b": xp.bool}
    arrays = {name: xp.zeros(3, dtype=dtype) for name, dtype in dtypes.items()}
    with pytest.raises(error, match=f"^{message}") as caught:
        exec(source, {"xp": xp, "np": np, **arrays})
    assert isinstance(caught.value, wgrt.Error)
