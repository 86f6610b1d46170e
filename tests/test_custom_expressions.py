"""`wgrt.elementwise` and `wgrt.reduction`. The values are small integers, so results are exact."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgrt
from wgrt import elementwise, ops, reduction

pytestmark = pytest.mark.filterwarnings("ignore:.*has a loop")

AXPY = elementwise("alpha * x + y", inputs=["x", "y"], params={"alpha": 1}, name="axpy")
SQUARES = reduction("(x - mean) * (x - mean)", "a + b", 0, params={"mean": 0}, name="squares")
X = (np.arange(7 * 1501).reshape(7, 1501) % 23).astype(np.float32)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4", "i8", "u1", "u2", "u4"])
def test_elementwise_broadcasts_in_every_dtype(each_device, dtype):
    x = X.astype(dtype)
    assert_array_equal(AXPY(x, x[0], alpha=20).numpy(), 20 * x + x[0], strict=True)


def test_promotion_scalars_and_out():
    small = X.astype(np.uint8)
    assert_array_equal(AXPY(small, 3, alpha=0.5).numpy(), X / 2 + 3, strict=True)
    assert_array_equal(elementwise("x * 0.5")(small).numpy(), X / 2, strict=True)
    assert elementwise("x * k", params={"k": 1.0})(small, k=2).dtype == np.float32
    assert AXPY(X[:0], 1).shape == (0, 1501)
    x = wgrt.array(X)
    assert AXPY(x, y=x[0], out=x) is x
    assert_array_equal(x.numpy(), X + X[0])


@pytest.mark.parametrize(
    ("expression", "dtype", "x", "expected"),
    [
        ("x > 2", "u8", np.float32([1, 3]), np.uint8([0, 1])),
        ("x * 100", "u8", np.float32([-1, 1.5, 3]), np.uint8([0, 150, 255])),
        ("f32(x >> 1u) / 4.0", "f32", np.uint32([3, 8]), np.float32([0.25, 1])),
        ("bitcast<u32>(x) + 1", "u32", np.float32([1]), np.uint32([0x3F800001])),
        ("x * x", "i64", np.int32([2**20]), np.int64([2**40])),
        ("x + 1e-12", "f64", np.float32([1]), np.float64([1 + 1e-12])),
        ("x - 1", "f32", np.float64([1 + 2**-40]), np.float32([2**-40])),
    ],
)
def test_the_result_is_converted_to_dtype(expression, dtype, x, expected):
    assert_array_equal(elementwise(expression, dtype=dtype)(x).numpy(), expected, strict=True)


def test_64_bit_expressions_mean_the_same_without_the_hardware(each_device):
    x, y = np.float64([1 + 2**-40, 0.3, 2, 7]), np.float64([1, 0.3, -3, 1e200])
    text = "select(-x / 3, clamp(y, 1 / 2, K), x <= y && !(x == 7)) + T(x != y) * sqrt(abs(y))"
    kernel = elementwise(text, ["x", "y"], definitions="const K = 0.1 * 2;")
    expected = np.where((x <= y) & (x != 7), np.clip(y, 0, 0.2), -x / 3) + (x != y) * abs(y) ** 0.5
    assert_allclose(kernel(x, y).numpy(), expected, rtol=1e-15)
    n = np.int64([2**32 - 1, -(2**40), 5])
    kernel = elementwise("max((x + 1) * -3, ~x & (1 << 40)) + T(x >= 5)")
    assert_array_equal(kernel(n).numpy(), np.maximum((n + 1) * -3, ~n & 1 << 40) + (n >= 5))


def test_f64_functions(kernel_devices):
    x = np.float64([0.25, 0.75, 3])
    text = "mix(exp(x), log(x), saturate(x)) + fma(tanh(x), inverseSqrt(x), step(0.75, x))"
    t = x.clip(0, 1)
    expected = np.exp(x) * (1 - t) + np.log(x) * t + np.tanh(x) / np.sqrt(x) + (x >= 0.75)
    assert_allclose(elementwise(text)(x).numpy(), expected, rtol=2e-15)


@pytest.mark.parametrize(
    ("expression", "dtype"),
    [("sin(x)", "f8"), ("x % 2", "f8"), ("x.x", "f8"), ("max(x, x)", "f8"), ("x / 2", "i8")],
)
def test_what_has_no_64_bit_translation_is_refused(expression, dtype):
    kernel = elementwise(expression, definitions="fn max(a: T, b: T) -> T { return a + b; }")
    with pytest.raises(wgrt.DTypeError, match=r"not available in [fi]64"):
        kernel(np.ones(2, dtype))


def test_kernels_fuse_though_their_definitions_share_names(fresh_device):
    definitions = """const params = %d; struct Pair { main: T, y: T }
    fn main(x: T) -> T { let pair = Pair(x, params); return pair.main * pair.y; } // {0}"""
    double, triple = (
        elementwise("main(\n  target // comment\n)", ["target"], definitions=definitions % factor)
        for factor in (2, 3)
    )
    chain = wgrt.pipeline(lambda x: SQUARES(double(ops.relu(triple(double(x)) - 60)), axis=1))
    x = X[:, :40].copy()
    assert_array_equal(chain(x).numpy(), ((2 * np.maximum(6 * x - 60, 0)) ** 2).sum(1))
    assert len(chain.steps) == fresh_device.stats().dispatches == 1


def test_definitions_may_loop():
    definitions = """fn thrice(x: T) -> T {
      var total: T;
      for (var n = 0; n < 3; n++) { var term: T; term += x; total += term; }
      return total;
    }"""
    assert_array_equal(elementwise("thrice(x)", definitions=definitions)(X).numpy(), 3 * X)


