"""Shaders compile on other threads, and hold up only the work that needs them."""

import asyncio
import threading

import numpy as np
import pytest
from fake_gpu import Mix, fake_device
from support import held, run_script

import wgrt
from wgrt import ops
from wgrt.gpu import native, programs
from wgrt.scheduler import compiling

X = np.arange(4, dtype=np.float32)


def plus(number):
    """A kernel with a shader that no other has."""
    return wgrt.elementwise(f"x + {number}.0", name=f"plus_{number}")


class SlowCompiler:
    """Holds each shader that has `marker` in it inside the compiler, until it is released."""

    def __init__(self, monkeypatch, marker):
        self.inside, self.released = threading.Semaphore(0), threading.Event()
        create = native.create_shader_module

        def create_slowly(device, source, trusted):
            if marker in source:
                self.inside.release()
                assert self.released.wait(60)
            return create(device, source, trusted)

        monkeypatch.setattr(native, "create_shader_module", create_slowly)

    def await_one(self):
        assert self.inside.acquire(timeout=60)


@pytest.fixture
def slow(fresh_device, monkeypatch):
    if fresh_device.adapter.backend == "OpenGL":
        pytest.skip("OpenGL compiles on the driver thread")
    compiler = SlowCompiler(monkeypatch, "7777")
    yield compiler
    compiler.released.set()


def test_other_streams_run_and_compile_meanwhile(slow):
    x = wgrt.array(X)
    waiting = wgrt.Stream().submit(plus(77770), x)
    slow.await_one()
    assert (ops.neg(x).numpy() == -X).all()
    assert waiting.status == "pending"
    slow.released.set()
    assert (waiting.result().numpy() == X + 77770).all()


def test_the_shaders_of_one_stream_compile_at_once_and_run_in_order(slow):
    y = plus(77771)(plus(77770)(X)) * 2
    slow.await_one()
    slow.await_one()
    slow.released.set()
    assert (y.numpy() == 2 * (X + 77770 + 77771)).all()


def test_an_urgent_shader_waits_for_no_worker(slow):
    x, background = wgrt.array(X), wgrt.Stream(priority=-1)
    for number in range(compiling._WORKERS + 2):
        background.submit(plus(777700 + number), x)
    for _ in range(compiling._WORKERS):
        slow.await_one()
    assert (ops.neg(x).numpy() == -X).all()
    assert background.cancel() == compiling._WORKERS + 2


def test_cancelling_what_waits_for_a_shader_lets_its_stream_go_on(slow):
    x = wgrt.array(X)
    waiting, later = wgrt.submit(plus(77770), x), wgrt.submit("neg", x)
    slow.await_one()
    assert waiting.cancel()
    assert (later.result(60).numpy() == -X).all()
    with pytest.raises(wgrt.CommandCancelledError):
        waiting.output.numpy()


def test_closing_fails_the_waiters_at_once_and_then_waits_for_the_compiler(slow):
    waiting, driver = wgrt.submit(plus(77770), X), wgrt.device()._engine.driver
    slow.await_one()
    driver.close("closed")
    assert isinstance(waiting.exception(60), wgrt.DeviceLostError) and not driver.ended.done
    slow.released.set()
    assert wgrt.scheduler.waiting.block(driver.ended, 60)


def test_a_process_can_exit_while_it_compiles():
    result = run_script("for n in range(30): wgrt.elementwise(f'exp(x) + {n}.0')(wgrt.zeros(4))")
    assert (result.returncode, result.stderr) == (0, "")


def test_where_compiling_takes_the_device_urgent_work_waits_for_one_shader(fresh_device):
    gpu, x = fresh_device._engine.gpu, wgrt.array(X)
    if not gpu.is_software:
        pytest.skip("a GPU's driver needs no dispatch to compile")
    ops.neg(x).numpy()
    install, urgent, seen = gpu.install, [], []

    def install_while_urgent_work_arrives(step, program):
        seen.append(all(command.done() for command in urgent))
        urgent.append(wgrt.Stream(1, fresh_device).submit("neg", x))
        install(step, program)

    gpu.install = install_while_urgent_work_arrives
    kernels = [plus(number) for number in range(5)]
    chain = wgrt.pipeline(lambda x: tuple(kernel(x) for kernel in kernels), fuse=False)
    assert [each.numpy()[0] for each in chain(x)] == [0, 1, 2, 3, 4]
    assert seen == [True] * 5


