"""Parameters and structs arrive in the shader as they were given, on every back end."""

import numpy as np
import pytest

import wgrt


def echo(declarations, *expressions):
    """A kernel whose output is the values of `expressions`."""
    stores = " ".join(f"seen[{n}] = f32({each});" for n, each in enumerate(expressions))
    return wgrt.Kernel(f"""{declarations}
    @group(1) @binding(0) var<storage, read_write> seen: array<f32, {len(expressions)}>;
    @compute @workgroup_size(1) fn main() {{ {stores} }}""")


def uniform(name, kind, binding=0):
    return f"@group(0) @binding({binding}) var<uniform> {name}: {kind};"


def test_a_struct_with_every_kind_of_member():
    kernel = echo(
        f"""struct Light {{ at: vec3f, power: f32, @size(16) kind: u32 }}
        struct Params {{
          a: f32, v: vec3<i32>, b: u32, turn: mat2x2f, c: f32, m: mat3x3f, wide: mat4x2f,
          @align(64) d: f32, lights: array<Light, 2>, _pad: vec2f, @size(32) e: f32, f: f32,
        }} {uniform("p", "Params")}""",
        *("p.a", "p.v.z", "p.b", "p.turn[1].x", "p.c", "p.m[2].y", "p.wide[3].y", "p.d"),
        *("p.lights[0].power", "p.lights[1].at.y", "p.lights[1].kind", "p.e", "p.f"),
    )
    seen = kernel(
        a=1, v=(0, 0, -2), b=True, turn=[0, 0, 4, 0], c=5, m=np.arange(9.0).reshape(3, 3),
        wide=range(8), d=8, e=12, f=np.float16(13),
        lights=[((0, 0, 0), 9, 0), {"kind": 11, "at": [0, 10, 0], "power": 0}],
    )  # fmt: skip
    assert seen.numpy().tolist() == [1, -2, 1, 4, 5, 7, 7, 8, 9, 10, 11, 12, 13]


def test_uniforms_that_are_not_structs():
    kinds = {"scale": "f32", "at": "vec3u", "turn": "mat3x2f", "table": "array<vec4f, 2>"}
    declarations = "".join(uniform(*each, n) for n, each in enumerate(kinds.items()))
    kernel = echo(declarations, "scale", "at.z", "turn[2].x", "table[1].y")
    seen = kernel(scale=np.inf, at=(1, 2, 3), turn=range(6), table=np.arange(8))
    assert seen.numpy().tolist() == [np.inf, 3, 4, 5]


def test_uniforms_with_the_same_fields_are_passed_whole():
    declarations = f"struct S {{ w: u32, h: u32 }} {uniform('a', 'S')} {uniform('b', 'S', 1)}"
    kernel = echo(declarations, "a.h", "b.w")
    assert kernel(a=(1, 2), b={"w": 3, "h": 4}).numpy().tolist() == [2, 3]


def test_size_and_align_hold_in_storage_buffers():
    kernel = wgrt.Kernel("""
    struct Inner { @size(8) a: f32 }
    struct Item { b: f32, @align(16) inner: Inner, c: array<f32, 2> }
    alias Made = Item;
    @group(0) @binding(0) var<storage> x: array<Item>;
    @group(0) @binding(1) var<storage, read_write> y: array<Item>;
    @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
      let old = x[id.x];
      y[id.x] = Made(old.c[1], Inner(old.b), array<f32, 2>(old.inner.a, f32(arrayLength(&x))));
    }""")
    x = np.arange(24, dtype=np.float32).reshape(3, 8)
    y = kernel(x).numpy()
    assert y[:, [0, 4, 6]].tolist() == x[:, [7, 0, 4]].tolist() and y[:, 7].tolist() == [3] * 3


def test_overrides(fresh_device):
    kernel = echo(
        """override needed: i32; @id(12) override gain = 0.5; override on = true;
        override twice = needed * 2; override spare: f32;""",
        *("needed", "gain", "on", "twice"),
    )
    assert (kernel.params["gain"], kernel.params["on"], kernel.params["twice"]) == (0.5, True, None)
    assert kernel(needed=-3).numpy().tolist() == [-3, 0.5, 1, -6]
    assert kernel(needed=-3.0, gain=0.5, spare=1).numpy().tolist() == [-3, 0.5, 1, -6]
    assert fresh_device.stats().compiles == 1
    assert kernel(needed=1, gain=2, on=False, twice=7).numpy().tolist() == [1, 2, 0, 7]


CHECKED = echo(
    f"""struct In {{ @size(16) k: f32 }} struct P {{ inner: In, v: vec2f, n: u32, padding: u32 }}
    {uniform("p", "P")} override gain = 1.0;""",
    *("p.padding", "gain"),
)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": -1}, "n is u32 and cannot hold -1"),
        ({"n": 1.5}, "n is u32 and cannot hold 1.5"),
        ({"n": 2**32}, "n is u32 and cannot hold"),
        ({"n": np.nan}, "n is u32 and cannot hold nan"),
        ({"n": "3"}, "n is u32 and must be a number"),
        ({"padding": None}, "padding is u32 and must be a number"),
        ({"v": 1.0}, "v is vec2<f32> and takes 2 values"),
        ({"v": (1, 2, 3)}, "takes 2 values, not a tuple of 3"),
        ({"v": (1, 1e39)}, r"v\[1\] is f32 and cannot hold"),
        ({"v": (1, 10**400)}, r"v\[1\] is f32 and cannot hold"),
        ({"inner": {"j": 1}}, "inner is In and takes k, not j"),
        ({"gain": np.nan}, "gain is an override and must be finite"),
        ({"gain": np.inf}, "gain is an override and must be finite"),
    ],
)
def test_a_value_that_does_not_fit_is_named(change, message):
    with pytest.raises(wgrt.ArgumentError, match=message):
        CHECKED(**{"inner": [1], "v": (1, 2), "n": 1, "padding": 0, **change})


@pytest.mark.parametrize("name", ["out", "threads", "workgroups"])
def test_a_name_that_clashes_with_an_option_is_refused(name):
    for declarations in (
        f"override {name} = 1;",
        f"struct P {{ {name}: u32 }} {uniform('p', 'P')}",
    ):
        with pytest.raises(wgrt.ArgumentError, match=f"'{name}' clashes"):
            echo(declarations, "1")
