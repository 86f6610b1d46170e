"""Shaders stay small where FXC compiles them. `benchmarks/compile_times.py` has its times."""

import dataclasses
import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wgrt
from wgrt import ops

CUBE = wgrt.Lut(np.float32(np.moveaxis(np.indices((2, 2, 2)), 0, -1)))


def repeated(step, count):
    return wgrt.pipeline(lambda x: functools.reduce(lambda y, _: step(y, x), range(count), x))


@pytest.fixture
def planned_for_fxc():
    with wgrt.Device(baseline=True) as device:
        engine = device._engine
        with engine.planning_for(dataclasses.replace(engine.target, backend="D3D12")):
            yield device


@pytest.mark.parametrize(
    ("step", "count", "dtype", "dispatches"),
    [
        (lambda y, x: y * x, 100, np.float32, 1),
        (lambda y, x: x / y, 90, np.float32, 2),
        (lambda y, x: y * x, 100, np.float16, 2),
        (lambda y, x: y * x, 12, np.float64, 2),
    ],
)
def test_long_chains_are_cut_by_their_inlined_size(planned_for_fxc, step, count, dtype, dispatches):
    chain, x = repeated(step, count), np.linspace(0.99, 1.01, 7).astype(dtype)
    assert_allclose(chain(x).numpy(), chain.__wrapped__(x), rtol=1e-4)
    assert len(chain.steps) == dispatches


def test_a_filter_takes_two_luts_but_not_four(planned_for_fxc):
    image = np.full((8, 8, 3), 9, np.uint8)
    for luts, passes in ((2, 1), (4, 2)):
        graded = repeated(lambda y, _: ops.lut(y, CUBE), luts)
        chain = wgrt.pipeline(lambda x, graded=graded: graded(ops.blur(x)))
        assert (chain(image).numpy() == 9).all() and len(chain.steps) == passes


def test_software_f64_loops_over_its_lanes_and_terms(planned_for_fxc):
    x = np.random.default_rng(0).random((5, 67))
    assert_allclose(ops.matmul(x, x.T.copy()).numpy(), x @ x.T, rtol=4e-15)
    assert_allclose(ops.reduce_mean(x, axis=0).numpy(), x.mean(0), rtol=1e-15)
    assert_allclose(ops.exp(x).numpy(), np.exp(x), rtol=1e-15)
    programs = planned_for_fxc._engine.gpu.compiled
    looping = {shader.name for shader in programs if " + opaque_zero(); lane" in shader.source}
    assert looping >= {"matmul/direct", "reduce/columns", "elementwise"}
