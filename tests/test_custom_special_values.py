"""No compiler's algebra changes a result: not in built-ins, fused chains or users' expressions."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgrt
from wgrt import ops

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in", "ignore:.*has a loop")
EDGES = [0, 1e-6, 0.3, 1, -1, 2, -3, 100, 1e8, np.inf, -np.inf, np.nan]
CHAINED = ["add", "sub", "sub", "mul", "mul", "div", "maximum", "neg", "tanh", "exp", "sqrt"]
X, Y = (grid.ravel() for grid in np.meshgrid(np.float32(EDGES), np.float32(EDGES)))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_algebra_is_not_simplify(each_device, dtype):
    def algebra(x, y):
        return x - x, (x + y) - y, x + -x, (x * 3 + y) - x * 3

    x, y = X.astype(dtype), Y.astype(dtype)
    for run in (algebra, wgrt.pipeline(algebra)):
        for actual, expected in zip(run(wgrt.array(x), wgrt.array(y)), algebra(x, y), strict=True):
            assert_array_equal(actual.numpy(), expected)


@pytest.mark.parametrize("seed", range(6))
def test_a_fused_chain_equals_its_steps_bit_for_bit(seed):
    def chain(x, y):
        picks, values = random.Random(seed), [x, y]
        for _ in range(10):
            kernel = picks.choice(CHAINED)
            arguments = [values[-1], picks.choice([*values, 0.1])]
            values.append(wgrt.lookup(kernel)(*arguments[: len(wgrt.lookup(kernel).inputs)]))
        return values[-1]

    noise = np.random.default_rng(seed).standard_normal((2, 999), np.float32)
    x, y = wgrt.array(np.append(X, noise[0])), wgrt.array(np.append(Y, noise[1]))
    fused = wgrt.pipeline(chain)
    assert_array_equal(fused(x, y).numpy(), chain(x, y).numpy())
    assert len(fused.steps) == 1


EXPRESSIONS = {
    "x != x": lambda x, y: np.isnan(x),
    "!(x < y) && !(x >= y)": lambda x, y: np.isnan(x) | np.isnan(y),
    "select(0, 1, x == y) + select(0, 2, (x) <= -(1 + 0.0))": lambda x, y: (x == y) + 2 * (x <= -1),
    "(x + y) - y + x * 0.0": lambda x, y: (x + y) - y + x * 0,
    "max(x, 0) - min(y, HALF)": lambda x, y: np.maximum(x, 0) - np.minimum(y, 0.5),
    "clamp(x, -2, 2) / y": lambda x, y: np.clip(x, -2, 2) / y,
    "(x * ROOT + y * PI) != (x * ROOT + y * PI)": lambda x, y: np.isnan(x + y),
    "pow(x * PAIR[1] * length(PAIR.x), 2)": lambda x, y: 4 * x**2,
    "tanh(x)": lambda x, y: np.tanh(x),
    "tanh(same(x)) * tanh(T(floor(y)))": lambda x, y: np.tanh(x) * np.tanh(np.floor(y)),
    "sqrt(x) * log(y)": lambda x, y: np.sqrt(x) * np.log(y),
    "pow(x, y)": np.power,
    "pow(x, 2) + pow(2, y)": lambda x, y: x**2 + 2**y,
    "sinh(x) * asinh(y)": lambda x, y: np.sinh(x) * np.arcsinh(y),
    "(vec2(1.0, 2.0) * f32(x > 0))[1]": lambda x, y: 2 * (x > 0),
    "array(3.0, 4.0)[u32(y > 0)] * vec2(x, 2).y": lambda x, y: 6 + 2 * (y > 0),
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions_agree_with_numpy(expression):
    definitions = """const HALF = 0.5; const ROOT = sqrt(2.0); const PI = acos(-1.0);
        const PAIR = vec2(1.0, 2.0); fn same(v: T) -> T { return v; }"""
    kernel = wgrt.elementwise(expression, ["x", "y"], definitions=definitions)
    assert_allclose(kernel(X, Y).numpy(), EXPRESSIONS[expression](X, Y), rtol=2e-6)


def test_a_nan_stays_in_its_lane_of_a_formula_that_is_compiled_once():
    def divisions(x, y):
        for _ in range(14):
            y = x / y
        return y

    assert_allclose(wgrt.pipeline(divisions)(X, Y).numpy(), divisions(X, Y), rtol=1e-5)


def test_a_reduction_keeps_nan():
    largest = wgrt.reduction("x", "max(a, b)", -np.inf)
    assert_array_equal(
        largest(np.float32([[1, np.nan, 2], [1, 3, 2]]), axis=1).numpy(), [np.nan, 3]
    )


def test_conversions_round_and_saturate_as_cast_does():
    words = np.uint32([3920255353, 2**24 + 1, 2**24 + 3, 2**32 - 1])
    for kernel in (wgrt.elementwise("f32(x)", dtype="f32"), wgrt.elementwise("x", dtype="f32")):
        assert_array_equal(kernel(words).numpy(), words.astype(np.float32))
    floats = np.float32([np.nan, 3e9, -3e9, -2.7])
    assert_array_equal(
        wgrt.elementwise("i32(x)", dtype="i32")(floats).numpy(), ops.cast(floats, "i32").numpy()
    )


def test_a_guard_still_keeps_a_loop_from_running():
    steps = """fn steps(n: u32) -> u32 {
        var count = 0u; for (var rest = n; rest != 1u; rest /= 2u) { count++; } return count; }"""
    kernel = wgrt.elementwise("x > 0 && steps(x) == 3", definitions=steps)
    assert kernel(np.uint32([0, 8, 4])).numpy().tolist() == [0, 1, 0]


@pytest.mark.one_driver
def test_the_longest_chain_of_operators_compiles():
    assert wgrt.elementwise(" + ".join("x" * 1000))(np.float32([2])).numpy() == 2000
