import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import Case, Random, variants
from wgrt.checks.reduction import REFERENCES
from wgrt.planning.uniform import as_divisor

LENGTHS = st.sampled_from([1, 2, 3, 4, 5, 8, 17, 64, 67, 130, 1031])
SHAPES = st.lists(LENGTHS, min_size=1, max_size=5).filter(lambda s: np.prod(s) < 40000).map(tuple)
DEVICES = st.sampled_from(["native", "cramped"])


@settings(max_examples=30)
@given(DEVICES, SHAPES, st.data(), st.booleans())
def test_sums_on_any_axes(kernel_devices, device, shape, data, keepdims):
    axis = tuple(data.draw(st.sets(st.integers(-len(shape), -1))))
    params = {"axis": axis, "keepdims": keepdims}
    case = Case("reduce_sum", [Random(shape)], params, reference=REFERENCES["reduce_sum"])
    check_case(case, kernel_devices[device])


@settings(max_examples=30)
@given(DEVICES, SHAPES, st.data())
def test_argmax_finds_the_first_of_equal_values(kernel_devices, device, shape, data):
    params = {"axis": data.draw(st.none() | st.integers(0, len(shape) - 1))}
    case = Case("argmax", [Random(shape, "i32", 0, 20)], params, reference=REFERENCES["argmax"])
    check_case(case, kernel_devices[device])


@given(st.integers(1, 2**31), st.integers(0, 2**31 - 1))
def test_a_divisor_multiplies_to_the_exact_quotient(value, dividend):
    _, multiplier, shift = as_divisor(value)
    for each in (dividend, max(dividend // value * value - 1, 0), 2**31 - 1):
        assert 2 * each * multiplier >> 32 >> shift == each // value


# A constant rounds the same way at every addition, which is the worst case for a long chain.
@pytest.mark.parametrize("kind", ["constant", "uniform"])
@pytest.mark.parametrize("shape", [(2**24,), (2**22, 4)])
def test_a_sum_of_16m_values_is_within_a_millionth(fresh_device, kind, shape):
    values = np.full(shape, 0.1, np.float32)
    if kind == "uniform":
        values = np.random.default_rng(0).random(shape, np.float32)
    x, exact = wgrt.array(values), values.sum(0, np.float64)
    for variant in variants(fresh_device):
        error = np.abs(ops.reduce_sum(x, axis=0).numpy() - exact)
        assert (error < 1e-6 * exact).all(), variant


def test_an_elementwise_head_fuses_into_the_first_pass(fresh_device):
    @wgrt.pipeline
    def distance(a, b):
        return ops.reduce_sum(ops.abs(a - b), axis=1)

    a, b = np.arange(600, dtype=np.float32).reshape(6, 100), np.full(100, 50, np.float32)
    result = distance(a, b).numpy()
    assert fresh_device.stats().dispatches == 1
    np.testing.assert_array_equal(result, np.abs(a - b).sum(1))


def test_an_elementwise_tail_fuses_into_the_last_pass(fresh_device):
    @wgrt.pipeline
    def spread(x):
        return ops.sqrt(ops.reduce_mean(x * x, axis=0))

    result = spread(np.full((9, 12), 3, np.float32)).numpy()
    assert fresh_device.stats().dispatches == 1
    np.testing.assert_allclose(result, np.full(12, 3), rtol=1e-6)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_head_that_reads_a_wider_dtype_stays_within_the_binding_limit(each_device, axis):
    @wgrt.pipeline
    def total(x):
        return ops.reduce_sum(x.astype("f32"), axis=axis)

    x = np.arange(211 * 101).reshape(211, 101) % 7
    np.testing.assert_array_equal(total(x).numpy(), x.sum(axis))


def test_a_new_size_compiles_nothing(fresh_device):
    ops.reduce_sum(wgrt.zeros(100_000)).numpy()
    ops.reduce_sum(wgrt.zeros(3)).numpy()
    compiles = fresh_device.stats().compiles
    ops.reduce_sum(wgrt.zeros(123_457)).numpy()
    assert fresh_device.stats().compiles == compiles


@pytest.mark.parametrize(
    ("a", "b"), [((3, 4), (4,)), ((4,), (4, 5)), ((2, 3, 4), (4, 5)), ((4,), (2, 4, 5)), ((3,), ())]
)
def test_dot_follows_numpy_beyond_vectors(a, b):
    a, b = (np.arange(np.prod(shape), dtype=np.float32).reshape(shape) for shape in (a, b))
    np.testing.assert_array_equal(ops.dot(a, b).numpy(), np.dot(a, b), strict=True)


@pytest.mark.parametrize(
    ("kernel", "shapes", "params", "error", "message"),
    [
        ("reduce_sum", [(2, 3)], {"axis": 2}, wgrt.ShapeError, r"axis 2 .* \(2, 3\)"),
        ("reduce_sum", [(2, 3)], {"axis": (1, -1)}, wgrt.ShapeError, r"\(1, -1\) repeat"),
        ("reduce_mean", [(2, 3)], {"axis": 0.5}, TypeError, "axis must be an integer, not 0.5"),
        ("reduce_sum", [(2,)], {"keepdims": "no"}, TypeError, "keepdims must be .* not 'no'"),
        (
            "reduce_max",
            [(2, 0)],
            {"axis": 1},
            wgrt.ShapeError,
            r"axis 1 of shape \(2, 0\) is empty",
        ),
        ("argmin", [(0,)], {}, wgrt.ShapeError, "is empty"),
        ("argmax", [(2, 3)], {"axis": (0, 1)}, TypeError, "axis must be an integer"),
        ("dot", [(2,), (3,)], {}, wgrt.ShapeError, r"\(2,\) and b \(3,\)"),
        ("dot", [(2, 2, 2), (2, 2, 2)], {}, wgrt.ShapeError, "matmul multiplies stacks"),
    ],
)
def test_bad_input_raises_at_the_call(kernel, shapes, params, error, message):
    with pytest.raises(error, match=f"^{kernel}: .*{message}"):
        wgrt.submit(kernel, *map(wgrt.zeros, shapes), **params)
