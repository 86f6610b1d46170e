"""What the two tables promise. `test_kernel_cases.py` runs each operation in each dtype."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import BASELINE

import wgrt
from wgrt import ops
from wgrt.checks.arithmetic import cast_case
from wgrt.checks.table import CASES
from wgrt.dtypes import DTYPES, dtype_name
from wgrt.ops.elementwise.rows import OPERATIONS

COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
PUBLIC_ROWS = [name for name in OPERATIONS if name in ops.__all__]
TWO_DEVICES = pytest.mark.parametrize("each_device", ["native", BASELINE], indirect=True)


@pytest.mark.parametrize(("name", "dtype"), list(itertools.product(PUBLIC_ROWS, DTYPES)), ids=str)
def test_an_operation_has_a_case_in_a_dtype_or_refuses_it(name, dtype):
    inputs = [case.values()[0] for case in CASES if case.kernel == name]
    if not any(getattr(each, "dtype", None) == dtype for each in inputs):
        with pytest.raises(wgrt.DTypeError, match=rf"{name}: .* must be .*not {dtype_name(dtype)}"):
            getattr(ops, name)(*[np.ones(3, dtype)] * len(OPERATIONS[name].operands))


@TWO_DEVICES
@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_casts_to_every_dtype(each_device, source):
    for dtype in DTYPES:
        case = cast_case(source, dtype)
        values = case.values()
        if source.kind == "c" and dtype.kind not in "bc":
            with pytest.raises(wgrt.DTypeError, match="would lose its imaginary part"):
                case.run(values)
        else:
            assert case.expected(values).mismatch(case.run(values).numpy()) is None, dtype


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_name_reads_back_as_its_dtype(dtype):
    assert wgrt.Spec(1, dtype_name(dtype)).dtype == wgrt.Spec(1, dtype.name).dtype == dtype


@pytest.mark.parametrize(
    ("a", "b", "dtype"),
    [
        ("bool", 1, "i64"),
        ("bool", True, "bool"),
        ("bool", 1.0, "f32"),
        ("bool", "u8", "u8"),
        ("int8", "u8", "i16"),
        ("u64", "i64", "f32"),
        ("i32", 1j, "c64"),
        ("f16", np.complex128(1j), "c64"),
        ("f64", 1j, "c128"),
        ("i64", "c64", "c64"),
        ("f64", "c64", "c128"),
    ],
)
def test_only_a_64_bit_float_operand_gives_a_64_bit_float(a, b, dtype):
    b = wgrt.zeros(1, b) if isinstance(b, str) else b
    assert (wgrt.zeros(1, a) + b).dtype == wgrt.Spec(1, dtype).dtype


@TWO_DEVICES
@pytest.mark.parametrize(
    ("a", "b"),
    [
        (np.int32([2**24, 2**24 + 1, -1]), np.float32([2**24] * 3)),
        (np.int32([-1, 0, 5]), np.uint32([2**32 - 1, 0, 4])),
        (np.int64([-1, 2**63 - 1, 2**63 - 1, 0]), np.uint64([2**64 - 1, 2**63, 2**63 - 1, 0])),
        (np.uint64([0, 2**64 - 128]), np.int8([-128, -128])),
        (np.uint8([0, 2, 3, 255]), 2.9999999999),
        (np.uint8([0, 255]), 300),
        (-1, np.uint8([0, 255])),
        (np.int64([2**63 - 1]), 2**63),
        (np.int64([0]), -(2**70)),
        (np.float32([0.1, 0.2]), 0.1),
        (np.array([True, False]), 1),
    ],
)
def test_comparisons_across_dtypes_give_numpy_s_answer(each_device, a, b):
    results = wgrt.pipeline(lambda a, b: [getattr(ops, name)(a, b) for name in COMPARISONS])(a, b)
    for name, result in zip(COMPARISONS, results, strict=True):
        assert_array_equal(result.numpy(), getattr(np, name)(a, b), name, strict=True)


def test_where_takes_any_condition_and_promotes_its_choices():
    condition = np.float32([0, -0.0, 1e-45, np.nan])
    assert_array_equal(
        ops.where(condition, 1.5, 2).numpy(), np.float32([2, 2, 1.5, 1.5]), strict=True
    )
    assert ops.where(condition, True, False).dtype == bool
    assert ops.where(False, np.int8([1]), np.uint8([200])).numpy().tolist() == [200]
    with pytest.raises(wgrt.ShapeError, match="where: shapes"):
        ops.where(condition, np.ones(3), 0)


def test_python_s_numbers_fit_their_own_kind_and_wider_ones():
    assert [wgrt.array([each]).dtype for each in (True, 1, 1.0, 1j)] == ["?", "i8", "f4", "c8"]
    z, flags = wgrt.zeros(3, "c64"), wgrt.zeros(3, bool)
    z.write([1, 2.5, 3j])
    flags.write([1, 0, 0])
    z[1:2], flags[::2] = -1j, True
    assert z.numpy().tolist() == [1, -1j, 3j] and flags.numpy().tolist() == [True, False, True]
    for call, error, message in [
        (lambda: flags.write([0, 1, 2]), wgrt.DTypeError, "does not fit bool"),
        (lambda: flags.fill(2), wgrt.ArgumentError, "does not fit bool"),
        (lambda: wgrt.zeros(3).fill(1j), wgrt.ArgumentError, "must be a real number"),
        (lambda: wgrt.zeros(1).write([1j]), wgrt.DTypeError, "does not fit f32"),
        (lambda: ops.blur(np.ones((2, 2), "f4"), sigma=1j), wgrt.ArgumentError, "real number"),
        (lambda: ops.clip(wgrt.zeros(1), 1j), wgrt.DTypeError, "not c64"),
        (lambda: z + Fraction(10**400), wgrt.ArgumentError, "too large"),
        (lambda: ops.less(flags, Fraction(10**400)), wgrt.ArgumentError, "too large"),
        (lambda: wgrt.reduction("x", "a + b", 1j), wgrt.ArgumentError, "identity"),
        (lambda: -flags, wgrt.DTypeError, "must be numbers, not bool"),
        (lambda: wgrt.zeros(1, "i8"), wgrt.DTypeError, "'int8' or 'i64'"),
        (lambda: ops.pad(z, [1, 2, 3]), wgrt.ShapeError, "no pair for each axis"),
        (lambda: ops.pad(z, -1), wgrt.ArgumentError, "at least 0"),
        (lambda: ops.reduce_max(z), wgrt.DTypeError, "not c64"),
        (lambda: ops.take(z, flags), wgrt.DTypeError, "must be integers"),
        (lambda: wgrt.elementwise("x")(z), wgrt.DTypeError, "not c64"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_any_byte_but_zero_is_true():
    flags = wgrt.array(np.uint8([0, 1, 2, 255])).view(bool)
    assert ops.reduce_sum(flags).numpy() == 3 and ops.equal(flags, True).numpy().sum() == 3


@TWO_DEVICES
def test_expressions_take_the_new_integers_and_give_bool(each_device):
    big = np.uint64([1, 2**63, 2**64 - 1])
    assert_array_equal(wgrt.elementwise("max(x, 2) - 1")(big).numpy(), np.maximum(big, 2) - 1)
    small = np.int8([-128, -3, 127])
    assert_array_equal(wgrt.elementwise("x * 2")(small).numpy(), small * 2, strict=True)
    assert_array_equal(wgrt.elementwise("x > 0", dtype=bool)(small).numpy(), small > 0, strict=True)
    assert wgrt.elementwise("x", dtype="int8")(np.float32([-300, 300])).numpy().tolist() == [
        -128,
        127,
    ]


def test_a_list_of_u64_is_kept_exactly():
    hashes = [2**63 + 12345, 7, 2**64 - 1]
    buffer = wgrt.array(hashes, "u64")
    assert buffer.numpy().tolist() == hashes
    buffer[::-1] = hashes
    assert buffer.numpy().tolist() == hashes[::-1]
    with pytest.raises(wgrt.ArgumentError, match="out of range"):
        wgrt.array([2**63, -1], "u64")


def test_a_bool_in_an_expression_is_wgsl_s_own():
    x, y = np.array([[True, True, False, False], [True, False, True, False]])
    assert_array_equal(wgrt.elementwise("x && !y", ["x", "y"])(x, y).numpy(), x & ~y, strict=True)
    for dtype in ("f32", "i64"):
        assert wgrt.elementwise("select(2, 5, x)", dtype=dtype)(y).numpy().tolist() == [5, 2, 5, 2]
    assert wgrt.reduction("!x", "a + b", 0)(x).numpy() == 2
    every = wgrt.reduction("x", "a && b", True, dtype=bool)
    for values in (np.int32([1, 2]), np.float32([0.5, 2]), np.int64([2**32]), np.int32([1, 0]), x):
        assert every(values).numpy() == values.all()


def test_a_shader_from_complex_numbers_to_floats_gives_floats():
    magnitude = wgrt.Kernel("""
        @group(0) @binding(0) var<storage> z: array<vec2f>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = dot(z[id.x], z[id.x]); }
    """)
    assert_array_equal(
        magnitude(np.complex64([3 + 4j, 2j])).numpy(), np.float32([25, 4]), strict=True
    )
