"""Stores to the inside of a grid, which run over whole rows."""

import numpy as np
import pytest

import wgrt
from wgrt import xp
from wgrt.dtypes import F32
from wgrt.gpu.adapter import BASELINE_LIMITS
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import view_of
from wgrt.planning.lowering import lower
from wgrt.planning.operations import place_in
from wgrt.planning.target import Target
from wgrt.planning.views import View

GRIDS = [
    # Rows of whole quads, rows that are not, and an inside that leaves no room for a quad's lead.
    ("f4", (19, 24), 0),
    ("f4", (20, 23), 3),
    ("f4", (70, 81), 65),
    *(
        pytest.param(*grid, marks=pytest.mark.one_driver)
        for grid in [
            ("f2", (20, 23), 1),
            ("bool", (19, 24), 2),
            ("i1", (20, 23), 5),
            ("c8", (20, 23), 1),
            ("f4", (5, 22, 24), 1),
        ]
    ),
]


def heat(u):
    u[1:-1, 1:-1] += 0.2 * (
        u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
    )


def spread(u):
    u[..., 1:-1, 1:-1] += u[..., 2:, 1:-1] * u[..., 1:-1, :-2]


def test_a_heat_step_is_one_dispatch_that_rounds_as_numpy_does(fresh_device):
    expected = np.random.default_rng(0).random((33, 40), "f4")
    with fresh_device.use():
        u, step = xp.asarray(expected), wgrt.pipeline(heat)
        for _ in range(3):
            step(u)
            heat(expected)
        np.testing.assert_array_equal(u.numpy(), expected)
    assert fresh_device.stats().dispatches == 3


@pytest.mark.parametrize(("dtype", "shape", "start"), GRIDS)
def test_every_bit_outside_the_view_is_kept(dtype, shape, start, each_device):
    generator, size = np.random.default_rng(0), np.prod(shape)
    # Signalling NaNs and subnormals as floats, and neither 0 nor 1 as bools.
    words = np.resize(np.array([0x7F807C01, 0x00020003, 0xFF80FC05], "u4"), 2 * (start + size + 3))
    memory = words.view(dtype)[: start + size + 3].copy()
    expected = memory[start : start + size].reshape(shape)
    for part in (expected[..., 1:, 1:-1], expected[..., 1:-1, :-2]):
        part[...] = generator.integers(0, 3, part.shape)
    on_device = xp.asarray(memory)
    wgrt.pipeline(spread)(on_device[start : start + size].reshape(shape))
    spread(expected)
    assert on_device.numpy().tobytes() == memory.tobytes()


def test_a_grid_with_more_bytes_than_an_array_may_have_elements_is_shifted_in_place():
    limits = BASELINE_LIMITS | {"max-buffer-size": 2**33, "max-storage-buffer-binding-size": 2**30}
    builder, side = Builder(Target("discrete", frozenset(), limits, 2**35, "Vulkan")), 2**15
    grid = builder.new((side, side), F32)
    left, right = (
        View.of(grid.shape).select([range(side), range(first, side - 1 + first)])
        for first in (0, 1)
    )
    builder.store(view_of(grid, left), place_in(grid, right))
    assert sum(lower(builder, [grid.slot]).temporaries) == pytest.approx(grid.nbytes)