def test_a_plan_with_more_shaders_than_are_kept_still_runs(fresh_device, monkeypatch):
    monkeypatch.setattr(programs, "_MAX_PROGRAMS", 2)
    kernels = [plus(number) for number in range(5)]
    chain = wgrt.pipeline(lambda x: tuple(kernel(x) for kernel in kernels), fuse=False)
    for _ in range(4):
        assert [each.numpy()[0] for each in chain(X)] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("seed", range(3))
def test_a_fault_in_the_compiler_loses_no_waiter(seed):
    with fake_device(seed) as device:
        device._engine.gpu.compile = lambda shader: 1 / 0
        x = wgrt.zeros(4, "u32")
        with pytest.raises(wgrt.DeviceLostError, match="ZeroDivisionError"):
            Mix()(x, x).numpy()


async def test_what_was_prepared_traces_and_compiles_nothing(fresh_device):
    threads, lut = [], wgrt.Lut(np.ones((3, 3, 3, 3), np.float32))

    @wgrt.pipeline
    def look(image, amount):
        threads.append(threading.current_thread())
        return ops.lut(ops.sharpen(image, amount=amount), lut)

    assert await wgrt.prepare(look, wgrt.Spec((8, 12, 3), "u8"), amount=0.5) is None
    prepared = fresh_device.stats()
    assert prepared.compiles and not prepared.dispatches
    assert (await look(np.zeros((8, 12, 3), np.uint8), amount=0.5).read() == 255).all()
    assert fresh_device.stats().compiles == prepared.compiles
    assert len(threads) == 1 and threads[0] is not threading.current_thread()


def test_prepare_takes_what_submit_takes_and_changes_nothing(fresh_device):
    x, spec, fixed = wgrt.array(X), wgrt.Spec(4), wgrt.Pipeline()
    fixed.add("exp", x, out=x)
    calls = [
        ("add", (x, 1), {"out": x}),
        (ops.mul, (X,), {"b": spec}),
        ("concatenate", ([spec, x],), {}),
        ("neg", (spec,), {"out": spec}),
        (fixed, (), {}),
    ]

    async def prepare_all():
        await asyncio.gather(*(wgrt.prepare(work, *inputs, **more) for work, inputs, more in calls))

    asyncio.run(prepare_all())
    compiles = fresh_device.stats().compiles
    assert (x.numpy() == X).all() and fresh_device.memory().peak <= 256
    ops.add(x, 1, out=x), ops.mul(X, b=x), ops.concatenate([x.copy(), x])
    ops.neg(x, out=wgrt.zeros(4)), wgrt.submit(fixed).result()
    assert fresh_device.stats().compiles == compiles


def test_prepare_fails_as_submit_would(fresh_device):
    with pytest.raises(wgrt.UnknownKernelError):
        wgrt.prepare("no such kernel")
    with pytest.raises(wgrt.LimitError, match="neg"):
        wgrt.prepare("neg", wgrt.Spec(2**31, "c128"))
    with pytest.raises(wgrt.ShapeError, match="matmul"):
        wgrt.prepare("matmul", wgrt.Spec((2, 3)), wgrt.Spec((2, 3))).result()
    with pytest.raises(ZeroDivisionError):
        wgrt.prepare(wgrt.pipeline(lambda x: 1 / 0), wgrt.Spec(1)).result()
    with pytest.raises(wgrt.ShaderError, match="no_such_function"):
        wgrt.prepare(wgrt.elementwise("no_such_function(x)"), wgrt.Spec(1)).result()
    with pytest.raises(wgrt.CaptureError):
        wgrt.pipeline(lambda x: wgrt.prepare("neg", x))(X)
    wgrt.synchronize().result()


def test_prepare_holds_up_no_stream_and_can_be_cancelled(slow):
    preparing = wgrt.prepare(plus(77770), wgrt.Spec(4))
    slow.await_one()
    assert (ops.neg(X).numpy() == -X).all()
    assert not preparing.done() and preparing.cancel()


