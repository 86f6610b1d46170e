"""A general plan runs the same shaders wherever a slider stands, and gives the same picture."""

import dataclasses
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgrt
from wgrt import ops
from wgrt.checks import image as reference
from wgrt.checks.case import Random
from wgrt.core.work import Work
from wgrt.plan import Dispatch
from wgrt.planning.lowering import lower

pytestmark = pytest.mark.one_driver

LOOK = wgrt.Lut(np.float32(np.moveaxis(np.indices((3, 3, 3)), 0, -1) / 2) ** 2)
SHAPE = (40, 48)
# No blur, each class of radius, two passes, several runs of taps, and the limit.
SIGMAS = (0, 0.3, 1.5, 2.9, 3.5, 50, 682)
SIZES = (SHAPE, (1, 1), (1, 4), (7, 1), (40, 47), (39, 48), (20, 24), (21, 30), (93, 101), (64, 64))
FILTERS = ("lanczos", "bicubic", "bilinear", "box")
LAYOUTS = [(channels, dtype) for channels in (1, 2, 3, 4) for dtype in ("u8", "u16", "f32")]


@pytest.fixture(autouse=True)
def _as_if_prepared(monkeypatch):
    """All work keeps its general form, and goes through `Channel.run`."""
    monkeypatch.setattr(Work, "_lower", lambda self, builder, visible: lower(builder, visible))
    monkeypatch.setattr(Work, "_repeat", lambda self, inputs: None)
    # A new target has no plans, and these must not outlive the test.
    engine = wgrt.device()._engine
    with engine.planning_for(dataclasses.replace(engine.target)):
        yield


def noise(*shape, dtype):
    return wgrt.array(Random(shape, dtype, low=0).values(np.random.default_rng(0)))


def everything(image, sigma, size):
    sharp = ops.sharpen(ops.blur(image, sigma), sigma=sigma / 2)
    return ops.grayscale(ops.resize(ops.lut(sharp, LOOK), size))


def resized_first(image, sigma, size):
    graded = ops.lut(ops.blur(ops.resize(image, size), sigma), LOOK)
    return graded, ops.grayscale(graded), ops.sharpen(graded, sigma=sigma).astype("f32") / 255


def general_shaders(call):
    """Those of all that `call` submits. Nothing runs."""
    shaders = set()

    def collect(name, plan, allocations, output):
        steps = (plan.generalize() if plan.generalize else plan).steps
        shaders.update(step.shader for step in steps if isinstance(step, Dispatch))
        return SimpleNamespace(output=output)

    with mock.patch.object(wgrt.device()._engine.default_channel, "run", collect):
        call()
    return frozenset(shaders)


def general_result(call):
    channel = wgrt.device()._engine.default_channel
    run = channel.run

    def run_general(name, plan, allocations, output):
        return run(name, plan.generalize(), allocations, output)

    with mock.patch.object(channel, "run", run_general):
        result = call()
    return result.numpy()


def assert_one_set(function, image, settings):
    first, *others = settings
    shaders = general_shaders(lambda: function(image, *first))
    assert shaders
    for each in others:
        assert general_shaders(lambda each=each: function(image, *each)) == shaders, each


@pytest.fixture(params=["software", "integrated"])
def each_kind(request):
    """With a tuning cache that has another winner for every other bucket."""

    def chooser(family, bucket, variants):
        return variants[len(bucket) % len(variants)]

    engine = wgrt.device()._engine
    target = dataclasses.replace(engine.target, kind=request.param, chooser=chooser)
    with engine.planning_for(target):
        yield


@pytest.mark.parametrize(("channels", "dtype"), LAYOUTS)
def test_a_filter_has_one_set_of_shaders(channels, dtype):
    image = noise(*SHAPE, channels, dtype=dtype)
    assert_one_set(ops.blur, image, [*zip(SIGMAS), (2.0, 0), (2.0, 5), (200.0, 2048)])
    assert_one_set(ops.sharpen, image, [(0.5, sigma) for sigma in SIGMAS])
    assert_one_set(ops.resize, image, [(s, FILTERS[n % 4]) for n, s in enumerate(SIZES)])


@pytest.mark.parametrize("function", [everything, resized_first])
@pytest.mark.parametrize(("channels", "dtype"), [(3, "u8"), (4, "u8"), (1, "u16"), (3, "f32")])
def test_a_chain_has_one_set_of_shaders(each_kind, function, channels, dtype):
    image = noise(*SHAPE, channels, dtype=dtype)
    settings = [(SIGMAS[n % len(SIGMAS)], size) for n, size in enumerate(SIZES)]
    settings += [(0, (5, 6)), (1.0, SHAPE)]
    assert_one_set(wgrt.pipeline(function), image, settings)
    if function is everything:
        assert_one_set(function, image, settings)


def test_bands_and_steep_shrinking_need_no_other_shader():
    sizes = [(30, 40), (2160, 3840), (2159, 3837), (1501, 2001), (2, 3), (3001, 4003)]
    image = wgrt.zeros((2160, 3840, 3), "u8")
    for function in (everything, resized_first):
        assert_one_set(wgrt.pipeline(function), image, [(2.0, size) for size in sizes])


@pytest.mark.parametrize(("channels", "dtype"), [(3, "u8"), (4, "f32")])
def test_it_gives_the_same_bits_except_beside_one_pass(channels, dtype):
    image = noise(*SHAPE, channels, dtype=dtype)
    calls = [(ops.resize, size) for size in (SHAPE, (1, 4), (40, 44), (92, 100))]
    calls += [(ops.blur, sigma) for sigma in (0, 3.5, 50)] + [(ops.sharpen, 2.0, 0)]
    for kernel, *rest in calls:
        general = general_result(lambda kernel=kernel, rest=rest: kernel(image, *rest))
        assert_array_equal(general, kernel(image, *rest).numpy(), f"{kernel.name}{rest}")
    # One pass adds in another order.
    for sigma in (0.3, 1.5, 2.9):
        general = general_result(lambda sigma=sigma: ops.blur(image, sigma))
        assert reference.blur(image.numpy(), sigma).mismatch(general) is None


def test_a_fused_chain_gives_the_same_bits():
    image, chain = noise(*SHAPE, 3, dtype="u8"), wgrt.pipeline(everything)
    for sigma, size in ((0, SHAPE), (8.0, (21, 32))):
        general = general_result(lambda sigma=sigma, size=size: chain(image, sigma, size))
        assert_array_equal(general, chain(image, sigma, size).numpy())
