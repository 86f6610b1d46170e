"""What the table of cases does not say about the elementwise kernels."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import Case, Expected, Random


@settings(max_examples=40)
@given(
    mutually_broadcastable_shapes(num_shapes=2, max_dims=8, min_side=0, max_side=4),
    st.sampled_from(["f32", "u8"]),
)
def test_any_shapes_broadcast(kernel_devices, shapes, dtype):
    inputs = [Random(shape, dtype) for shape in shapes.input_shapes]
    case = Case("sub", inputs, reference=lambda a, b: Expected(a - b, a.dtype))
    check_case(case, kernel_devices["cramped"])


def test_more_elements_than_65535_workgroups_cover():
    with wgrt.Device(baseline=True):
        x = wgrt.zeros(65535 * 1024 + 1029, "u8")
        assert ((x + 3).numpy() == 3).all()


def test_f64_is_exact_on_a_device_without_it(kernel_devices):
    with kernel_devices["baseline"].use():
        assert ops.add(np.array([1 + 2**-40]), np.zeros(1)).numpy() == 1 + 2**-40


def test_in_place_equals_out_of_place(each_device):
    x = wgrt.array([-1.0, 2.0])
    assert ops.relu(x, out=x) is x
    assert x.numpy().tolist() == [0, 2]


@pytest.mark.parametrize("five", [5, 5.0, np.float64(5), np.uint8(5)])
def test_a_parameter_may_be_any_kind_of_number(five):
    result = ops.scalar_mul(wgrt.array([1.0]), scalar=five)
    assert (result.dtype, result.numpy()) == (np.float32, 5)


def test_a_new_size_or_scalar_compiles_nothing(fresh_device):
    for size in (1, 77, 4096, 100_001):
        (wgrt.zeros(size) + size).numpy()
    assert fresh_device.stats().compiles == 1


def test_a_kernel_describes_itself():
    assert wgrt.lookup("elementwise_add") is wgrt.lookup("add") is ops.add
    assert isinstance(ops.cast, wgrt.Kernel) and "@compute" in ops.cast.source
    assert (ops.cast.name, ops.cast.inputs, list(ops.cast.params)) == ("cast", ("x",), ["dtype"])
    assert list(inspect.signature(ops.cast).parameters) == ["x", "dtype", "out"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: wgrt.submit("ad", x, x), wgrt.UnknownKernelError, "did you mean 'add'"),
        (lambda x: wgrt.submit(np.add, x, x), wgrt.ArgumentError, "not ufunc"),
        (lambda x: ops.add(x), wgrt.ArgumentError, "add: missing a required argument: 'b'"),
        (lambda x: ops.add(x, x, x), wgrt.ArgumentError, "add: too many"),
        (lambda x: ops.add(x, x, alpha=1), wgrt.ArgumentError, "alpha.*it takes a, b"),
        (lambda x: ops.add(x, [1, 2]), wgrt.ArgumentError, "b must be a buffer"),
        (lambda x: ops.add(x, {1}), wgrt.ArgumentError, "add: .*set"),
        (lambda x: ops.add(x, np.ones(2, "U1")), wgrt.DTypeError, "add: .*not numbers"),
        (lambda x: ops.neg(wgrt.submit("neg", x)), wgrt.ArgumentError, "pass its .output"),
        (lambda x: ops.neg(2.0), wgrt.ArgumentError, "x must be a buffer"),
        (lambda x: ops.neg(x, out=x[:1]), wgrt.ShapeError, r"neg: out has shape \(1,\)"),
        (lambda x: ops.neg(x, out=np.ones(2)), wgrt.ArgumentError, "out must be a buffer"),
        (lambda x: ops.neg(x, out=(x, x)), wgrt.ArgumentError, "out must hold 1"),
        (lambda x: ops.exp(x.astype("i32")), wgrt.DTypeError, "exp: x must be f16, f32 or f64"),
        (lambda x: ops.scalar_mul(x, scalar=x), wgrt.ArgumentError, "scalar must be a plain"),
        (lambda x: ops.scalar_mul(x, scalar="2"), wgrt.ArgumentError, "must be a number"),
        (lambda x: ops.cast(x, dtype="i8"), wgrt.DTypeError, "cast: dtype 'i8'"),
    ],
)
def test_bad_input_raises_at_the_call(call, error, message):
    x = wgrt.array([1.0, 2.0])
    with pytest.raises(error, match=message):
        call(x)
    assert (x + x).numpy().tolist() == [2, 4]
