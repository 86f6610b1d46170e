"""`warp` and `rotate`: beside their peers, on large images, in tiles, and with bad arguments."""

import math

import numpy as np
import pytest
import skimage.transform
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage

import wgrt
from wgrt import ops
from wgrt.checks import warping as reference
from wgrt.checks.case import Random
from wgrt.core.work import plan_ahead
from wgrt.plan import Dispatch

SLANT = np.array([[0.83, 0.41, -7.3], [-0.29, 1.12, 11.7]])
KEYSTONE = np.array([[0.9, 0.21, -4.3], [-0.07, 1.3, 2.9], [0.0011, 0.0042, 1.0]])
# Looks along a floor that goes on behind the camera. The horizon is row 20 of the result.
FLOOR = np.array([[20.0, -30, 300], [0, -20, 1000], [0, -1, 30]])


def noise(*shape, dtype="u8"):
    return Random(shape, dtype, low=0).values(np.random.default_rng(0))


def plan_of(work, shape, *arguments):
    """For a u8 image. Nothing runs."""
    engine, image = wgrt.device()._engine, wgrt.zeros(shape, "u8")
    return plan_ahead(work, engine, engine.default_channel, (image, *arguments), None, {})


def dispatches(plan):
    return [step for step in plan.steps if isinstance(step, Dispatch)]


def assert_within(levels, actual, wanted):
    assert_allclose(actual.numpy().astype(float), wanted, rtol=0, atol=levels)


@pytest.mark.parametrize(("filter", "order"), [("nearest", 0), ("bilinear", 1)])
def test_it_matches_scipy(filter, order):
    image, how = noise(47, 61, dtype="f32"), {"order": order, "mode": "grid-constant"}
    turned = ndimage.rotate(image, 25, reshape=False, **how)
    assert_within(2e-6, ops.rotate(image, 25, filter=filter), turned)
    backwards = np.linalg.inv([*SLANT, [0, 0, 1]])[[1, 0, 2]][:, [1, 0, 2]]
    slanted = ndimage.affine_transform(image, backwards, output_shape=(70, 53), **how)
    assert_within(2e-6, ops.warp(image, SLANT, (70, 53), filter=filter), slanted)


def test_bicubic_matches_scikit_image():
    image = noise(47, 61, dtype="u16")
    wanted = skimage.transform.warp(image * 1.0, np.linalg.inv(KEYSTONE), order=3, clip=False)
    assert_within(0.7, ops.warp(image, KEYSTONE, filter="bicubic"), wanted.clip(0, 65535))


def test_it_matches_opencv():
    cv2 = pytest.importorskip("cv2", minversion="5")
    image = noise(47, 61, 3)
    assert_within(1, ops.warp(image, SLANT, (70, 53)), cv2.warpAffine(image, SLANT, (53, 70)))
    assert_within(1, ops.warp(image, KEYSTONE), cv2.warpPerspective(image, KEYSTONE, (61, 47)))


@pytest.mark.parametrize("expand", [False, True])
def test_it_matches_pillow_inside_the_edges(expand):
    image = noise(47, 61, 3)
    wanted = Image.fromarray(image).rotate(-71.3, Image.Resampling.BILINEAR, expand)
    is_inside = ops.rotate(np.ones((47, 61), np.float32), -71.3, expand).numpy() == 1
    error = ops.rotate(image, -71.3, expand).numpy().astype(int) - np.asarray(wanted)
    assert is_inside.sum() > 2000 and np.abs(error[is_inside]).max() <= 1


@pytest.mark.one_driver
def test_expand_gives_pillows_size():
    # With the sides of a 3-4-5 triangle, corners land on the grid.
    on_grid = math.degrees(math.atan2(3, 4))
    for height, width in [(1, 1), (10, 20), (15, 40), (31, 8)]:
        image, peer = wgrt.array(noise(height, width, 3)), Image.new("L", (width, height))
        for degrees in [1e-9, 30, 45, -60, 90, 123.4, 540, on_grid, -on_grid, 90 + on_grid]:
            size = peer.rotate(degrees, expand=True).size[::-1]
            assert ops.rotate(image, degrees, True).shape[:2] == size, (height, width, degrees)


