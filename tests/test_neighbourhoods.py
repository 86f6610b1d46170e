"""`convolve`, `median`, `erode`, `dilate` and `bilateral`, beside SciPy and OpenCV.

Most images have a layout that the table of cases has too, and so compile little.
"""

from functools import partial
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import wgrt
from wgrt import ops
from wgrt.checks import neighbourhoods as reference
from wgrt.checks import pictures
from wgrt.core.work import Work
from wgrt.plan import Dispatch
from wgrt.planning.lowering import lower

pytestmark = pytest.mark.one_driver

LAPLACIAN = [[0, 1, 0], [1, -4, 1], [0, 1, 0]]


def noise(*shape, dtype="u8"):
    return pictures.noise(dtype, *shape).values(np.random.default_rng(0))


PHOTO, FLOATS = noise(40, 44, 3), noise(37, 43, dtype="f32")


@pytest.mark.parametrize("size", [(3, 3), (2, 2), (1, 3), (4, 10), (7, 11), (2, 17), (129, 129)])
def test_convolve_is_scipys(size):
    # Small integers, whose sums are exact.
    image, weights = (FLOATS[:5, :23] * 8).round(), noise(*size).astype(int) % 7 - 3
    expected = ndimage.convolve(image, weights, mode="nearest")
    assert_array_equal(ops.convolve(image, weights).numpy(), expected)


def test_weights_may_be_a_list_an_array_or_a_buffer():
    expected = ndimage.convolve(PHOTO.astype(int), np.atleast_3d(LAPLACIAN), mode="nearest")
    for weights in (LAPLACIAN, np.float64(LAPLACIAN), wgrt.array(LAPLACIAN, dtype="i32")):
        assert_array_equal(ops.convolve(PHOTO, weights=weights).numpy(), expected.clip(0, 255))


@pytest.mark.parametrize("weights", [LAPLACIAN, -np.ones((3, 3)), np.zeros((3, 3))], ids=str)
def test_an_even_alpha_is_kept_whatever_the_weights_add_up_to(weights):
    expected = ops.convolve(PHOTO, weights).numpy()
    for alpha in (255, 100):
        image = np.dstack([PHOTO, np.full(PHOTO.shape[:2], alpha, np.uint8)])
        result = ops.convolve(image, weights).numpy()
        assert_array_equal(result, np.dstack([expected, image[..., 3]]))


def test_hidden_colours_stay_hidden():
    image = np.zeros((6, 8, 4), np.uint8)
    image[:, :4], image[:, 4:] = (200, 50, 50, 255), (0, 255, 0, 0)
    sharpened = ops.convolve(image, [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]).numpy()
    assert (sharpened[sharpened[..., 3] > 0][:, :3] == (200, 50, 50)).all()
    assert_array_equal(ops.bilateral(image, 1, 10).numpy()[:, :4], image[:, :4])


def test_special_values_reach_no_further_than_they_must():
    image = FLOATS.copy()
    image[5, 5], image[20, 20] = np.nan, np.inf
    expected = ndimage.convolve(image, LAPLACIAN, mode="nearest")
    # Sums of five terms, whose magnitudes add up to 8 at most.
    assert_allclose(ops.convolve(image, LAPLACIAN).numpy(), expected, atol=40 * pictures.EPSILON)
    smooth, is_special = ops.bilateral(image, 1, 0.5).numpy(), ~np.isfinite(image)
    assert_array_equal(smooth[is_special], image[is_special])
    assert np.isfinite(smooth[~is_special]).all()


def test_an_alpha_that_is_not_finite_reaches_no_other_pixel():
    image = noise(5, 9, 2, dtype="f32")
    image[2, 2, 1], image[2, 6, 1] = np.inf, np.nan
    smooth = ops.bilateral(image, 1, 0.5).numpy()
    assert_array_equal(smooth[2, 2::4], image[2, 2::4])
    assert np.isfinite(smooth[..., 0]).all()


@pytest.mark.parametrize("radius", [1, 2, 7, 8, 12, 13, 14])
def test_median_is_scipys(radius):
    expected = ndimage.median_filter(PHOTO, 2 * radius + 1, mode="nearest", axes=(0, 1))
    assert_array_equal(ops.median(PHOTO, radius).numpy(), expected)


def test_a_large_median_of_floats_is_exact_and_ranks_nan_highest():
    image = FLOATS - 0.5
    image[:9, :9], image[20:, 30:], image[::3, ::4] = -np.nan, -np.inf, np.inf
    result = ops.median(image, 3).numpy()
    assert_array_equal(result, reference.median(image, 3).values)
    assert_array_equal(result[12:], ndimage.median_filter(image[9:], 7, mode="nearest")[3:])


@pytest.mark.parametrize("radius", [3, 4, 16, 17, 60, 200, 1024])
def test_erode_and_dilate_are_scipys(radius):
    # On slopes, each result comes from a corner of its square.
    y, x = np.indices((130, 451))
    image = (abs(x - 300) + 500 * abs(y - 90)).astype(np.float32)
    side = 2 * radius + 1
    for kernel, peer in (ops.erode, ndimage.minimum_filter), (ops.dilate, ndimage.maximum_filter):
        assert_array_equal(kernel(image, radius).numpy(), peer(image, side, mode="nearest"))


def test_a_panorama_is_cut_across_its_rows():
    image = noise(3, 2**15 + 100, dtype="f32")
    expected = ndimage.minimum_filter(image, 7, mode="nearest")
    assert_array_equal(ops.erode(image, 3).numpy(), expected)


