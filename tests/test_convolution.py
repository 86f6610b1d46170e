"""What the table of cases does not cover for `conv2d`: refusals, any geometry and fusion."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import Case, Random, variants
from wgrt.checks.convolution import convolution
from wgrt.ops.linalg.tilings import has_scalar_loads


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


def test_a_network_s_deep_layers_share_a_shader_whatever_follows_them(fresh_device):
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
