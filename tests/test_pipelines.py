"""Pipelines on fixed buffers, built with `add` or captured from a stream."""

import gc
import threading

import numpy as np
import pytest

import wgrt
from wgrt import ops
from wgrt.runtime import context
from wgrt.scheduler import waiting
from wgrt.scheduler.job import Job


async def test_a_run_is_one_command_buffer_on_current_contents(fresh_device):
    x, pipeline = wgrt.array([1.0, -2.0]), wgrt.Pipeline()
    value = x
    for _ in range(50):
        value = pipeline.add("add", value, np.ones(2, np.float32))
    last = pipeline.add(ops.relu, value)
    for contents, expected in (([1, -2], [51, 48]), ([5, -90], [55, 0])):
        await x.write(contents)
        service = fresh_device._engine.service_channel
        await waiting.wait(context.queue_for_host(service, Job("uploads", service.lane)))
        before = fresh_device.stats()
        assert await wgrt.submit(pipeline) is last
        assert fresh_device.stats().submissions - before.submissions == 1
        assert (await last.read()).tolist() == expected


def test_an_output_cannot_be_read_before_its_first_run():
    pipeline = wgrt.Pipeline()
    result = pipeline.add("neg", wgrt.array([1.0]))
    with pytest.raises(wgrt.CaptureError, match="has not been run"):
        result.numpy()
    assert pipeline().numpy() == result.numpy() == -1


def test_an_output_that_is_written_in_pieces_can_feed_a_step(each_device):
    x, pipeline = wgrt.array([1.0, -2.0, 3.0]), wgrt.Pipeline()
    pipeline.add("relu", pipeline.add("concatenate", [x, x]))
    assert pipeline().numpy().tolist() == [1, 0, 3] * 2


def test_pipelines_nest_and_grow():
    x, inner, outer = wgrt.zeros(5, "u8"), wgrt.Pipeline(), wgrt.Pipeline()
    assert wgrt.submit(outer).result() is None
    inner.add("add", x[1:], x[:4], out=x[1:])
    outer.add(wgrt.pipeline(lambda view: view + 1), x[:1], out=x[:1])
    outer.add(inner)
    outer()
    outer.add(inner)
    outer()
    assert x.numpy().tolist() == [2, 5, 4, 1, 0]


def test_steps_and_dot_show_the_dependencies():
    x, pipeline = wgrt.zeros(1), wgrt.Pipeline()
    left, right = pipeline.add("neg", x), pipeline.add("abs", x)
    pipeline.add("add", left, right, out=x)
    described = [(step.index, step.name, step.dependencies) for step in pipeline.steps]
    assert described == [(0, "neg", ()), (1, "abs", ()), (2, "add", (0, 1))]
    assert 'step1 [label="abs"];' in pipeline.to_dot() and "step1 -> step2;" in pipeline.to_dot()


@pytest.mark.parametrize("release", [True, False])
def test_a_pipeline_keeps_its_buffers_until_it_goes(fresh_device, release):
    pipeline = wgrt.Pipeline()
    pipeline.add("neg", pipeline.add("neg", wgrt.array([1.0])))
    gc.collect()
    assert pipeline().numpy() == 1 and fresh_device.memory().live > 0
    if release:
        pipeline.release()
        with pytest.raises(wgrt.BufferReleasedError, match="pipeline was released"):
            pipeline()
    else:
        del pipeline
    assert fresh_device.memory().live == 0


def test_bad_use_raises_and_adds_nothing(monkeypatch):
    monkeypatch.setattr("wgrt.runtime.script.MAX_STEPS", 1)
    x, pipeline = wgrt.zeros(2), wgrt.Pipeline()
    with pytest.raises(wgrt.ShapeError):
        pipeline.add("add", x, wgrt.zeros(3))
    pipeline.add("neg", x)
    with pytest.raises(wgrt.LimitError, match="1 steps"):
        pipeline.add("neg", x)
    with pytest.raises(wgrt.ArgumentError, match="takes no arguments"):
        wgrt.submit(pipeline, x)
    with x.map(), pytest.raises(wgrt.BufferMappedError):
        wgrt.submit(pipeline)
    assert len(pipeline.steps) == 1


def test_a_capture_records_and_does_not_run():
    x, stream = wgrt.array([1.0]), wgrt.Stream()
    with stream.capture() as graph, stream.use():
        assert stream.capture_status == "active"
        y = wgrt.zeros(1)
        y.write([10])
        y += wgrt.array([5.0])
        x += y
    assert stream.capture_status == "none" and x.numpy() == 1
    with stream.capture(into=graph) as same:
        stream.submit("mul", x, 2, out=x)
    assert same is graph and [step.name for step in graph.steps] == ["write", "add", "add", "mul"]
    assert graph().numpy() == 32 and graph().numpy() == 94


def test_branches_join_the_capture():
    x, stream, other = wgrt.array([3.0]), wgrt.Stream(), wgrt.Stream()
    with stream.capture() as graph:
        branch = stream.fork()
        other.wait_for(stream.record())
        assert branch.capture_status == other.capture_status == "active"
        left, right = branch.submit("neg", x).output, other.submit("mul", x, x).output
        stream.join(branch)
        stream.join(other)
        stream.submit("add", left, right)
    assert branch.capture_status == other.capture_status == "none"
    assert [step.dependencies for step in graph.steps] == [(), (), (0, 1)]
    assert graph().numpy() == 6


def test_other_streams_and_threads_go_on():
    x, stream, seen = wgrt.array([1.0]), wgrt.Stream(), []
    with stream.capture() as graph:
        stream.submit("add", x, 1, out=x)
        assert (wgrt.array([4.0]) + 1).numpy() == 5
        thread = threading.Thread(target=lambda: seen.append(x.numpy()))
        thread.start()
        thread.join()
    assert seen == [1] and graph().numpy() == 2


@pytest.mark.parametrize(
    "misuse",
    [
        lambda stream, command: command.result(),
        lambda stream, command: command.output.numpy(),
        lambda stream, command: command.output.map().__enter__(),
        lambda stream, command: command.add_done_callback(print),
        lambda stream, command: stream.synchronize(),
        lambda stream, command: stream.call(print),
        lambda stream, command: stream.call_raw(print),
    ],
)
def test_involving_the_host_invalidates_a_capture(misuse):
    x, stream, graph = wgrt.array([1.0]), wgrt.Stream(), wgrt.Pipeline()
    with pytest.raises(wgrt.CaptureError, match="was invalidated"), stream.capture(into=graph):
        command = stream.submit("neg", x)
        with pytest.raises(wgrt.CaptureError, match="is invalidated"):
            misuse(stream, command)
        assert stream.capture_status == "invalidated"
        with pytest.raises(wgrt.CaptureError, match="was invalidated"):
            stream.submit("neg", x)
    assert graph.steps == () and stream.capture_status == "none"
    assert stream.submit("neg", x).result().numpy() == -1


def test_a_stream_captures_once_at_a_time():
    stream = wgrt.Stream()
    with stream.capture() as graph:
        with pytest.raises(wgrt.CaptureError, match="already capturing"), stream.capture():
            pass
        command = stream.submit("neg", wgrt.array([1.0]))
    assert graph().numpy() == -1
    with pytest.raises(wgrt.CaptureError, match="never runs"):
        command.result()
