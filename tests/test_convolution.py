"""What the table of cases does not cover for `conv2d`: refusals, any geometry and fusion."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CRAMPED_LIMITS, check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import Case, Random, choosing, variants
from wgrt.checks.convolution import convolution
from wgrt.dtypes import F32
from wgrt.gpu.adapter import BASELINE_LIMITS
from wgrt.ops.convolution import _plan_conv2d
from wgrt.ops.linalg.tilings import has_scalar_loads
from wgrt.planning import expansion
from wgrt.planning.builder import Builder
from wgrt.planning.target import Target


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": ones(4, 5, 5)}, wgrt.ShapeError, r"x must be .*\(4, 5, 5\)"),
        ({"w": ones(6, 3, 3)}, wgrt.ShapeError, r"w must be .*\(6, 3, 3\)"),
        ({"w": ones(6, 4, 0, 3)}, wgrt.ShapeError, r"w must be .*\(6, 4, 0, 3\)"),
        ({"w": ones(6, 3, 3, 3)}, wgrt.ShapeError, "has 4 channels.*takes 3"),
        ({"w": ones(5, 2, 3, 3), "groups": 2}, wgrt.ShapeError, "5 filters.*2 groups"),
        ({"bias": ones(5)}, wgrt.ShapeError, r"bias must have shape \(6,\).*\(5,\)"),
        ({"dilation": (1, 3)}, wgrt.ShapeError, "spans 3x7 pixels.*only 5x5"),
        ({"x": ones(1, 4, 5, 5, dtype=np.uint8)}, wgrt.DTypeError, "x must be f16.*u8"),
        ({"bias": ones(6, dtype=np.int32)}, wgrt.DTypeError, "bias must be f16.*i32"),
        ({"stride": 0}, wgrt.Error, "stride must be at least 1, not 0"),
        ({"stride": 1.5}, wgrt.Error, "stride must be an integer, not 1.5"),
        ({"dilation": (1, 1, 1)}, wgrt.Error, r"dilation must be .*\(1, 1, 1\)"),
        ({"padding": (0, -1)}, wgrt.Error, "padding must be at least 0, not -1"),
        ({"padding": (1, 2, 3)}, wgrt.Error, r"padding must be .*\(1, 2, 3\)"),
        ({"padding": "full"}, wgrt.Error, "padding must be 'same' or 'valid', not 'full'"),
        ({"groups": 0}, wgrt.Error, "groups must be at least 1, not 0"),
        ({"stride": 2**32}, wgrt.LimitError, "stride 4294967296"),
    ],
)
def test_bad_arguments_are_named(changes, error, message):
    params = {"x": ones(1, 4, 5, 5), "w": ones(6, 4, 3, 3), "bias": None, **changes}
    inputs = [params.pop(name) for name in ("x", "w", "bias")]
    with pytest.raises(error, match=f"conv2d.*{message}"):
        ops.conv2d(*inputs, **params)


def pairs(*values):
    return st.tuples(st.sampled_from(values), st.sampled_from(values))


@st.composite
def cases(draw):
    images, groups, channels = (draw(st.integers(1, 3)) for _ in range(3))
    filters, taps, dilation = (
        draw(st.integers(8, 12)),
        draw(pairs(1, 2, 3, 4)),
        draw(pairs(1, 2, 9)),
    )
    spare = draw(pairs(0, 1, 5, 18, 50))
    size = [(taps[axis] - 1) * dilation[axis] + 1 + spare[axis] for axis in (0, 1)]
    padding = draw(st.just("same") | st.tuples(*[st.sampled_from([0, 1, 2, 21])] * 4))
    shapes = [(images, groups * channels, *size), (groups * filters, channels, *taps)]
    inputs = [Random(shape) for shape in (*shapes, (groups * filters,))]
    params = {"stride": draw(pairs(1, 3)), "padding": padding, "dilation": dilation}
    return Case("conv2d", inputs, {**params, "groups": groups}, reference=convolution)


@settings(max_examples=15)
@given(cases())
def test_any_geometry_is_right_on_a_cramped_device(kernel_devices, case):
    check_case(case, kernel_devices["cramped"])


@pytest.mark.parametrize(
    ("x", "w", "params"),
    [
        ((2, 3, 19, 21), (17, 3, 3, 2), {"stride": (1, 2), "dilation": (2, 3)}),
        ((1, 23, 13, 12), (100, 23, 3, 5), {"padding": (1, 2), "dilation": (2, 1)}),
        ((1, 40, 5, 5), (5, 40, 3, 3), {"padding": 1}),
        ((2, 3, 19, 21), (9, 3, 3, 3), {"padding": 1}),
        ((1, 2, 45, 47), (2, 1, 3, 3), {"padding": 1, "groups": 2}),
    ],
    ids=["product", "every tile", "layers", "windows", "depthwise"],
)
def test_the_choices_for_a_gpu_are_right(kernel_devices, monkeypatch, x, w, params):
    device = kernel_devices["baseline"]
    monkeypatch.setattr(
        device._engine, "target", dataclasses.replace(device._engine.target, kind="discrete")
    )
    inputs = [Random(x), Random(w), Random(w[:1])]
    check_case(Case("conv2d", inputs, params, reference=convolution), device)


def test_taps_that_lie_almost_2_to_the_31_apart_are_found(fresh_device):
    # Of the two rows of taps, the first lies in the padding.
    apart, generator = 2**31 - 16, np.random.default_rng(0)
    x, w = (np.float32(generator.integers(-4, 5, s)) for s in [(1, 9, 6, 8), (16, 9, 2, 3)])
    expected = convolution(x, w[:, :, 1:]).values
    engine = fresh_device._engine
    with engine.planning_for(dataclasses.replace(engine.target, kind="discrete")):
        result = ops.conv2d(x, w, padding=(apart, 0, 0, 0), dilation=(apart, 1)).numpy()
    np.testing.assert_array_equal(result, expected)


def test_held_s_deep_layers_share_a_shader_whatever_follows_them(fresh_device):
    target = fresh_device._engine.target
    if not (has_scalar_loads(target) and target.native_i64):
        pytest.skip("only the software variants are slow enough to compile")
    generator = np.random.default_rng(0)
    for filters, side, tail in [(64, 32, ops.relu), (260, 15, lambda y: ops.cast(y / 4, "f16"))]:
        x, w = (
            np.float32(generator.integers(-2, 3, shape))
            for shape in [(1, 64, side, side), (filters, 64, 3, 3)]
        )
        layer = wgrt.pipeline(lambda x, w, tail=tail: tail(ops.conv2d(x, w, padding=1)))
        expected = tail(wgrt.array(np.float32(convolution(x, w, padding=1).values))).numpy()
        with choosing(fresh_device, lambda *_: "held"):
            np.testing.assert_array_equal(layer(x, w).numpy(), expected, strict=True)
    compiled = [shader.name for shader in fresh_device._engine.gpu.compiled]
    assert compiled.count("conv2d/held") == 1


@pytest.mark.parametrize("taps", [1, 3])
def test_a_residual_and_an_activation_join_the_dispatch(fresh_device, taps):
    generator = np.random.default_rng(0)
    # Small integers, so that every order of summing is exact.
    x, w, bias, skip = (
        generator.integers(-4, 5, shape).astype(np.float32)
        for shape in [(2, 4, 20, 16), (12, 4, taps, taps), (12,), (2, 12, 20, 16)]
    )
    expected = np.maximum(convolution(x, w, bias, padding="same").values + skip, 0)
    for variant in variants(fresh_device):

        @wgrt.pipeline
        def block(x, w, bias, skip):
            return ops.relu(ops.conv2d(x, w, bias, padding="same") + skip)

        before = fresh_device.stats().dispatches
        np.testing.assert_array_equal(block(x, w, bias, skip).numpy(), expected, variant)
        assert fresh_device.stats().dispatches - before == 1, variant


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("x", "w", "params", "dtype"),
    [
        # Deeper than a run, with the last tiles and filters ragged.
        ((2, 70, 13, 20), (42, 35, 3, 3), {"padding": 1, "groups": 2}, "f32"),
        ((1, 9, 31, 30), (24, 9, 3, 3), {"padding": "same", "stride": 2}, "f16"),
        (
            (1, 11, 40, 14),
            (17, 11, 4, 3),
            {"padding": 1, "stride": (3, 1), "dilation": (2, 1)},
            "f32",
        ),
        ((1, 132, 14, 40), (40, 132, 1, 1), {"stride": (2, 3), "padding": (0, 1)}, "f32"),
    ],
    ids=["square", "strided", "row by row", "pointwise"],
)
def test_filters_across_a_subgroup_are_right(fresh_device, x, w, params, dtype):
    target = fresh_device._engine.target
    if not (has_scalar_loads(target) and target.simd_lanes == 8):
        pytest.skip("only a software driver has this variant")
    inputs = [Random(shape, dtype) for shape in (x, w, w[:1])]
    case = Case("conv2d", inputs, params, reference=convolution)
    with choosing(fresh_device, lambda *_: "lanes"):
        result = case.run(case.values()).numpy()
    assert case.expected(case.values()).mismatch(result) is None
    assert "conv2d/lanes" in [shader.name for shader in fresh_device._engine.gpu.compiled]


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("x", "w", "stride", "shader"),
    [
        ((1, 3, 224, 224), (64, 3, 7, 7), 2, "conv2d/lanes"),
        ((1, 512, 7, 7), (512, 512, 3, 3), 1, "conv2d/lanes"),
        ((1, 64, 56, 56), (128, 64, 1, 1), 2, "conv2d/lanes"),
        # Shallow, ill covered by square tiles, and a large product.
        ((1, 3, 256, 256), (64, 3, 3, 3), 1, "conv2d/held"),
        ((1, 64, 9, 256), (64, 64, 3, 3), 1, "conv2d/held"),
        ((1, 256, 56, 56), (512, 256, 1, 1), 2, "matmul/held"),
    ],
    ids=str,
)
def test_lanes_are_the_default_only_where_they_are_faster(x, w, stride, shader):
    features = frozenset({"subgroup", "shader-int64"})
    builder = Builder(Target("software", features, BASELINE_LIMITS, 2**32, "Vulkan", simd_lanes=8))
    _plan_conv2d(builder, builder.new(x, F32), builder.new(w, F32), None, stride, "same", 1, 1)
    assert shader in [each.shader for each in expansion.expand(builder, builder.operations)]


@pytest.mark.one_driver
def test_a_deep_sum_of_one_sign_stays_accurate():
    inputs = [Random((1, 512, 7, 7), low=0), Random((32, 512, 3, 3), low=0)]
    case = Case("conv2d", inputs, {"padding": 1}, reference=convolution)
    assert case.expected(case.values()).mismatch(case.run(case.values()).numpy()) is None


@wgrt.pipeline
def narrow_layer(x, w, scales=None, **params):
    return ops.conv2d(x, w if scales is None else w.astype("f32") * scales, padding=1, **params)


def narrow_weights(shape, dtype):
    """Small integers and powers of two, so that every order of summing is exact."""
    generator = np.random.default_rng(0)
    w = generator.integers(-127, 128, shape).astype(dtype)
    if dtype == np.float16:
        return [w], np.float32(w)
    scales = np.float32(2.0 ** generator.integers(-3, 3, (shape[0], 1, 1, 1)))
    return [w, scales], w * scales


@pytest.mark.one_driver
@pytest.mark.parametrize("dtype", [np.float16, np.int8])
@pytest.mark.parametrize(("channels", "size", "copies"), [(256, (7, 9), 0), (32, (64, 64), 1)])
def test_a_gpu_widens_weights_in_its_loads_unless_they_meet_many_pixels(
    fresh_device, channels, size, copies, dtype
):
    x = np.float32(np.random.default_rng(1).integers(-4, 5, (1, channels, *size)))
    narrow, wide = narrow_weights((channels, channels, 3, 3), dtype)
    engine, results, steps = fresh_device._engine, [], []
    with engine.planning_for(dataclasses.replace(engine.target, kind="integrated")):
        for weights in (narrow, [wide]):
            results.append(narrow_layer(x, *weights).numpy())
            steps.append(len(narrow_layer.steps))
    np.testing.assert_array_equal(*results, strict=True)
    assert steps[0] == steps[1] + copies


@pytest.mark.one_driver
@pytest.mark.parametrize(
    "change", [lambda w: w[:, :, ::-1, ::-1], lambda w: w * 2], ids=["flipped", "scaled"]
)
def test_a_gpu_finds_a_large_layer_s_wide_weights_once(fresh_device, change):
    x = np.float32(np.random.default_rng(1).integers(-4, 5, (1, 256, 7, 9)))
    _, w = narrow_weights((256, 256, 3, 3), np.float16)
    layer, engine = wgrt.pipeline(lambda x, w: narrow_layer(x, change(w))), fresh_device._engine
    with engine.planning_for(dataclasses.replace(engine.target, kind="integrated")):
        np.testing.assert_array_equal(layer(x, w).numpy(), narrow_layer(x, change(w)).numpy())
        assert len(layer.steps) == len(narrow_layer.steps) + 1


@pytest.mark.one_driver
@pytest.mark.parametrize(("w", "groups"), [((16, 160, 3, 3), 1), ((160, 1, 3, 3), 160)])
def test_scaled_weights_are_right_past_the_binding_limit(w, groups):
    x = np.float32(np.random.default_rng(1).integers(-4, 5, (1, 160, 6, 7)))
    narrow, wide = narrow_weights(w, np.int8)
    with wgrt.Device(limits=CRAMPED_LIMITS):
        result = narrow_layer(x, *narrow, groups=groups).numpy()
    np.testing.assert_array_equal(result, convolution(x, wide, padding=1, groups=groups).values)
