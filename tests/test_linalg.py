"""What the table of cases does not cover for `matmul`: refusals, any shape, accuracy and fusion."""

import dataclasses
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import Case, Random, variants
from wgrt.checks.linalg import product
from wgrt.dtypes import F32
from wgrt.gpu.adapter import BASELINE_LIMITS
from wgrt.gpu.pacing import FULL_LOAD
from wgrt.ops.elementwise.rows import OPERATIONS
from wgrt.ops.linalg import plan_matmul, products
from wgrt.planning import expansion
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output
from wgrt.planning.target import Target

LENGTHS = st.sampled_from([0, 1, 2, 3, 7, 13, 17, 33, 47, 67, 131])


def small_integers(*shape):
    """Their products and sums are exact in f32, in any order."""
    return np.random.default_rng(sum(shape)).integers(-4, 5, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("a", "b", "reason"),
    [
        ((2, 3), (4, 5), "3 and 4 long"),
        ((3,), (4,), "3 and 4 long"),
        ((2, 0), (1, 3), "0 and 1 long"),
        ((), (3,), "each needs an axis"),
        ((3,), (), "each needs an axis"),
        ((2, 3, 4), (5, 4, 3), "do not broadcast"),
    ],
)
def test_shapes_that_do_not_multiply_are_named(a, b, reason):
    message = f"matmul.*{re.escape(str(a))}.*{re.escape(str(b))}.*{reason}"
    with pytest.raises(wgrt.ShapeError, match=message):
        ops.matmul(np.ones(a, np.float32), np.ones(b, np.float32))


def test_a_number_is_not_an_operand():
    with pytest.raises(wgrt.Error, match=r"matmul.*b must be a buffer"):
        ops.matmul(np.ones((2, 2), np.float32), 2.0)


@settings(max_examples=25)
@given(
    mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3), LENGTHS, LENGTHS, LENGTHS
)
def test_any_shape_is_right_on_a_cramped_device(kernel_devices, batches, rows, depth, columns):
    a, b = batches.input_shapes
    case = Case(
        "matmul", [Random((*a, rows, depth)), Random((*b, depth, columns))], reference=product
    )
    check_case(case, kernel_devices["cramped"])


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5, 3, 5), (5, 5, 7)),
        ((131, 7), (7, 7)),
        ((7, 67), (67, 261)),
        ((37, 601), (601, 35)),
        ((7, 387), (387, 70)),
        ((5, 2051), (2051, 3)),
    ],
    ids=str,
)
def test_the_choices_for_a_gpu_are_right(kernel_devices, monkeypatch, a, b):
    device = kernel_devices["baseline"]
    monkeypatch.setattr(
        device._engine, "target", dataclasses.replace(device._engine.target, kind="discrete")
    )
    check_case(Case("matmul", [Random(a), Random(b)], reference=product), device)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_c128_is_right_as_a_gpu_runs_it(is_transposed):
    a, b = (np.complex128(small_integers(n, 22) + 1j * small_integers(22, n).T) for n in (19, 21))
    multiply = wgrt.pipeline(lambda a, b: a @ (ops.transpose(b) if is_transposed else b))
    engine = wgrt.device()._engine
    with engine.planning_for(dataclasses.replace(engine.target, kind="integrated")):
        result = multiply(a, (b if is_transposed else b.T).copy()).numpy()
    np.testing.assert_array_equal(result, a @ b.T)


@pytest.mark.parametrize("depth", [3, 36, 131])
def test_a_transposed_b_is_right_in_every_variant(fresh_device, depth):
    a, b = small_integers(133, depth), small_integers(130, depth)
    for variant in variants(fresh_device):
        result = wgrt.pipeline(lambda a, b: a @ ops.transpose(b))(a, b).numpy()
        np.testing.assert_array_equal(result, a @ b.T, variant)


def first_launch(a, b, kind, vendor):
    builder = Builder(Target(kind, frozenset(), BASELINE_LIMITS, 2**32, "Vulkan", vendor=vendor))
    plan_matmul(builder, builder.new(a, F32), builder.new(b, F32))
    return next(expansion.expand(builder, builder.operations))


@pytest.mark.parametrize("kind", ["integrated", "discrete"])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((768,), (768, 3072)),
        ((4096,), (4096, 4096)),
        ((4, 3072), (3072, 768)),
        ((768, 3072), (3072,)),
        ((4096, 4096), (4096,)),
    ],
    ids=str,
)
def test_a_product_with_a_vector_fills_a_gpu(a, b, kind):
    launch = first_launch(a, b, kind, "amd")
    assert math.prod(launch.grid) * launch.constants["THREADS"] >= FULL_LOAD[kind]


