"""The MSL of every shader that wgrt plans for a Mac is well typed."""

from functools import partial

import numpy as np
import pytest

import wgrt
from wgrt.checks.case import upload
from wgrt.checks.table import CASES
from wgrt.plan import Shader
from wgrt.wgsl.loader import load

from .planning import TARGETS, planned_shaders

EACH_TARGET = pytest.mark.parametrize("target", TARGETS)
# Their cases need no shader.
ONLY_COPIES = {"copy", "reshape"}

ALIASES = """
alias Pair = array<f32, 2>;
alias Lanes = vec2<f32>;
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
fn twice(value: f32) -> Pair { return array(value, value); }
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let pair = twice(x[id.x]);
    y[id.x] = dot(Lanes(pair[0], pair[1]), vec2(1.0, 2.0));
}
"""
HISTOGRAM = """
override step: u32 = 1;
@group(0) @binding(0) var<storage> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>, 64>;
struct Tally { total: u32, last: array<vec2f, 2> }
var<workgroup> bins: array<atomic<u32>, 64>;
var<workgroup> tally: Tally;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var i = id.x; i < arrayLength(&x); i += 64u) { atomicAdd(&bins[x[i] % 64u], step); }
    if lane == 0u { tally.total = 1u; }
    workgroupBarrier();
    atomicAdd(&counts[lane], atomicLoad(&bins[lane]) * tally.total);
}
"""
HALVES = """
enable f16;
@group(0) @binding(0) var<storage> x: array<f16>;
@group(0) @binding(1) var<storage, read_write> y: array<f16>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = max(x[id.x] * 0.5h, 1h); }
"""
TEXTURES = """
alias Image = texture_2d<f32>;
@group(0) @binding(0) var image: Image;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var layers: texture_2d_array<u32>;
@group(1) @binding(0) var<uniform> gain: f32;
@group(1) @binding(1) var result: texture_storage_2d<rgba8unorm, write>;
fn tap(t: Image, s: sampler, at: vec2f) -> vec4f { return textureSampleLevel(t, s, at, 0); }
@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let last = textureLoad(layers, id.xy, textureNumLayers(layers) - 1, 0);
    textureStore(result, id.xy, gain * tap(image, bilinear, vec2f(last.xy)));
}
"""
LERP = wgrt.elementwise("a + t * (tanh(b) - a)", inputs=["a", "b"], params={"t": 0.5})
IS_BRIGHT = wgrt.elementwise(
    "decoded(f32(x) / 255) > 0.5",
    dtype="u8",
    definitions="alias Level = f32; fn decoded(v: Level) -> Level { return pow(v, 2.2); }",
)
SQUARED_ERROR = wgrt.reduction("(x - y) * (x - y)", "a + b", 0, inputs=["x", "y"])
# Each with the dtypes of its inputs.
CUSTOM_KERNELS = {
    "aliases": (wgrt.Kernel(ALIASES), "f4"),
    "workgroup memory": (partial(wgrt.Kernel(HISTOGRAM), step=2), "u4"),
    "elementwise f32": (LERP, "f4", "f4"),
    "elementwise f64": (LERP, "f8", "f2"),
    "elementwise with definitions": (IS_BRIGHT, "u1"),
    "reduction f32": (SQUARED_ERROR, "f4", "f4"),
    "reduction i64": (SQUARED_ERROR, "i8", "i8"),
}


def assert_well_typed(type_checker, origins):
    errors = type_checker.errors(origins)
    if errors:
        listed = [f"{shader.name} of {origins[shader]}" for shader in errors]
        heading = f"{len(errors)} of {len(origins)} shaders are ill typed:"
        first_error = next(iter(errors.values()))
        pytest.fail("\n".join([heading, *listed, "The first:", first_error]), pytrace=False)


@EACH_TARGET
@pytest.mark.parametrize("kernel", sorted({case.kernel for case in CASES}))
def test_built_in_kernels(kernel, target, type_checker):
    origins = {}
    for case in CASES:
        if case.kernel == kernel:
            call = partial(case.run, upload(case.values()))
            for shader, variant in planned_shaders(call, TARGETS[target]).items():
                origins.setdefault(shader, f"{case} ({variant})")
    assert origins or kernel in ONLY_COPIES
    assert_well_typed(type_checker, origins)


@EACH_TARGET
@pytest.mark.parametrize("name", CUSTOM_KERNELS)
def test_custom_kernels(name, target, type_checker):
    kernel, *dtypes = CUSTOM_KERNELS[name]
    call = partial(kernel, *(wgrt.array(np.ones(5000, dtype)) for dtype in dtypes))
    origins = planned_shaders(call, TARGETS[target])
    assert origins
    assert_well_typed(type_checker, origins)


def test_a_custom_kernel_in_f16(type_checker):
    call = partial(wgrt.Kernel(HALVES), wgrt.array(np.ones(64, np.float16)))
    origins = planned_shaders(call, TARGETS["apple"])
    assert origins
    assert_well_typed(type_checker, origins)


def test_a_kernel_with_textures_is_translated(naga):
    """The type checker's header has no textures."""
    inputs = wgrt.zeros((2, 64, 4), "u8"), wgrt.zeros((2, 2, 128), "u32")
    (shader,) = planned_shaders(partial(wgrt.Kernel(TEXTURES), *inputs, gain=2), TARGETS["apple"])
    msl = naga.translate(shader)
    assert all(slot in msl for slot in ("[[texture(2)]]", "[[sampler(0)]]", "get_array_size"))


def test_the_shader_that_ends_each_pass(type_checker):
    assert_well_typed(type_checker, {Shader("receipt", load("receipt"), ()): "the runtime"})