def test_the_loaders_own_syntax_is_not_acted_on():
    endless = "@unroll for (var i = 0u; i < 4000000000u; i++) { }"
    assert_array_equal(elementwise(f"x // {endless}")(X).numpy(), X)
    kernel = elementwise("f(x)", definitions=f"fn f(x: T) -> T {{ {endless} return x; }}")
    with pytest.raises(wgrt.ShaderError, match="<definitions>:1: "):
        wgrt.submit(kernel, X).result()


def test_a_new_parameter_value_compiles_nothing(fresh_device):
    for alpha in (2, 3.5):
        kernel = pickle.loads(pickle.dumps(AXPY))
        assert_array_equal(kernel(X, X, alpha=alpha).numpy(), alpha * X + X)
    assert fresh_device.stats().compiles == 1
    assert (kernel.name, kernel.inputs, kernel.params) == ("axpy", ("x", "y"), {"alpha": 1})


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 1)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reduction_over_axes(each_device, axis, keepdims):
    result = SQUARES(X, mean=3, axis=axis, keepdims=keepdims).numpy()
    assert_array_equal(result, ((X - 3) ** 2).sum(axis, keepdims=keepdims), strict=True)


@pytest.mark.parametrize(
    ("dtype", "result"), [("u1", "u4"), ("f2", "f2"), ("i8", "i8"), ("f8", "f8")]
)
def test_reduction_of_two_inputs_in_other_dtypes(each_device, dtype, result):
    farthest = reduction("max(x, y) - min(x, y)", "max(a, b)", -np.inf, ["x", "y"])
    x = X.astype(dtype)
    seen = pickle.loads(pickle.dumps(farthest))(x, x[0], axis=1).numpy()
    assert_array_equal(seen, abs(X - X[0]).max(1).astype(result), strict=True)


def test_reduction_identity_definitions_and_dtype():
    product = reduction(
        "x", "times(a, b)", 1, definitions="fn times(a: T, b: T) -> T { return a * b; }"
    )
    assert product(np.int32([2, 3, -4])).numpy() == -24
    assert product(np.ones((2, 0), np.int32), axis=1).numpy().tolist() == [1, 1]
    count = reduction("x > limit", "a + b", 0, params=["limit"], dtype="u32")
    assert_array_equal(count(X, limit=20.5).numpy(), np.uint32((X > 20.5).sum()), strict=True)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (elementwise("x + nope(x)", name="k"), r"k: <expression>:1: .*`nope`.*\n  x \+ nope\(x\)"),
        (elementwise("x +\n1u * 2u"), r"<expression>:\d: .*f32 and u32"),
        (elementwise("f(x)", definitions="\nfn f(v: T) -> T { return w; }"), "<definitions>:2: "),
        (reduction("x", "mox(a, b)", 0), r"<combine>:1: .*\n  mox\(a, b\)"),
    ],
)
def test_a_compile_error_shows_the_expression(kernel, message):
    with pytest.raises(wgrt.ShaderError, match=message):
        wgrt.submit(kernel, X).result()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: elementwise("x + z"), wgrt.ShaderError, "unknown name 'z'; it has x"),
        (lambda: elementwise("x +"), wgrt.ShaderError, "expected an expression"),
        (lambda: elementwise("x; x"), wgrt.ShaderError, "the end of the expression"),
        (lambda: elementwise("x" + " + x" * 30_000), wgrt.ShaderError, "chained operators"),
        (lambda: elementwise("x", definitions="override a = 1;"), wgrt.ShaderError, "plain func"),
        (lambda: elementwise(abs), wgrt.ArgumentError, "expression must be a string"),
        (lambda: elementwise("x", "x"), wgrt.ArgumentError, "inputs must be a list"),
        (lambda: elementwise("x", params={"x": 1}), wgrt.ArgumentError, "distinct names"),
        (lambda: elementwise("x", params={"out": 1}), wgrt.ArgumentError, "'out' clashes"),
        (lambda: elementwise("x", params={"k": "1"}), wgrt.ArgumentError, "default of k"),
        (lambda: elementwise("x", params=["k"])(X), wgrt.ArgumentError, "missing parameter 'k'"),
        (lambda: reduction("x", "a + x", 0), wgrt.ShaderError, "unknown name 'x'; it has a, b"),
        (lambda: reduction("x", "a", "0"), wgrt.ArgumentError, "identity must be a number"),
        (lambda: reduction("x", "a", 0, params=["axis"]), wgrt.ArgumentError, "'axis' clashes"),
        (lambda: AXPY(X), wgrt.ArgumentError, "axpy: it takes 2 inputs"),
        (lambda: AXPY(X, X.T), wgrt.ShapeError, "do not broadcast"),
        (lambda: AXPY(X, "y"), wgrt.ArgumentError, "y must be a buffer"),
        (lambda: AXPY(X, X, alpha=X), wgrt.ArgumentError, "alpha must be a number"),
        (lambda: AXPY(np.uint32([1]), 1, alpha=-1), wgrt.ArgumentError, "alpha -1 does not fit"),
        (lambda: SQUARES(X, axis=2), wgrt.ShapeError, "squares: axis 2 is out of range"),
    ],
)
def test_bad_arguments_raise_at_once(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_more_inputs_than_bindings(kernel_devices):
    kernel = elementwise("a + b + c + d + e", list("abcde"))
    with kernel_devices["cramped"].use(), pytest.raises(wgrt.LimitError, match="5 inputs"):
        kernel(X, X, X, X, X)