@pytest.mark.parametrize(
    ("kind", "vendor", "sums"),
    [
        ("discrete", "nvidia", 64),
        ("discrete", "amd", 64),
        ("discrete", "intel", 32),
        ("integrated", "amd", 32),
        (None, None, 32),
    ],
)
def test_only_a_gpu_with_many_registers_takes_the_largest_tile(kind, vendor, sums):
    launch = first_launch((4096, 4096), (4096, 4096), kind, vendor)
    assert math.prod(launch.grid) * launch.constants["THREADS"] * sums == 4096**2


def test_a_result_past_a_1_mib_binding_is_right():
    a, b = small_integers(104, 21), small_integers(21, 4096)
    with wgrt.Device(limits={"max-storage-buffer-binding-size": 2**20}):
        np.testing.assert_array_equal(ops.matmul(a, b).numpy(), a @ b)


@pytest.mark.parametrize(("rows", "depth"), [(1, 2**22), (4, 2**19)])
def test_a_deep_sum_of_like_terms_stays_accurate(rows, depth):
    a = np.random.default_rng(0).random((rows, depth), np.float32)
    exact = a.astype(np.float64) @ a.T.astype(np.float64)
    np.testing.assert_allclose(ops.matmul(a, a.T).numpy(), exact, rtol=1e-6)


def test_f16_is_summed_in_f32_across_slices_and_blocks(each_device):
    # In f16, the sum of the first half would be infinite.
    a = np.repeat(np.array([512, -512, 1], np.float16), [5000, 5000, 1])
    assert ops.matmul(a, np.ones_like(a)).numpy() == 1


def test_out_may_be_an_operand(each_device):
    values = small_integers(75, 75)
    x = wgrt.array(values)
    ops.matmul(x, x, out=x)
    np.testing.assert_array_equal(x.numpy(), values @ values)


def test_a_new_size_compiles_nothing(fresh_device):
    ops.matmul(small_integers(20, 24), small_integers(24, 36)).numpy()
    compiles = fresh_device.stats().compiles
    ops.matmul(small_integers(3, 29, 40), small_integers(3, 40, 44)).numpy()
    assert fresh_device.stats().compiles == compiles


@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(264, 32, 32), (3, 5, 7), (19, 68, 1), (2, 5000, 1)]
)
def test_a_bias_and_an_activation_join_the_last_dispatch(fresh_device, rows, depth, columns):
    a, b, bias = (
        small_integers(rows, depth),
        small_integers(depth, columns),
        small_integers(columns),
    )

    def dispatches_of(work, *inputs):
        before = fresh_device.stats().dispatches
        result = work(*inputs).numpy()
        return result, fresh_device.stats().dispatches - before

    for variant in variants(fresh_device):
        layer = wgrt.pipeline(lambda a, b, bias: ops.relu(a @ b + bias))
        result, fused = dispatches_of(layer, a, b, bias)
        np.testing.assert_array_equal(result, np.maximum(a @ b + bias, 0), variant)
        assert fused == dispatches_of(ops.matmul, a, b)[1], variant
        assert fused == 1 or depth > 1000, variant


@pytest.mark.parametrize("rows", [9, 75, 150])
def test_a_tail_that_widens_the_result_is_right_at_any_size(each_device, rows):
    a, b = small_integers(rows, 5), small_integers(5, 45)
    widened = wgrt.pipeline(lambda a, b: ops.cast(a @ b, "f64"))
    np.testing.assert_array_equal(widened(a, b).numpy(), (a @ b).astype(np.float64), strict=True)


@pytest.mark.one_driver
@pytest.mark.parametrize(("depth", "columns", "dtype"), [(1030, 515, "i1"), (260, 2052, "f2")])
def test_one_row_by_a_wide_matrix(depth, columns, dtype):
    generator = np.random.default_rng(0)
    a, b = generator.integers(-9, 9, depth), generator.integers(-9, 9, (depth, columns))
    assert (ops.matmul(a.astype(np.float32), b.astype(dtype)).numpy() == a @ b).all()


@pytest.mark.parametrize(
    ("backend", "step", "quads"),
    [("Vulkan", "neg", 16), ("Vulkan", "exp", 1), ("D3D12", "neg", 1)],
)
def test_one_row_unrolls_only_loads_that_are_quick_to_compile(backend, step, quads):
    builder = Builder(Target("software", frozenset(), BASELINE_LIMITS, 2**32, backend))
    b = OPERATIONS[step](builder.new([512, 2048], F32))
    product = products.Product(builder.new([512], F32), b, 1, 512, 2048, [], F32)
    products.multiply(builder, product, Output.to(builder.new([2048], F32)))
    assert builder.operations[0].constants["QUADS"] == quads
