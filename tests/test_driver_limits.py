"""What wgrt does about drivers that it has not met: their limits, memory, clocks and start-up."""

import dataclasses
import os
import sys

import numpy as np
import pytest
from support import run_script

import wgrt
from wgrt.dtypes import F32
from wgrt.gpu import adapter as choosing
from wgrt.gpu import native
from wgrt.gpu.timestamps import Timestamps
from wgrt.planning.builder import Builder
from wgrt.planning.library import arithmetic_files
from wgrt.planning.target import Target

ROOMY = choosing.BASELINE_LIMITS | {
    "max-storage-buffers-per-shader-stage": 31,
    "max-uniform-buffers-per-shader-stage": 31,
}


def plan_on_metal(inputs, uniforms):
    lines = [f"var<storage> x{n}: array<f32>;" for n in range(inputs)]
    lines += [f"var<uniform> u{n}: f32;" for n in range(uniforms)]
    terms = [*(f"x{n}[0]" for n in range(inputs)), *(f"u{n}" for n in range(uniforms))]
    lines += ["var<storage, read_write> y: array<f32>;"]
    source = "".join(f"@group(0) @binding({n}) {line}" for n, line in enumerate(lines))
    source += f"@compute @workgroup_size(1) fn main() {{ y[0] = {' + '.join(terms)}; }}"
    builder = Builder(Target("discrete", frozenset(), ROOMY, 2**30, "Metal"))
    tensors = [builder.new([1], F32) for _ in range(inputs)]
    wgrt.Kernel(source)._plan(builder, tensors, {f"u{n}": 0 for n in range(uniforms)}, None)
    return builder.operations[-1]


def test_metal_s_slots_also_hold_the_uniforms_and_a_table_of_sizes():
    assert plan_on_metal(24, 4).origin is not None
    assert plan_on_metal(24, 5).origin is None and len(plan_on_metal(24, 5).shader.bindings) == 30
    with pytest.raises(wgrt.LimitError, match="31 storage bindings and uniforms together"):
        plan_on_metal(24, 6)
    assert Target("discrete", frozenset(), ROOMY, 2**30, "Metal").max_bindings == 29


def test_a_gpu_s_own_f64_division_is_not_used():
    gpu = Target("discrete", frozenset({"shader-f64", "shader-int64"}), ROOMY, 2**30, "Vulkan")
    assert {"math/f64_native", "math/f64_soft_division"} <= set(arithmetic_files({"F64"}, gpu))


@pytest.mark.parametrize(("kind", "is_limited"), [("discrete", False), ("integrated", True)])
def test_only_memory_that_is_the_host_s_has_a_default_limit(kind, is_limited):
    with wgrt.Device(dataclasses.replace(wgrt.device().adapter, kind=kind)) as device:
        assert (device.memory().limit < 2**50) == is_limited


def test_uploads_take_little_staging_memory_at_a_time(monkeypatch):
    batches, write, submit = [[]], native.write_buffer, native.submit
    monkeypatch.setattr(native, "write_buffer", lambda *a: (batches[-1].append(a[-1]), write(*a)))
    monkeypatch.setattr(native, "submit", lambda *a: batches.append([]) or submit(*a))
    data = np.arange(25_000_001, dtype=np.uint32)
    with wgrt.Device(baseline=True):
        assert (wgrt.array(data).numpy() == data).all()
    assert sum(map(sum, batches)) == data.nbytes
    assert max(map(sum, batches)) <= 48 * 2**20 and max(sum(batches, [])) <= 4 * 2**20  # noqa: RUF017


def test_a_timestamp_of_zero_is_not_a_time(fresh_device, monkeypatch):
    if "timestamp-query" not in fresh_device.features:
        pytest.skip("the adapter has no timestamps")
    ticks = np.int64([[0, 0], [500, 0], [0, 900], [1000, 1200]])
    monkeypatch.setattr(Timestamps, "_resolve", lambda self: ticks.tobytes())
    chain = wgrt.pipeline(lambda x: -(-(-(-x))), fuse=False)  # noqa: B002
    with wgrt.profile() as report:
        chain(wgrt.zeros(1))
    kernels = [record for record in report.records if record.kind == "kernel"]
    assert [record.seconds is None for record in kernels] == [True, True, True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the loaded libraries from /proc")
def test_a_back_end_that_is_named_starts_alone_until_all_are_listed():
    backend = wgrt.device().adapter.backend
    result = run_script(
        f"""
        other = {"libEGL" if backend == "Vulkan" else "libvulkan"!r}
        assert wgrt.is_available() and (wgrt.zeros(1) + 1).numpy() == 1
        with open("/proc/self/maps") as maps:
            assert other not in maps.read()
        assert wgrt.devices()[wgrt.device().adapter.index] is wgrt.device().adapter
        print(wgrt.devices())
        for adapter in wgrt.devices():
            with wgrt.Device(adapter.index):
                assert (wgrt.zeros(1) + 1).numpy() == 1
        """,
        env={**os.environ, "WGRT_DEVICE": backend},
    )
    assert result.returncode == 0, result.stderr
    unrestricted = run_script("print(wgrt.devices())", env={**os.environ, "WGRT_DEVICE": ""})
    assert result.stdout == unrestricted.stdout


def test_f16_widens_exactly_where_the_device_drops_a_nan_s_sign(fresh_device, monkeypatch):
    create = native.create_shader_module
    unsigned_nan = """
        fn lossy(bits: u32) -> vec2f {
          let wide = bitcast<u32>(unpack2x16float(bits).x);
          return vec2f(bitcast<f32>(select(wide, 0x7fffffffu, (bits & 0x7fffu) > 0x7c00u)));
        }"""

    def create_lossy(device, source, trusted):
        return create(device, source.replace("unpack2x16float", "lossy") + unsigned_nan, trusted)

    monkeypatch.setattr(native, "create_shader_module", create_lossy)
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    engine = fresh_device._engine
    with engine.planning_for(dataclasses.replace(engine.target, kind="integrated")):
        widened = wgrt.array(values).astype("f32").numpy()
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(widened, np.float32(values))
    assert (np.signbit(widened) == np.signbit(values)).all()