def test_quarter_turns_and_whole_moves_keep_every_value():
    image = noise(9, 14, 4, dtype="f32")
    image[2, 3], image[4, 5, 3] = (np.nan, np.inf, -np.inf, 0.3), 0
    for turns in (-1, 0, 1, 2, 7):
        turned = ops.rotate(image, 90 * turns, True, linear=True)
        assert_array_equal(turned.numpy(), np.rot90(image, turns))
    # As OpenCV makes it, with a cosine that is not quite zero.
    matrix = [[6e-17, 1, 1e-15], [-1, 6e-17, 13 + 2e-15]]
    assert_array_equal(ops.warp(image, matrix, (14, 9), linear=True).numpy(), np.rot90(image))


@pytest.mark.parametrize("shape", [(9, 14), (12, 7), (8, 14)])
def test_a_quarter_turn_in_the_same_frame_stays_sharp(shape):
    image = noise(*shape, 3)
    for degrees in (90, 180, 270):
        wanted = np.asarray(Image.fromarray(image).rotate(degrees))
        assert_array_equal(ops.rotate(image, degrees).numpy(), wanted)


def test_edges_are_smooth_and_have_no_fringe():
    image = np.full((30, 40, 4), (250, 120, 10, 255), np.uint8)
    image[10:20, 10:20] = 0, 255, 0, 0
    turned = ops.rotate(image, 20, True, linear=True).numpy()
    alpha = turned[..., 3]
    assert (turned[alpha > 0][:, :3] == (250, 120, 10)).all() and not turned[0, 0].any()
    assert len(np.unique(alpha)) > 50 and alpha.sum() / 255 == pytest.approx(1100, abs=1)


def test_a_special_value_reaches_only_the_pixels_that_it_weighs_in():
    image = np.ones((6, 8), np.float32)
    image[2, 0], image[4, 7] = np.nan, np.inf
    moved = ops.warp(image, [[1, 0, 0.5], [0, 1, 0]], (6, 10)).numpy()
    wanted = np.tile(np.float32([0.5, 1, 1, 1, 1, 1, 1, 1, 0.5, 0]), (6, 1))
    wanted[2, :2], wanted[4, 7:9] = np.nan, np.inf
    assert_array_equal(moved, wanted)


@pytest.mark.parametrize(
    ("side", "tilt", "error"), [(20_000, 0, 1e-6), (20_000, 0.26, 1e-6), (2**20, 0.26, 3e-4)]
)
def test_positions_are_accurate_far_from_the_origin(side, tilt, error):
    """Its columns are 0 and 1 by turns, so the result is off by as much as the position."""
    stripes = np.tile(np.float32([0, 1]), (2, side // 2))
    matrix = np.array([[1.0371, 0.3, -2.7], [0, 1, 0], [tilt / side, 0, 1]])
    x, y = reference.positions(matrix, stripes.shape, (1, side))
    wanted = np.interp(x, np.arange(-1, side + 1), np.pad(stripes[0], 1))
    assert x.max() > 0.9 * side and not y.any()
    assert_within(error, ops.warp(stripes, matrix, (1, side)), wanted)
    swapped = matrix[[1, 0, 2]][:, [1, 0, 2]]
    assert_within(error, ops.warp(stripes.T, swapped, (side, 1)), wanted.T)


def test_what_is_behind_the_horizon_does_not_show():
    white = np.full((60, 60, 3), 255, np.uint8)
    with_ghost = skimage.transform.warp(white, np.linalg.inv(FLOOR), preserve_range=True)
    floor = ops.warp(white, FLOOR).numpy()
    assert with_ghost[:20].any() and not floor[:21].any()
    assert floor.any() and np.abs(floor[21:] - with_ghost[21:]).max() < 0.51


def test_a_mirrored_side_shows_if_it_is_the_only_one():
    image = noise(25, 60, 3)
    for flip in (np.eye(3), [[-1, 0, 59], [0, 1, 0], [0, 0, 1]]):
        result = ops.warp(image, FLOOR @ flip, (60, 60)).numpy()
        assert (
            result.any() and reference.warp(image, FLOOR @ flip, (60, 60)).mismatch(result) is None
        )


@pytest.mark.parametrize("matrix", [[*SLANT, [0, 0, 1]], [[2, 0, 0], [0, 2, 1], [0, 0, 1]], FLOOR])
def test_the_scale_of_a_matrix_changes_nothing(matrix):
    image = wgrt.array(noise(60, 60, 3))
    wanted = ops.warp(image, matrix).numpy()
    assert wanted.any()
    for scale in (-1, 0.37, -1e-300, 1e300):
        assert_array_equal(ops.warp(image, scale * np.array(matrix)).numpy(), wanted)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ([[1e300, 0, 0], [0, 1e300, 0]], 64),
        ([[1e-9, 0, 0], [0, 1e-9, 0]], 1),
        ([[1, 0, 2**32], [0, 1, 0]], 0),
        ([[1, 0, 1e300], [0, 1, -1e300]], 0),
    ],
)
def test_an_extreme_matrix_does_not_wrap_around(matrix, shown):
    result = ops.warp(np.ones((8, 8), np.float32), matrix).numpy()
    assert_array_equal(result.ravel(), np.arange(64) < shown)


