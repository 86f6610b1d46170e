"""Pickles that a release wrote load whole, and compute what `released/specimens.py` says."""

import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from released import specimens

import wgrt
from wgrt import ops

RELEASES = sorted(record.parent for record in Path(__file__).parent.glob("released/*/surface.json"))
X = np.float32([1, 2, 3, 4, 5, 6])
COLOURS = np.float32([[[0, 0.25, 1], [0.5, 0.75, 0.125]]])


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def load(request):
    return lambda name: pickle.loads((request.param / f"{name}.pickle").read_bytes())


def test_public_functions_and_classes(load):
    stored = load("public_names")
    assert "register" in stored and stored == {name: getattr(wgrt, name) for name in stored}


def test_built_in_kernels(load):
    kernels = load("built_in")
    assert kernels == {name: getattr(ops, name) for name in kernels}
    assert_array_equal(kernels["add"](X, 1), X + 1)


@pytest.mark.parametrize(("stored", "name"), [("custom", "scaled"), ("from_file", "stretch")])
def test_a_custom_kernel(load, stored, name):
    kernel = load(stored)
    assert (kernel.name, kernel.source, kernel.inputs) == (name, specimens.SCALE, ("x",))
    assert set(kernel.params) == {"factor", "offset"}
    assert_array_equal(kernel(X, factor=2), 2 * X + 1)
    assert_array_equal(kernel(X, factor=3, offset=0), 3 * X)


def test_a_custom_kernels_options(load):
    accumulate = load("custom_inout")
    assert_array_equal(accumulate(X, out=wgrt.array(X)), [2, 4, 6, 4, 5, 6])
    with pytest.raises(wgrt.ArgumentError, match="in place"):
        accumulate(X)
    assert_array_equal(load("custom_outputs_function")(X), [1, 3, 5])
    assert_array_equal(load("custom_outputs_spec")(X), [1, 3, 0])


def test_elementwise_kernels(load):
    mix, shifted = load("elementwise"), load("elementwise_required")
    assert (mix.name, mix.inputs, mix.params) == ("mix", ("a", "b"), {"gain": 3.0})
    assert_array_equal(mix(X, X[::-1]).numpy(), np.int32(2 * X + 3 * X[::-1]), strict=True)
    assert shifted.params == {"shift": inspect.Parameter.empty}
    assert_array_equal(shifted(X, shift=2), X - 2)


def test_a_reduction(load):
    top = load("reduction")
    assert top.name == "top" and top(X).numpy() == -1
    assert_array_equal(top(X.reshape(2, 3), k=2, axis=1), [6, 12])


def test_traced_pipelines(load):
    assert load("traced_by_name") is specimens.halve_and_add
    assert_array_equal(load("traced_by_name")(X, 1.0), X / 2 + 1)
    assert_array_equal(load("traced_method")(X), 4 * X)
    for stored, steps in [("traced_function", 1), ("traced_unfused", 2)]:
        pipeline = load(stored)
        assert_array_equal(pipeline(X), -X * X)
        assert len(pipeline.steps) == steps


@pytest.mark.parametrize(
    ("stored", "title", "expected"),
    [
        ("lut_curve", "invert", 1 - COLOURS),
        ("lut_cube", "", COLOURS[..., ::-1] / 4),
        ("lut_file", "swap", COLOURS[..., ::-1] / 2),
    ],
)
def test_a_lut(load, stored, title, expected):
    lut = load(stored)
    assert lut.title == title
    assert not any(table is not None and table.flags.writeable for table in (lut.curve, lut.cube))
    # Every value is a short binary fraction, so interpolating rounds nothing.
    assert_array_equal(ops.lut(COLOURS, lut), expected)
