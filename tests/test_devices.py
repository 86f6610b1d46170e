import dataclasses
import os
import re

import numpy as np
import pytest
import trio
from support import held, run_script

import wgrt
from wgrt.gpu import adapter as choosing


def test_the_driver_is_the_one_that_was_asked_for():
    assert wgrt.is_available()
    assert re.search(os.environ.get("WGRT_TEST_ADAPTER", "."), str(wgrt.device().adapter))
    assert wgrt.device().adapter in wgrt.devices()


def test_the_private_parts_of_wgpu_that_are_used_still_report_errors(fresh_device):
    def misuse(device):
        from wgrt.gpu import encoder, native

        buffer = device.create_buffer(size=16, usage="COPY_SRC|COPY_DST")
        commands = encoder.Encoder(native.handle(device))
        commands.copy(native.handle(buffer), 0, native.handle(buffer), 8, 8)
        with pytest.raises(native.GPUError, match="same buffer"):
            commands.finish()
        return True

    assert wgrt.current_stream().call_raw(misuse).result()


@pytest.fixture
def laptop(monkeypatch):
    monkeypatch.delenv("WGRT_DEVICE", raising=False)
    described = [
        ("llvmpipe (LLVM 15.0.6)", "Vulkan", "software"),
        ("Intel Iris Xe", "OpenGL", "integrated"),
        ("Intel Iris Xe", "D3D12", "integrated"),
        ("GeForce RTX 4060", "OpenGL", None),
        ("GeForce RTX 4060", "Vulkan", "discrete"),
    ]
    real = wgrt.devices()[0]
    return [
        dataclasses.replace(real, index=index, name=name, backend=backend, kind=kind, vendor=None)
        for index, (name, backend, kind) in enumerate(described)
    ]


@pytest.mark.parametrize(
    ("wanted", "index"),
    [("", 4), ("1", 1), ("vulkan", 4), ("OpenGL", 1), ("intel", 2), ("dx12", 2), ("4060", 4)],
)
def test_the_best_matching_adapter_is_chosen(laptop, monkeypatch, wanted, index):
    assert choosing.choose(laptop, wanted).index == index
    monkeypatch.setenv("WGRT_DEVICE", wanted)
    assert choosing.choose(laptop, None).index == index


@pytest.mark.parametrize("wanted", ["5", -1, "radeon"])
def test_no_match_lists_the_adapters(laptop, wanted):
    with pytest.raises(wgrt.NoDeviceError, match="4: GeForce RTX 4060"):
        choosing.choose(laptop, wanted)


def test_only_adapters_that_share_memory_map_it(laptop):
    laptop = [dataclasses.replace(each, features={choosing.MAPPABLE}) for each in laptop]
    assert [bool(choosing.features_for(each, False)) for each in laptop] == [True] + [False] * 4


@pytest.mark.parametrize(
    ("name", "lanes"),
    [
        ("llvmpipe (LLVM 15.0.6, 256 bits)", 8),
        ("llvmpipe (LLVM 19.1.7, 128 bits)", 4),
        ("Microsoft Basic Render Driver", None),
    ],
)
def test_a_software_drivers_width_is_read_from_its_name(laptop, name, lanes):
    assert choosing.simd_lanes_of(dataclasses.replace(laptop[0], name=name)) == lanes


def test_no_adapter_gives_the_install_command(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    with pytest.raises(wgrt.NoDeviceError, match="apt install mesa-vulkan-drivers"):
        choosing.choose([], None)


def test_baseline_and_limits():
    with wgrt.Device(baseline=True, limits={"max_buffer_size": 2**20}) as device:
        assert not device.features
        assert device.limits["min-storage-buffer-offset-alignment"] == 256
        assert device.limits["max-storage-buffers-per-shader-stage"] == 8
        assert device.limits["max-buffer-size"] == 2**20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limits": {"max-fun": 1}}, "'max-fun' is not a limit"),
        ({"limits": {"max-buffer-size": 2**60}}, "asks for more"),
        ({"limits": {"max-buffer-size": "big"}}, "must be an integer"),
        ({"limits": {"max-storage-buffer-binding-size": 8}}, "from 16384"),
        ({"limits": {"min-storage-buffer-offset-alignment": 300}}, "power of two"),
        ({"limits": 5}, "mapping"),
        ({"memory_limit": 0}, "number of bytes"),
        ({"adapter": 1.5}, "an index or a name"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(wgrt.ArgumentError, match=message):
        wgrt.Device(**options)


async def test_a_device_is_current_only_in_its_task():
    default, seen = wgrt.device(), []

    async def look():
        seen.append(wgrt.device())

    async with trio.open_nursery() as nursery:
        nursery.start_soon(look)
        with wgrt.Device() as device:
            await trio.sleep(0.001)
            with default.use():
                assert wgrt.zeros(1).device is default
            assert wgrt.device() is wgrt.current_stream().device is device
            assert wgrt.current_stream() is device.default_stream
    assert seen == [default] and wgrt.device() is default is await wgrt.open()
    assert device.closed and not default.closed


def test_data_moves_between_devices_and_calls_do_not_mix_them(fresh_device, kernel_devices):
    other, x = kernel_devices["baseline"], wgrt.array([1.0, 2.0])
    with held():
        moved = (x + 1).to(other) * np.float32(2)
        assert moved.device is other
    assert moved.to(fresh_device).numpy().tolist() == [4, 6]
    for mix in (lambda: x + moved, lambda: wgrt.Stream().submit("neg", moved)):
        with pytest.raises(wgrt.ArgumentError, match=r"another device.*\.to\(device\)"):
            mix()


def test_a_failure_follows_data_to_another_device(fresh_device, kernel_devices):
    with held():
        command = wgrt.submit("neg", wgrt.zeros(2))
        moved = command.output.to(kernel_devices["native"])
        command.cancel()
    with pytest.raises(wgrt.CommandCancelledError, match="neg"):
        moved.numpy()


def test_closing_fails_waiters_and_later_use(fresh_device):
    x = wgrt.array([1.0])
    with held():
        pending = [wgrt.submit("neg", x), x.read(), wgrt.synchronize()]
        fresh_device.close()
        fresh_device.close()
    uses = [x.numpy, lambda: -x, lambda: wgrt.zeros(1), x.map().__enter__, wgrt.ready().result]
    for use in [*(command.result for command in pending), *uses]:
        with pytest.raises(wgrt.DeviceLostError, match="closed"):
            use()
    assert fresh_device.memory().live == 0 and fresh_device.default_stream.idle


def test_open_sets_the_default_device():
    result = run_script("""
        async def main():
            device = await wgrt.open(baseline=True, memory_limit=2**20)
            assert wgrt.device() is device is await wgrt.open() and not device.features
            device.close()
            assert wgrt.device() is not device and wgrt.device().memory().limit == 2**20
        trio.run(main)
    """)
    assert (result.returncode, result.stderr) == (0, "")


def test_importing_opens_nothing_and_prints_nothing():
    result = run_script("""
        import sys, threading
        assert "wgpu" not in sys.modules and threading.active_count() == 1
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
