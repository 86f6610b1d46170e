"""The objects that are pickled. Stored pickles refer to functions here by name: keep them."""

import tempfile
from pathlib import Path

import numpy as np

import wgrt
from wgrt import ops

SCALE = """
struct Params { factor: f32 }
override offset = 1.0;
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;

@compute @workgroup_size(64)
fn scale(@builtin(global_invocation_id) id: vec3u) {
  if id.x < arrayLength(&y) { y[id.x] = x[id.x] * params.factor + offset; }
}

"""
TWO_ENTRIES = """
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(1)
fn accumulate(@builtin(global_invocation_id) id: vec3u) { y[id.x] += x[id.x]; }

@compute @workgroup_size(1)
fn evens(@builtin(global_invocation_id) id: vec3u) { y[id.x] = x[2 * id.x]; }
"""
# A curve that halves inputs from 0 to 2, then a cube that swaps red and blue.
CURVE_AND_CUBE = """TITLE "swap"
LUT_1D_SIZE 2
LUT_1D_INPUT_RANGE 0 2
LUT_3D_SIZE 2
0 0 0
1 1 1
""" + "".join(f"{b} {g} {r}\n" for b in (0, 1) for g in (0, 1) for r in (0, 1))


@wgrt.pipeline
def halve_and_add(x, amount):
    return x * 0.5 + amount


def square_and_negate(x):
    return ops.neg(x * x)


def half_as_long(x):
    return wgrt.Spec((x.shape[0] // 2,))


class Model:
    def __init__(self, gain):
        self.gain = gain

    @wgrt.pipeline
    def forward(self, x):
        return x * self.gain


def _loaded(load, name, text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8")
        return load(path)


def make():
    identity = np.stack(np.meshgrid(*[[0.0, 1.0]] * 3, indexing="ij"), axis=-1)
    return {
        "public_names": {name: getattr(wgrt, name) for name in wgrt.__all__ if name != "ops"},
        "built_in": {name: getattr(ops, name) for name in ops.__all__},
        "custom": wgrt.Kernel(SCALE, name="scaled"),
        "custom_inout": wgrt.Kernel(TWO_ENTRIES, entry_point="accumulate", inout=["y"], threads=3),
        "custom_outputs_function": wgrt.Kernel(
            TWO_ENTRIES, entry_point="evens", outputs=half_as_long
        ),
        "custom_outputs_spec": wgrt.Kernel(
            TWO_ENTRIES, entry_point="evens", outputs=wgrt.Spec((3,)), workgroups=2
        ),
        "from_file": _loaded(wgrt.Kernel.from_file, "stretch.wgsl", SCALE),
        "elementwise": wgrt.elementwise(
            "twice(a) + gain * b",
            ["a", "b"],
            {"gain": 3.0},
            name="mix",
            dtype="i32",
            definitions="fn twice(v: f32) -> f32 { return 2 * v; }",
        ),
        "elementwise_required": wgrt.elementwise("x - shift", params=["shift"]),
        "reduction": wgrt.reduction("x * k", "max(a, b)", -np.inf, params={"k": -1.0}, name="top"),
        "traced_by_name": halve_and_add,
        "traced_function": wgrt.pipeline(square_and_negate),
        "traced_unfused": wgrt.pipeline(square_and_negate, fuse=False),
        "traced_method": Model(4.0).forward,
        "lut_curve": wgrt.Lut([[1, 1, 1], [0, 0, 0]], title="invert"),
        "lut_cube": wgrt.Lut(identity[..., ::-1], domain=(0, 4)),
        "lut_file": _loaded(wgrt.Lut.load, "swap.cube", CURVE_AND_CUBE),
    }
