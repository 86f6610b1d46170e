"""A user's loops run in slices that start small, and their dispatches leak nothing."""

import numpy as np
import pytest

import wgrt
from wgrt.gpu import native, pacing
from wgrt.language.reflection import reflect
from wgrt.plan import Listing

pytestmark = pytest.mark.filterwarnings("ignore:.*has a loop")
HEAD = """
struct Params { turns: u32, time: f32 }
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
@group(0) @binding(2) var<uniform> params: Params;
fn spin(turns: u32) -> u32 { var s = 0u; for (var i = 0u; i < turns; i++) { s += i; } return s; }
var<private> bound: u32;
fn lengthen(should: bool) { if !should { return; } bound = 9000u; }
fn fetch(into: ptr<function, u32>) { *into = x[0]; }
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= arrayLength(&y) { return; }
"""
COUNT = 2**21


@pytest.mark.parametrize(
    ("body", "steering"),
    [
        ("for (var i = 0u; i < 9u; i++) { y[id.x] += x[i] + params.turns; }", ""),
        ("for (var i = 0u; i < arrayLength(&x); i++) { if x[i] > 3u { y[0] = i; } }", ""),
        ("y[id.x] = spin(params.turns) + x[0] + u32(params.time);", ".turns"),
        ("let all = params; let n = all.turns * 2u; y[id.x] = spin(n);", ".turns"),
        ("if params.time > 0 { y[id.x] = spin(9000u); }", ".time"),
        ("if params.time > 0 && spin(9000u) > 5u { y[0] = 1u; }", ".time"),
        ("if params.time > 0 { lengthen(true); } y[id.x] = spin(bound);", ".time"),
        ("lengthen(params.time > 0); y[id.x] = spin(bound);", ".time"),
        ("y[id.x] = spin(x[id.x]);", "x"),
        ("var n = 1u; if x[0] > 0u { } else { n = 9000u; } y[id.x] = spin(n);", "x"),
        ("var n = 1u; fetch(&n); y[id.x] = spin(n);", "x"),
        ("var<function> n = 1u; let p = &n; *p += x[0]; y[id.x] = spin(n);", "x"),
        ("var i = 0u; loop { if x[i] == 0u { break; } i++; }", "x"),
        ("var i = 0u; loop { i++; continuing { break if i > y[0]; } }", "y"),
        ("var i = x[0]; while i > params.turns { i /= 2u; }", "x .turns"),
    ],
)
def test_what_steers_a_loop_is_found(body, steering):
    found = reflect(Listing("<source>", f"{HEAD}{body} }}"), None).steering
    assert found & {"x", "y", ".turns", ".time"} == set(steering.split())


def test_slices_grow_no_faster_than_their_time_allows():
    probe, sizes = pacing.Probe(), []
    # At first a workgroup takes no time, and then a millisecond.
    for seconds in (0, 0, 1e-3, 1e-3):
        sizes.append(max(probe.wanted, 4))
        probe.learn(sizes[-1], 1e-4 + seconds * sizes[-1])
    assert sizes == [4, 64, 1088, 11]


@pytest.fixture
def slices(fresh_device, monkeypatch):
    """Runs a function, and gives the workgroups of each command buffer that had any."""
    batches, dispatch, submit = [0], native.dispatch, native.submit

    def counted(compute_pass, x, y, z):
        batches[-1] += x * y * z
        dispatch(compute_pass, x, y, z)

    monkeypatch.setattr(native, "dispatch", counted)
    monkeypatch.setattr(native, "submit", lambda *each: batches.append(0) or submit(*each))
    # What has been timed is then never cut, however slow this machine is.
    monkeypatch.setattr(pacing, "CUT_SECONDS", 1e6)

    def run(function):
        batches[:] = [0]
        function()
        wgrt.synchronize().result()
        # On Metal, each pass ends with one more.
        return [count for count in batches if count > 1]

    return run


def starts_small(sizes):
    return sizes[0] <= max(pacing.FULL_LOAD.values()) // 64 + 1 < sum(sizes) / 4


def test_new_values_of_what_steers_the_loops_start_small(slices):
    kernel = wgrt.Kernel(HEAD + "y[id.x] = spin(params.turns) + x[0] + u32(params.time); }")
    x, y = wgrt.zeros(1, "u32"), wgrt.zeros(COUNT, "u32")
    assert starts_small(slices(lambda: kernel(x, out=y, turns=3, time=0)))
    assert len(slices(lambda: kernel(x, out=y, turns=3, time=1))) == 1
    assert starts_small(slices(lambda: kernel(x, out=y, turns=5, time=1)))
    assert (y.numpy() == 11).all()
    assert len(slices(lambda: kernel(x, out=y, turns=3, time=2))) == 1


@pytest.mark.parametrize("kind", ["kernel", "elementwise"])
def test_loops_that_follow_data_always_start_small(slices, kind):
    spin = next(line for line in HEAD.splitlines() if line.startswith("fn spin"))
    kernel, params = wgrt.Kernel(HEAD + "y[id.x] = spin(x[id.x]); }"), {"turns": 0, "time": 0}
    if kind == "elementwise":
        kernel, params = wgrt.elementwise("spin(x)", definitions=spin), {}
    x, y = wgrt.zeros(4 * COUNT, "u32"), wgrt.zeros(4 * COUNT, "u32")
    for turns in (1, 1, 4):
        x.fill(turns).result()
        assert starts_small(slices(lambda: kernel(x, out=y, **params)))
    assert (y.numpy() == 6).all()


def test_constant_loops_in_definitions_are_timed_once(slices):
    definitions = "fn f(v: T) -> T { var s = v; for (var i = 0; i < 4; i++) { s += v; } return s; }"
    kernel, x = wgrt.elementwise("f(x)", definitions=definitions), wgrt.zeros(4 * COUNT, "u32")
    assert starts_small(slices(lambda: kernel(x, out=x)))
    assert len(slices(lambda: kernel(x, out=x))) == 1


def test_runs_that_take_turns_are_timed_apart(slices, monkeypatch):
    kernel, learn, seen = wgrt.Kernel(HEAD + "y[id.x] = spin(x[id.x]); }"), pacing.Probe.learn, {}

    def recorded(probe, groups, seconds):
        seen[probe] = seen.get(probe, 0) + groups
        learn(probe, groups, seconds)

    monkeypatch.setattr(pacing.Probe, "learn", recorded)
    x = wgrt.zeros(COUNT, "u32")
    runs = [wgrt.Stream().submit(kernel, x, turns=0, time=0) for _ in range(3)]
    assert not any(run.result().numpy().any() for run in runs)
    assert list(seen.values()) == [COUNT // 64] * 3


def test_changing_uniforms_sizes_and_kernels_leak_no_command_buffers(fresh_device):
    def clock(number):
        return wgrt.Kernel(f"""
            @group(0) @binding(0) var<storage, read_write> y: array<f32>;
            @group(0) @binding(1) var<uniform> t: f32;
            @compute @workgroup_size(1) fn main() {{ y[0] = t + {number}; }}""")

    y, first = wgrt.array(np.zeros(64 * 100, np.float32)), clock(0)
    y.numpy()
    before = native.live_objects()["commandBuffers"]
    for tick in range(1, 100):
        (clock(tick) if tick % 10 == 9 else first)(out=y[: 64 * tick], t=tick, threads=1)
    assert y.numpy()[0] == 198 and native.live_objects()["commandBuffers"] <= before
