"""A driver that refuses a variant gets the next, down to one without shared memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import choosing
from wgrt.checks.table import CASES
from wgrt.gpu import native

FAMILIES = ["matmul", "conv2d", "reduce_sum", "softmax", "layer_norm", "transpose", "blur"]
A = np.random.default_rng(0).random((130, 130), np.float32)


@pytest.fixture
def refusing(monkeypatch):
    """A device that is planned for as a GPU is, whose driver refuses what is in the list."""
    refused, create = ["var<workgroup>"], native.create_shader_module

    def create_or_refuse(device, source, trusted):
        if any(text in source for text in refused):
            raise native.GPUError("Caused by: In wgpuDeviceCreateComputePipeline no, thank you")
        return create(device, source, trusted)

    monkeypatch.setattr(native, "create_shader_module", create_or_refuse)
    with wgrt.Device() as device:
        object.__setattr__(device._engine.target, "kind", "discrete")
        yield refused


def warnings_in(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]


def test_one_warning_names_the_adapter_and_the_kernel(refusing, caplog):
    for size in (130, 130, 129):
        a = A[:size, :size]
        assert_allclose(ops.matmul(a, a).numpy(), a @ a, rtol=1e-5)
    (warning,) = warnings_in(caplog)
    assert str(wgrt.device().adapter) in warning and "matmul" in warning and "thank you" in warning


def test_the_next_variant_is_tried_first(refusing, monkeypatch):
    refusing[:] = ["const SIDE = 16u"]
    with choosing(wgrt.device(), lambda family, bucket, names: "tiles64"):
        assert_allclose(ops.matmul(A, A).numpy(), A @ A, rtol=1e-5)
    (shader,) = wgrt.device()._engine.gpu.compiled
    assert shader.name == "matmul/tiles"


@pytest.mark.one_driver
@pytest.mark.parametrize("kernel", FAMILIES)
def test_every_case_of_a_family_runs_without_shared_memory(refusing, caplog, kernel):
    for case in (case for case in CASES if case.kernel == kernel):
        values = case.values()
        assert case.expected(values).mismatch(case.run(values).numpy()) is None, str(case)
    assert len(warnings_in(caplog)) == 1


def test_a_result_still_lands_in_a_view(refusing):
    check_case(
        next(case for case in CASES if str(case).startswith("softmax(f32[211")), wgrt.device()
    )


def test_a_traced_function_is_not_run_again_and_no_step_runs_twice(refusing):
    state, calls, axes = wgrt.array(A), [], [1, 0]
    inner = wgrt.pipeline(lambda x: ops.softmax(x * 2))

    @wgrt.pipeline
    def step(x):
        calls.append(ops.add(state, 1, out=state))
        total = wgrt.array(A)
        for _ in range(2):
            total += ops.relu(ops.transpose(x, axes) @ state - 90)
        axes.reverse()
        return inner(total / 50), ops.reduce_sum(total, axis=1), x

    x = wgrt.array(A)
    for run in (1, 2):
        weights, sums, same = (each.numpy() for each in step(x))
        total = A + 2 * np.maximum(A.T.astype(float) @ (A + run) - 90, 0)
        assert_allclose(weights, np.exp(total / 25) / np.exp(total / 25).sum(1)[:, None], rtol=1e-4)
        assert_allclose(sums, total.sum(1), atol=0.05)
        assert (same == A).all()
    assert len(calls) == 1
    assert_allclose(state.numpy(), A + 2, rtol=1e-6)


def test_a_captured_pipeline_falls_back(refusing):
    x, stream = wgrt.array(A), wgrt.Stream()
    with stream.capture() as graph, stream.use():
        x += 1
        ops.reduce_max(x @ x)
    assert_allclose(wgrt.submit(graph).result().numpy(), ((A + 1) @ (A + 1)).max(), rtol=1e-5)


def test_where_no_variant_compiles_the_command_fails_alone(refusing, caplog):
    refusing[:] = ["fn find_part"]
    product = wgrt.submit("matmul", A, A)
    assert (ops.neg(A).numpy() == -A).all()
    with pytest.raises(wgrt.ShaderError, match=r"matmul: .*thank you"):
        product.result()
    assert not warnings_in(caplog)