def test_bilateral_is_opencvs_in_every_dtype():
    cv2, image = pytest.importorskip("cv2"), PHOTO // 4
    expected = cv2.bilateralFilter(image, 11, 0.15 * 255, 1.5, borderType=cv2.BORDER_REPLICATE)
    assert np.abs(expected.astype(int) - image).mean() > 3
    # Both round their results.
    assert_allclose(ops.bilateral(image, 1.5, 0.15).numpy(), expected, atol=1)
    assert_allclose(
        ops.bilateral(image * np.uint16(257), 1.5, 0.15).numpy() / 257, expected, atol=1
    )


def test_bilateral_at_the_ends_of_its_ranges():
    assert_array_equal(ops.bilateral(PHOTO, 0, 1).numpy(), PHOTO)
    assert_array_equal(ops.bilateral(PHOTO, 1, 0).numpy(), PHOTO)
    corner = PHOTO[:2, :4].copy()
    result = ops.bilateral(corner, 32, 1e30).numpy()
    assert reference.bilateral(corner, 32, 1e30).mismatch(result) is None


def test_pixel_steps_fuse_into_the_store_and_keep_every_bit():
    def edit(image):
        return ops.adjust(ops.convolve(ops.adjust(ops.erode(image, 2), 1), np.eye(3) / 3), -0.5)

    fused = wgrt.pipeline(edit)
    assert_array_equal(fused(PHOTO).numpy(), edit(PHOTO).numpy())
    assert len(steps_of(partial(wgrt.pipeline(edit), wgrt.array(PHOTO)))) == 2


def steps_of(call, is_general=False):
    """The dispatches of what `call` submits last. Nothing runs."""
    with (
        mock.patch.object(wgrt.device()._engine.default_channel, "run") as run,
        mock.patch.object(Work, "_lower", lambda self, builder, visible: lower(builder, visible)),
    ):
        call()
    plan = run.call_args.args[1]
    steps = (plan.generalize() if is_general else plan).steps
    return [step for step in steps if isinstance(step, Dispatch)]


SLIDERS = {
    "convolve": lambda image, n: ops.convolve(image, np.ones((n + 1, 2 * n + 1))),
    "median": ops.median,
    "erode": lambda image, n: ops.erode(image, n * n),
    "bilateral": lambda image, n: ops.bilateral(image, n, 1 / (n + 1)),
}


@pytest.mark.parametrize("name", SLIDERS)
def test_a_slider_has_one_set_of_general_shaders(name):
    work = wgrt.pipeline(lambda image, n: ops.adjust(SLIDERS[name](image, n), 1))
    sets = {
        frozenset(
            step.shader
            for step in steps_of(partial(work, wgrt.zeros((9, width, 3), "u8"), n), is_general=True)
        )
        for n, width in [(0, 8), (1, 8), (2, 7), (5, 1), (14, 64)]
    }
    assert len(sets) == 1


def test_a_large_median_keeps_its_planes_within_bounds():
    image = wgrt.zeros((3000, 4000, 3), "u8")
    regions = [r for step in steps_of(lambda: ops.median(image, 14)) for r in step.regions]
    assert max(region.nbytes for region in regions) < 80 * 2**20


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.convolve(PHOTO, [1, 2]), wgrt.ShapeError, r"convolve: .*one row is \[\[a"),
        (lambda: ops.convolve(PHOTO, [[]]), wgrt.ShapeError, "not empty"),
        (lambda: ops.convolve(PHOTO, [[1, 2], [3]]), wgrt.ArgumentError, "weights: list cannot"),
        (lambda: ops.convolve(PHOTO, [["1"]]), wgrt.DTypeError, "weights: .*not numbers"),
        (lambda: ops.convolve(PHOTO, [[1j]]), wgrt.DTypeError, "weights must be real"),
        (lambda: ops.convolve(PHOTO, [[1, np.nan]]), wgrt.ArgumentError, "must be finite"),
        (lambda: ops.convolve(PHOTO, np.full((1, 1), 1e39)), wgrt.ArgumentError, "must be finite"),
        (lambda: ops.convolve(PHOTO, 3), wgrt.ArgumentError, "weights must be a list of rows"),
        (lambda: ops.convolve(PHOTO, np.ones((1, 130))), wgrt.LimitError, "129 on a side"),
        (lambda: ops.convolve(PHOTO, wgrt.zeros((3, 3, 3))), wgrt.ShapeError, "rows, columns"),
        (
            lambda: ops.median(PHOTO, 15),
            wgrt.LimitError,
            "median: radius 15 is past the limit of 14",
        ),
        (lambda: ops.median(PHOTO, 1.5), wgrt.ArgumentError, "radius must be an integer"),
        (lambda: ops.median(PHOTO[0, 0]), wgrt.ShapeError, r"image must be \(H, W\)"),
        (lambda: ops.erode(PHOTO, -1), wgrt.ArgumentError, "radius must be at least 0"),
        (lambda: ops.dilate(PHOTO, 1025), wgrt.LimitError, "past the limit of 1,024"),
        (lambda: ops.dilate(PHOTO, linear="no"), wgrt.ArgumentError, "linear must be True"),
        (lambda: ops.bilateral(PHOTO, 33, 1), wgrt.LimitError, "sigma 33 is past the limit of 32"),
        (lambda: ops.bilateral(PHOTO, 1, -1), wgrt.ArgumentError, "range_sigma must be at least"),
        (lambda: ops.bilateral(PHOTO, np.nan, 1), wgrt.ArgumentError, "sigma must be finite"),
    ],
)
def test_bad_arguments_raise_at_once(call, error, message):
    with pytest.raises(error, match=message):
        call()