def test_an_empty_image_gives_black():
    assert_array_equal(ops.warp(noise(0, 4, 3), SLANT, (2, 3)).numpy(), np.zeros((2, 3, 3)))
    assert ops.warp(noise(4, 4), SLANT, (0, 3)).shape == (0, 3)


def random_matrix(generator, size):
    """From some quadrilateral, which may be folded or tiny, to the corners of an image."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    others = corners * generator.choice([0.1, 1, 3], 2) + generator.normal(0, 0.4, (4, 2))
    rows = [
        row
        for (x, y), (u, v) in zip(others * size[::-1], corners * size[::-1], strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y, -u], [0, 0, 0, x, y, 1, -v * x, -v * y, -v])
    ]
    return np.linalg.svd(rows)[2][-1].reshape(3, 3)


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("shape", "dtype", "filter"),
    [
        ((130, 121, 3), "u8", "bilinear"),
        ((21, 1300), "u16", "bicubic"),
        ((140, 90), "f32", "bilinear"),
    ],
)
def test_tiles_give_the_same_bits(kernel_devices, shape, dtype, filter):
    image, generator = noise(*shape, dtype=dtype), np.random.default_rng(2)
    for _ in range(6):
        matrix = random_matrix(generator, shape[:2])
        whole = ops.warp(image, matrix, filter=filter).numpy()
        with kernel_devices["cramped"].use():
            assert_array_equal(ops.warp(image, matrix, filter=filter).numpy(), whole)


@pytest.mark.one_driver
@pytest.mark.parametrize(
    "matrix",
    [
        [[0.7, 0.7, -4000], [-0.7, 0.7, 10_000]],
        [[1, 0.02, 0], [-0.02, 1, 0]],
        [[0.001, 0.001, 0], [-0.7, 0.7, 10_000]],
        [[0.7, 0.001, 0], [0.7, 0.002, 0]],
        [[1, 0, 0], [0, 1, 0], [1e-4, 1e-4, 0.01]],
    ],
)
def test_a_source_of_many_bindings_costs_a_few_passes(matrix):
    limits = {"max-storage-buffer-binding-size": 2**24}
    with wgrt.Device(limits=limits) as device, device.use():
        small = plan_of(ops.warp, (1000, 1000), SLANT)
        large = plan_of(ops.warp, (16_000, 16_000), matrix)
    one_pass = 256 * dispatches(small)[0].work
    assert sum(step.work for step in dispatches(large)) < 3 * one_pass
    assert sum(large.temporaries) < 4 * 2**24


@pytest.mark.one_driver
def test_small_bindings_take_steps_in_proportion(kernel_devices):
    with kernel_devices["cramped"].use():
        plans = [plan_of(ops.rotate, (side, side), 45) for side in (512, 1024)]
    few, many = (sum(step.shader.name == "image/warp" for step in dispatches(p)) for p in plans)
    assert many < 6 * few


@pytest.mark.one_driver
def test_a_new_angle_or_matrix_compiles_nothing():
    shape = (40, 48, 3)
    plans = [plan_of(ops.rotate, shape, d, e) for d in (0, 1, 7, 45, 90) for e in (False, True)]
    plans += [plan_of(ops.warp, shape, m, (7, 9)) for m in (SLANT, KEYSTONE, FLOOR, np.eye(3))]
    assert len({shader for plan in plans for shader in plan.shaders}) == 1


@pytest.mark.one_driver
def test_pixel_steps_fuse_and_give_the_same_bits(kernel_devices):
    def chain(image):
        return ops.grayscale(ops.adjust(ops.rotate(image, 33, True), exposure=0.4))

    image, fused = noise(101, 90, 3), wgrt.pipeline(chain)
    wanted = chain(image).numpy()
    assert len(dispatches(plan_of(fused, image.shape))) == 1
    assert_array_equal(fused(image).numpy(), wanted)
    with kernel_devices["cramped"].use():
        assert_array_equal(fused(image).numpy(), wanted)


@pytest.mark.one_driver
def test_a_matrix_may_be_any_array_or_lists_also_in_a_pipeline():
    image, matrix = noise(3, 3, dtype="f32"), np.float32([[1, 0, 1], [0, 1, 0], [0, 0, 1]])
    wanted = np.pad(image, [(0, 0), (1, 0)])[:, :3]
    for form in (matrix, matrix[:2].astype(int), list(matrix), tuple(map(tuple, matrix))):
        assert_array_equal(ops.warp(matrix=form, image=image).numpy(), wanted)
    assert_array_equal(wgrt.pipeline(lambda x: ops.warp(x, matrix))(image).numpy(), wanted)
    moved = wgrt.pipeline(lambda x, m: ops.warp(x, m))
    assert_array_equal(moved(image, matrix.tolist()).numpy(), wanted)
    with pytest.raises(wgrt.ArgumentError, match=r"matrix.tolist\(\)"):
        moved(image, matrix)


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"matrix": np.zeros((2, 3))}, wgrt.ArgumentError, "singular"),
        ({"matrix": [[0.1, 0.2, 5], [0.3, 0.2 * 3, 1]]}, wgrt.ArgumentError, "singular"),
        ({"matrix": np.arange(9).reshape(3, 3) / 10}, wgrt.ArgumentError, "singular"),
        ({"matrix": SLANT * 0, "size": (0, 0)}, wgrt.ArgumentError, "singular"),
        ({"matrix": [[1, 0, math.nan], [0, 1, 0]]}, wgrt.ArgumentError, "must be finite"),
        ({"matrix": SLANT * math.inf}, wgrt.ArgumentError, "must be finite"),
        ({"matrix": SLANT.T}, wgrt.ShapeError, r"2x3 or 3x3, not of shape \(3, 2\)"),
        ({"matrix": [[1, 0, 0], [0, 1]]}, wgrt.ShapeError, "differ in length"),
        ({"matrix": SLANT * 1j}, wgrt.ArgumentError, "real numbers"),
        ({"matrix": None}, wgrt.ArgumentError, "real numbers, not None"),
        ({"size": 5}, wgrt.ArgumentError, r"\(height, width\)"),
        ({"size": (-1, 5)}, wgrt.ArgumentError, "at least 0"),
        ({"size": (1, 2**20 + 1)}, wgrt.LimitError, "side of 1,048,577"),
        ({"size": (20_000, 20_001)}, wgrt.LimitError, "400 megapixels"),
        ({"filter": "lanczos"}, wgrt.ArgumentError, "'bilinear' or 'bicubic' or 'nearest'"),
        ({"degrees": math.nan}, wgrt.ArgumentError, "degrees must be finite"),
        ({"degrees": 45, "expand": "yes"}, wgrt.ArgumentError, "expand must be True or False"),
        ({"degrees": 45, "expand": True}, wgrt.LimitError, "400 megapixels"),
    ],
)
def test_a_bad_argument_is_named_at_the_call(arguments, error, message):
    image = np.zeros((1, 30_000), np.uint8)
    with pytest.raises(error, match=message):
        if "degrees" in arguments:
            ops.rotate(image, **arguments)
        else:
            ops.warp(image, **{"matrix": SLANT} | arguments)
