"""An 8-bit blur on a coarse grid stays within a level of the true Gaussian, on any image."""

import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks.case import Case
from wgrt.checks.image import wide_blur
from wgrt.checks.pictures import cutout
from wgrt.core.work import plan_ahead
from wgrt.dtypes import U8
from wgrt.ops.image import reduced
from wgrt.ops.image.separable import BLOCK, Mix
from wgrt.plan import Dispatch
from wgrt.planning.pixels import pixel_dtype

pytestmark = pytest.mark.one_driver


def matrix_of(filter, length):
    matrix = np.zeros((filter.blocks, BLOCK, length))
    for block in range(filter.blocks):
        own = filter.part(range(block, block + 1))
        places = np.clip(own.starts[0] + np.arange(own.taps), 0, length - 1)
        np.add.at(matrix[block].T, places, own.weights[0])
    return matrix.reshape(-1, length)[: filter.results]


def gaussian(values, sigma, axes):
    return ndimage.gaussian_filter(
        values.astype(float), sigma, mode="nearest", radius=math.ceil(3 * sigma), axes=axes
    )


def worst_error(sigma, length):
    """In levels, for the image that is white wherever the two filters' difference is positive."""
    grid = reduced.coarse_grid(
        sigma, math.ceil(3 * sigma), (1, 999, 999), pixel_dtype(1, U8), Mix()
    )
    shrink, blur, enlarge = grid.filters(length)
    on_grid = matrix_of(enlarge, blur.results) @ matrix_of(blur, blur.results)
    coarse, exact = on_grid @ matrix_of(shrink, length), gaussian(np.eye(length), sigma, 0)
    row = np.abs(coarse - exact).sum(axis=1).argmax()
    difference = np.outer(coarse[row], coarse[row]) - np.outer(exact[row], exact[row])
    return 255 * np.abs(difference).sum() / 2


@pytest.mark.parametrize("sigma", [9.0, 9.4, 13.5, 18.0, 22.7, 50.0])
def test_no_image_can_be_further_off_than_stated(sigma):
    errors = [worst_error(sigma, length) for length in (2, 17, int(2 * sigma), int(8 * sigma))]
    assert reduced.MOST_ERROR / 4 < max(errors) <= reduced.MOST_ERROR < 0.5


def plan_of(shape, sigma):
    engine, image = wgrt.device()._engine, wgrt.zeros(shape, "u8")
    return plan_ahead(ops.blur, engine, engine.default_channel, (image, sigma), None, {})


def test_its_work_does_not_grow_with_sigma():
    narrow, wide = (
        sum(step.work for step in plan_of((1080, 1920), sigma).steps if isinstance(step, Dispatch))
        for sigma in (9.0, 200.0)
    )
    assert wide <= narrow


def test_a_very_long_side_takes_no_memory_on_the_host():
    tracemalloc.start()
    try:
        plan_of((1, 2**22), 9.0)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_batch_gives_what_its_images_give():
    batch = np.random.default_rng(0).integers(0, 256, (16, 40, 40, 3), np.uint8)
    assert_array_equal(ops.blur(batch, 20.0).numpy(), [ops.blur(x, 20.0).numpy() for x in batch])


def blocks(*shape):
    return np.uint8(255) * ((np.indices(shape).T // [67, 53, 1]).sum(-1).T % 2 == 0)


@pytest.mark.parametrize("sigma", [50.0, 200.0])
def test_it_is_within_a_level_of_scipys(sigma):
    image = blocks(150, 201, 3)
    assert np.abs(ops.blur(image, sigma).numpy() - gaussian(image, sigma, (0, 1))).max() < 0.9


def test_sharpening_is_within_a_level_too():
    image = blocks(150, 201, 3) // 4 + np.uint8(96)
    exact = np.clip(3.0 * image - 2 * gaussian(image, 40.0, (0, 1)), 0, 255)
    assert np.abs(ops.sharpen(image, 2.0, 40.0).numpy() - exact).max() < 0.9


@pytest.mark.parametrize(
    ("image", "params"),
    [
        (cutout(np.uint8, 2, 120, 130, 4), {"sigma": 30.0}),
        (blocks(90, 400, 1), {"sigma": 130.0, "linear": True}),
    ],
    ids=["alpha", "linear"],
)
def test_alpha_and_linear_light_keep_the_bound(image, params):
    check_case(Case("blur", [image], params, reference=wide_blur), wgrt.device())
