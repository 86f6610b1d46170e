"""Closing a device whose running work never ends."""

import anyio
import numpy as np
import pytest
from fake_gpu import Mix, fake_device
from support import run_script

import wgrt
from wgrt.runtime import process
from wgrt.scheduler import waiting


@pytest.fixture
def stuck(monkeypatch):
    """A device, with a command that is running and others behind it."""
    device = fake_device()
    monkeypatch.setattr(process, "_GRACE_SECONDS", 0.01)
    with device.use():
        x = wgrt.array(np.uint32([1]))
        x.numpy()
        device._engine.gpu.running.clear()
        submissions = device.stats().submissions
        commands = [x.write([2])]
        while device.stats().submissions == submissions:
            waiting.hand_over_gil()
        commands += [wgrt.submit(Mix(), x, x), wgrt.Stream().call(print, x), wgrt.synchronize()]
    yield device, commands
    device._engine.gpu.running.set()
    assert waiting.block(device._engine.driver.ended, 60)
    assert device.memory().live == 0
    assert all(command.status == "failed" for command in commands)


def test_leaving_the_block_returns_and_fails_the_waiters(stuck, caplog):
    device, commands = stuck
    with device:
        pass
    for command in commands:
        with pytest.raises(wgrt.DeviceLostError, match=r"closed.*did not end"):
            command.result(0)
    assert device.default_stream.idle and "loop for ever" in caplog.text


@pytest.mark.parametrize("library", ["trio", "asyncio"])
def test_closing_on_an_event_loop_fails_the_waiters(stuck, library):
    device, commands = stuck

    async def main():
        device.close()
        for command in commands:
            with pytest.raises(wgrt.DeviceLostError, match="closed"):
                await command

    anyio.run(main, backend=library)


@pytest.mark.one_driver
def test_the_process_exits_under_an_endless_kernel():
    if wgrt.device().adapter.kind != "software":
        pytest.skip("an endless kernel would have the system reset the GPU")
    if wgrt.device()._engine.target.cuts_long_loops:
        pytest.skip("this driver ends every loop")
    result = run_script("""
        import time
        wgrt.runtime.process._GRACE_SECONDS = 0.5
        endless = wgrt.Kernel('''
            @group(0) @binding(0) var<storage, read_write> y: array<atomic<u32>>;
            @compute @workgroup_size(1) fn main() {
              while atomicLoad(&y[0]) == 0u { atomicAdd(&y[1], 1u); }
            }''')
        with wgrt.Device() as device:
            command = wgrt.submit(endless, out=wgrt.zeros(2, "u32"))
            while command.status == "pending":
                time.sleep(0.01)
        print(type(command.exception(0)).__name__)
    """)
    assert (result.returncode, result.stdout.strip()) == (0, "DeviceLostError"), result.stderr
    assert "loop for ever" in result.stderr