def test_a_profile_shows_each_compile_once(fresh_device):
    with wgrt.profile() as report:
        wgrt.prepare("neg", wgrt.Spec(4)).result()
        ops.exp(ops.exp(ops.neg(X)))
    assert [each.name for each in report.records if each.kind == "compile"] == ["neg", "exp"]


def test_the_shaders_of_cancelled_commands_are_not_compiled(slow):
    x, stream = wgrt.array(X), wgrt.Stream()
    for number in range(30):
        stream.submit(plus(777700 + number), x)
    slow.await_one()
    stream.cancel()
    stream.synchronize().result()
    slow.released.set()
    assert (ops.neg(x).numpy() == -X).all()
    assert wgrt.device().stats().compiles <= compiling._WORKERS + 1


def test_a_shader_in_constant_use_is_kept(fresh_device, monkeypatch):
    monkeypatch.setattr(programs, "_MAX_PROGRAMS", 3)
    x = wgrt.array(X)
    for number in range(8):
        ops.neg(x, out=x).numpy()
        plus(number)(x).numpy()
    assert fresh_device.stats().compiles == 9


def test_errors_on_two_threads_at_once_do_not_deadlock():
    result = run_script(
        """
        LARGE = '''@group(0) @binding(0) var<storage, read_write> y: array<f32, 8192>;
            @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
              y[id.x] = %s; }'''
        def submit(value):
            kernel = wgrt.Kernel(LARGE % value, threads=1)
            return wgrt.Stream().submit(kernel, out=wgrt.zeros(8192))
        commands = [submit(each % n) for n in range(60) for each in ("%d.0", "typo(%d)", "no(%d)")]
        print(sum(command.exception() is None for command in commands))
        """
    )
    assert result.stdout == "60\n", result.stderr


@pytest.mark.parametrize("was_submitted", [False, True])
def test_a_slider_waits_for_no_compiler_once_prepared(slow, monkeypatch, was_submitted):
    @wgrt.pipeline
    def look(image, sigma, width):
        return ops.grayscale(ops.resize(ops.blur(image, sigma=sigma), (20, width)))

    image = np.random.default_rng(0).integers(0, 256, (40, 48, 3), np.uint8)
    if was_submitted:
        look(image, 1.0, 24).numpy()
    wgrt.prepare(look, image, 1.0, 24).result()
    stuck, settings = SlowCompiler(monkeypatch, ""), [(0.0, 48), (1.7, 25), (2.6, 90), (9.0, 7)]
    try:
        meanwhile = [look(image, *each).read().result(60) for each in settings]
    finally:
        stuck.released.set()
    compiles = wgrt.device().stats().compiles
    for result, each in zip(meanwhile[:2], settings, strict=False):
        wgrt.prepare(look, image, *each).result()
        assert np.abs(look(image, *each).numpy() - result.astype(int)).max() <= 1
    assert wgrt.device().stats().compiles > compiles


def test_a_withdrawn_shader_is_asked_for_again_and_not_taken_for_compiled(slow, monkeypatch):
    gpu, image = wgrt.device()._engine.gpu, wgrt.zeros((16, 16, 3), "u8")
    if not gpu.is_software:
        pytest.skip("only a software driver drops what has been compiled")
    wgrt.prepare(ops.blur, image, 1.0).result()
    stuck, threads, compile = SlowCompiler(monkeypatch, ""), [], programs.Programs.compile
    monkeypatch.setattr(compiling, "QUIET_SECONDS", 1e6)
    monkeypatch.setattr(
        programs.Programs,
        "compile",
        lambda *each: threads.append(threading.current_thread().name) or compile(*each),
    )
    requests = wgrt.device()._engine.driver._compiler.requests
    with held():
        blurred = ops.blur(image, 2.5)
        stuck.await_one()
        (request,) = requests.values()
        # As if a command had wanted it, and had then been cancelled.
        request.priority = 0
        stuck.released.set()
        assert wgrt.scheduler.waiting.block(request.done, 60)
    assert not blurred.numpy().any() and "wgrt driver" not in threads
