"""Faults, each in a process of its own, under a cap on time and, on Linux, on memory."""

import os
import re
import sys
import textwrap

import pytest
from support import run_script

import wgrt


def survives(source, stderr=""):
    result = run_script(f"{PRELUDE}\n{textwrap.dedent(source)}", 90)
    assert result.returncode == 0, result.stderr
    assert re.fullmatch(stderr, result.stderr, re.DOTALL), result.stderr


PRELUDE = """
import contextlib, gc, os, pathlib, signal, sys, threading, time

# Windows has no such limit, and macOS counts address space that is only reserved.
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))

@contextlib.contextmanager
def raises(kind, text=""):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind}")

def works():
    assert (wgrt.array([1.0]) + 1).numpy() == 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_AS")
def test_a_driver_that_runs_out_of_memory_leaves_the_device_intact():
    if wgrt.device().adapter.kind != "software":
        pytest.skip("a limit on the process does not bound a GPU's memory")
    survives("""
        device = wgrt.Device(memory_limit=2**40)
        with device.use():
            kept, hoard = wgrt.array(np.arange(1000)), []
            kept.numpy(), works()
            pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
            used = pages * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
            with raises(wgrt.OutOfMemoryError, "the driver refused"):
                for _ in range(40):
                    hoard.append(wgrt.zeros(2**28, "u8"))
                    hoard[-1][:4].fill(0).result()
            hoard.clear()
            assert kept.numpy().tolist() == list(range(1000))
            works()
    """)


@pytest.mark.parametrize(
    "fault",
    [
        "stream.call_raw(lambda raw: raw.destroy())",
        "stream.call(setattr, device._engine.gpu, 'submit', lambda: 1 / 0)",
    ],
    ids=["device lost", "driver thread fails"],
)
def test_a_lost_device_fails_every_waiter_and_is_replaced(fault):
    survives(
        f"""
        async def wait(command):
            with raises(wgrt.DeviceLostError):
                await command

        async def main():
            async with trio.open_nursery() as nursery:
                for command in commands:
                    nursery.start_soon(wait, command)
                gate.set()

        device, stream, gate = wgrt.device(), wgrt.current_stream(), threading.Event()
        x = wgrt.array([1.0])
        with wgrt.array(np.ones(2**24, np.float32)).map() as view:
            pass
        stream.call(gate.wait)
        {fault}
        commands = [wgrt.submit("neg", x), x.read(), stream.fork().synchronize()]
        trio.run(main)
        with raises(wgrt.DeviceLostError):
            x + 1
        assert wgrt.device() is not device
        works()
        del device, stream, x, commands
        gc.collect()
        assert view.sum() == 2**24
    """,
        stderr="(DEVICE LOST!.*)?",
    )


def test_an_invalid_command_in_a_batch_fails_alone():
    survives("""
        from wgrt.core.work import Work
        from wgrt.plan import Binding, Shader
        from wgrt.planning.operations import CustomLaunch

        class Invalid(Work):
            def _plan(self, builder, inputs, params, out):
                source = f'''@group(0) @binding(0) var<storage, read_write> x: {params["type"]};
                    @compute @workgroup_size(1) fn main() {{ x[0] = 1; }}'''
                shader = Shader("bad", source, (Binding(0, 0, "read_write"),))
                fields = dict(tensors=inputs, uniforms=(), origin=None, work=1)
                builder.add(CustomLaunch(shader=shader, grid=(params["groups"], 1, 1), **fields))

        invalid, gate = Invalid(), threading.Event()
        invalid.name = "troublemaker"
        for type, groups in [("array<f32>", 70000), ("array<f32, 999>", 1), ("nonsense", 1)]:
            gate.clear()
            wgrt.current_stream().call(gate.wait)
            before = wgrt.array([1.0]) + 1
            command = wgrt.submit(invalid, wgrt.zeros(1), type=type, groups=groups)
            after = before + 1
            gate.set()
            assert after.numpy() == 3
            with raises(wgrt.ShaderError, "troublemaker"):
                command.result()
    """)


@pytest.mark.parametrize("caller", ["thread", "trio", "asyncio"])
def test_ctrl_c_at_any_point_leaves_the_runtime_working(caller):
    survives(f"""
        import asyncio, random

        # A shell's background jobs start with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def busy(x):
            with wgrt.Stream():
                y = wgrt.array(np.ones(64, np.float32)) + x
                with y.map("rw"):
                    pass
            return wgrt.submit("add", x, y)

        # The timer starts inside the event loop, which on Windows takes longer than it to open.
        async def loop(x, seconds):
            timer(seconds)
            while True:
                await busy(x)

        def run(x, seconds):
            if {caller!r} == "trio":
                trio.run(loop, x, seconds)
            elif {caller!r} == "asyncio":
                asyncio.run(loop(x, seconds))
            timer(seconds)
            while True:
                busy(x).result()

        # Python drops an exception that strikes inside a finalizer, so the signal is sent again.
        sys.unraisablehook = lambda dropped: timer(0.001)

        def press_ctrl_c():
            # On Windows, `kill` ends the process, and Ctrl-C is raised on a thread of its own.
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGINT)
            else:
                os.kill(os.getpid(), signal.SIGINT)

        def timer(seconds):
            threading.Timer(seconds, press_ctrl_c).start()

        x, pauses = wgrt.zeros(64), random.Random(0)
        busy(x).result()
        for _ in range(100):
            with raises(KeyboardInterrupt):
                run(x, 0.005 + pauses.random() * 0.005)
            works()
            wgrt.synchronize().result(30)
    """)


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "trio.run(give_up)",
        "wgrt.Stream().call(time.sleep, 1000)",
        "view = x.map().__enter__()",
        "threading.Thread(target=lambda: [x + 1 for _ in iter(int, 1)], daemon=True).start()",
    ],
)
def test_exit_with_work_in_flight_is_prompt_and_silent(ending):
    """Were the queued work waited for, it would take far longer than the cap."""
    survives(f"""
        async def give_up():
            with trio.move_on_after(0.05):
                await wgrt.synchronize()

        threading.excepthook = lambda error: None
        x, large = wgrt.zeros(4), wgrt.zeros(2**24)
        works()
        {"with wgrt.Stream().use():" if "map" in ending else "if True:"}
            for _ in range(30000):
                ops.tanh(large, out=large)
        {ending}
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_use_after_fork_names_spawn():
    survives("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        x, gate = wgrt.array([1.0]), threading.Event()
        works()
        pending = wgrt.Stream().call(gate.wait)
        child = os.fork()
        if child == 0:
            for use in (x.numpy, lambda: x + 1, wgrt.device, wgrt.Device, pending.result):
                with raises(wgrt.DeviceLostError, "spawn"):
                    use()
            del x
            sys.exit(0)
        assert os.waitpid(child, 0)[1] == 0
        works()
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="Windows cannot fork, and Metal forbids it")
def test_a_fork_before_first_use_is_fine():
    survives("""
        child = os.fork()
        works()
        assert child == 0 or os.waitpid(child, 0)[1] == 0
    """)


@pytest.mark.one_driver
def test_a_vector_of_one_gibibyte():
    survives("""
        x = wgrt.zeros(2**28)
        x.fill(1)
        x[-1:].fill(2)
        x += x
        assert x[-2:].numpy().tolist() == [2, 4] and ops.reduce_min(x).numpy() == 2
        assert abs(float(ops.reduce_sum(x).numpy()) - 2**29) < 2**29 * 1e-6
    """)
