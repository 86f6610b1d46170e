"""Promotion, `astype`, the questions about dtypes, and the inspection namespace."""

import itertools
import operator

import numpy as np
import pytest

import wgrt
from wgrt import xp
from wgrt.dtypes import DTYPES

pytestmark = pytest.mark.one_driver

PYTHON_NUMBERS = [True, 1, 1.0, 1j]
SINGLE = {xp.float64: xp.float32, xp.complex128: xp.complex64}


def dtype_or_refusal(function, *operands):
    try:
        return function(*operands).dtype.name
    except TypeError:
        return "refused"


def empty(dtype):
    """It is planned like any other, and compiles nothing."""
    return xp.zeros(0, dtype=dtype)


def expected_dtype(function, a, b):
    """NumPy's, except that only a float dtype brings double precision, and complex has no order."""
    name = dtype_or_refusal(function, a, b)
    kinds = {np.result_type(each).kind for each in (a, b)}
    if name == "refused" or (function is operator.lt and "c" in kinds):
        return "refused"
    has_float_dtype = any(hasattr(each, "dtype") and each.dtype.kind in "fc" for each in (a, b))
    is_default = function is operator.truediv or kinds & {"f", "c"}
    if is_default and not has_float_dtype:
        return SINGLE.get(np.dtype(name), np.dtype(name)).name
    return name


@pytest.mark.parametrize(
    "name", ["add", "sub", "truediv", "floordiv", "mod", "pow", "and_", "lshift", "eq", "lt"]
)
def test_operators_promote_as_in_numpy(name):
    function = getattr(operator, name)
    for dtype in DTYPES:
        x, host = empty(dtype), np.zeros(0, dtype)
        others = [(empty(each), np.zeros(0, each)) for each in DTYPES]
        others += [(each, each) for each in [*PYTHON_NUMBERS, *(d.type(1) for d in DTYPES)]]
        for other, on_host in others:
            expected = expected_dtype(function, host, on_host)
            assert dtype_or_refusal(function, x, other) == expected, (dtype, on_host)
        for number in [*PYTHON_NUMBERS, np.int64(1), np.float64(1)]:
            expected = expected_dtype(function, number, host)
            assert dtype_or_refusal(function, number, x) == expected, (number, dtype)


def test_result_type_and_can_cast_agree_with_the_operations():
    for a, b in itertools.product(DTYPES, DTYPES):
        dtype = (empty(a) + empty(b)).dtype
        assert xp.result_type(a, b) == xp.result_type(empty(a), b.type(1)) == dtype
        assert xp.can_cast(a, b) is xp.can_cast(empty(a), b) is (dtype == b)
    for dtype, number in itertools.product(DTYPES, PYTHON_NUMBERS):
        assert xp.result_type(number, dtype) == (empty(dtype) + number).dtype


@pytest.mark.parametrize("traced", [False, True])
def test_equal_numbers_of_other_types_do_not_share_a_plan(traced):
    numbers = [0.1, np.float64(0.1), np.float32(0.1), np.float16(0.1), 0.2, np.float64(0.2)]
    numbers += [2, np.int64(2), np.int8(2), 2.0, 3, np.int64(3), True, np.True_, 1]

    def products(x):
        return [x * number for number in numbers]

    for host in (np.float32([1, 3, 5]), np.int8([1, 3, 50])):
        results = (wgrt.pipeline(products) if traced else products)(xp.asarray(host))
        for number, result in zip(numbers, results, strict=True):
            dtype = expected_dtype(operator.mul, host, number)
            expected = np.multiply(host, number, dtype=dtype)
            np.testing.assert_array_equal(result.numpy(), expected, strict=True)


def test_astype_copies_unless_it_is_asked_not_to():
    x = xp.asarray([1.5, -2.5, 300])
    assert xp.astype(x, xp.float32, copy=False) is x
    copy = xp.astype(x, xp.float32)
    copy += 1
    assert x.tolist() == [1.5, -2.5, 300]
    assert xp.astype(x[::-1], xp.int8, copy=False).tolist() == [127, -2, 1]


def test_astype_moves_to_a_device(kernel_devices):
    device = kernel_devices["baseline"]
    moved = xp.astype(xp.asarray([1, 2, 3])[::2], xp.float64, device=device)
    assert (moved.device, moved.dtype, moved.tolist()) == (device, xp.float64, [1, 3])


def test_limits_are_python_numbers():
    limits = xp.finfo(empty(xp.complex64))
    assert (limits.bits, limits.eps, limits.dtype) == (32, 2**-23, xp.float32)
    assert limits.smallest_normal == limits.tiny == 2**-126
    assert type(limits.max) is float and limits.min == -limits.max == -(2**128 - 2**104)
    limits = xp.iinfo(xp.uint64)
    assert (limits.bits, limits.min, limits.max, limits.dtype) == (64, 0, 2**64 - 1, xp.uint64)


def test_kinds_are_those_of_numpy():
    names = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric"]
    for kind in [*names, "complex floating", ("bool", xp.float16), xp.int8]:
        assert [xp.isdtype(d, kind) for d in DTYPES] == [np.isdtype(d, kind) for d in DTYPES]


def test_the_inspection_namespace(kernel_devices):
    info = xp.__array_namespace_info__()
    assert info.capabilities()["max dimensions"] == 8
    assert info.dtypes() == np.__array_namespace_info__().dtypes()
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    made = [xp.asarray(number).dtype for number in (1.0, 1j, 1)]
    assert list(info.default_dtypes().values()) == [*made, xp.argmax(xp.asarray([1.0])).dtype]
    with kernel_devices["baseline"].use() as device:
        assert info.default_device() is device is info.devices()[0]
    with wgrt.Device() as device:
        listed = info.devices()
    assert {device, *kernel_devices.values()} <= set(listed) and len(set(listed)) == len(listed)
    assert device not in info.devices()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: xp.finfo(xp.int8), TypeError, "finfo: int8 is not a float"),
        (lambda: xp.iinfo(xp.bool), TypeError, "iinfo: bool is not an integer"),
        (lambda: xp.isdtype(xp.bool, ("bool", "real")), ValueError, "isdtype: kind must be"),
        (lambda: xp.result_type(), ValueError, "result_type: at least one"),
        (lambda: xp.can_cast(xp.int8, "text"), TypeError, "can_cast: dtype 'text'"),
        (lambda: xp.astype(empty(xp.complex64), xp.float32), TypeError, "astype: .* imaginary"),
        (lambda: xp.astype(empty(xp.int8), xp.int8, device="cpu"), ValueError, "astype: device"),
        (lambda: xp.__array_namespace_info__().dtypes(device=0), ValueError, "dtypes: device"),
    ],
)
def test_errors_name_the_function(call, error, message):
    with pytest.raises(error, match=f"^{message}") as caught:
        call()
    assert isinstance(caught.value, wgrt.Error)
