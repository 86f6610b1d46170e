"""`convert`, `adjust`, `composite`, batches and linear light: properties, peers and fusion."""

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_array_equal
from PIL import Image, ImageEnhance

import wgrt
from wgrt import ops
from wgrt.checks.case import Random
from wgrt.checks.pictures import cutout

LOOK = wgrt.Lut(np.float32(np.moveaxis(np.indices((3, 3, 3)), 0, -1) / 2) ** 2)
PHOTO = skimage.data.astronaut()[100:164, 200:280]


def noise(*shape, dtype="u8"):
    return Random(shape, dtype, low=0).values(np.random.default_rng(0))


def levels_apart(result, peer):
    return np.abs(result.numpy().astype(int) - np.asarray(peer)).max()


def every_level(dtype):
    return np.arange(np.iinfo(dtype).max + 1, dtype=dtype).reshape(-1, 16)


@pytest.mark.parametrize(("dtype", "deeper"), [("u1", "u2"), ("u1", "f4"), ("u2", "f4")])
def test_every_level_comes_back_from_a_deeper_dtype(dtype, deeper):
    image = every_level(dtype)
    deep = ops.convert(image, np.dtype(deeper))
    white = 65535 if deeper == "u2" else 1
    assert_array_equal(deep.numpy(), (image * float(white) / image.max()).astype(deeper))
    assert_array_equal(ops.convert(deep, image.dtype).numpy(), image)


def test_16_bits_round_to_the_nearest_of_8():
    image = every_level("u2")
    assert_array_equal(ops.convert(image, "u8").numpy(), np.rint(image / 257))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_every_level_comes_back_from_linear_light(dtype):
    image = every_level(dtype)
    assert_array_equal(ops.adjust(image, linear=True).numpy(), image)


def test_black_and_white_mix_to_half_the_light():
    stripes = np.tile(np.uint8([0, 255]), (2, 4))
    halves = [ops.resize(stripes, (1, 4), "box", linear=each).numpy() for each in (False, True)]
    assert [half.tolist() for half in halves] == [[[128] * 4], [[188] * 4]]


@pytest.mark.parametrize("dtype", ["u8", "f32"])
def test_default_adjustments_change_nothing(dtype):
    image = noise(9, 11, 4, dtype=dtype)
    assert_array_equal(ops.adjust(image).numpy(), image)


def test_adjustments_match_pillows():
    picture = Image.fromarray(PHOTO)
    # Pillow rounds down, and rounds its luma first.
    brighter = ImageEnhance.Brightness(picture).enhance(2**0.5)
    assert levels_apart(ops.adjust(PHOTO, exposure=0.5), brighter) <= 1
    assert (
        levels_apart(ops.adjust(PHOTO, saturation=1.5), ImageEnhance.Color(picture).enhance(1.5))
        <= 1
    )
    flat = ops.adjust(PHOTO, contrast=0).numpy()
    assert (flat == 128).all()


@pytest.mark.parametrize(
    "position", [(0, 0), (-7, -13), (50, 70), (3, -29), (64, 0), (-(10**12), 5)]
)
def test_composite_matches_pillows_over_any_edge(position):
    base, logo = cutout(np.uint8, 64, 80, 4)[:, ::-1], cutout(np.uint8, 20, 30, 4)
    layer = Image.new("RGBA", (80, 64))
    layer.paste(Image.fromarray(logo), (position[1], max(position[0], -99)))
    expected = Image.alpha_composite(Image.fromarray(base), layer)
    assert levels_apart(ops.composite(base, logo, position), expected) <= 1


def test_what_an_overlay_does_not_cover_keeps_its_bits():
    base, logo = noise(9, 12, 4, dtype="f32"), np.full((2, 2, 4), np.nan, np.float32)
    base[0, 0] = np.inf, -1, 7, 0
    result = ops.composite(base, logo, (7, 10), linear=True).numpy()
    assert_array_equal(result[:7], base[:7])


@pytest.mark.parametrize("linear", [False, True])
def test_special_floats_on_integers_are_converted_or_hidden(linear):
    nan, inf = np.nan, np.inf
    logo = np.float32([[[nan, inf, -inf, 1], [nan, inf, -inf, 0], [1, 1, 1, nan]]])
    result = ops.composite(np.full((1, 3, 3), 100, np.uint8), logo, linear=linear)
    assert result.numpy().tolist() == [[[0, 255, 0], [100] * 3, [100] * 3]]


def test_an_opaque_overlay_is_converted_to_the_base_s_dtype():
    levels = every_level("u1")
    result = ops.composite(np.zeros(levels.shape, np.float32), levels)
    assert_array_equal(result.numpy(), np.float32(levels / 255))


@pytest.mark.one_driver
@pytest.mark.parametrize("size", [(32, 40), (33, 27), (100, 161), (1, 1)])
def test_nearest_equals_pillows(size):
    expected = Image.fromarray(PHOTO).resize(size[::-1], Image.Resampling.NEAREST)
    assert_array_equal(ops.resize(PHOTO, size, "nearest").numpy(), expected)


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("shape", "box", "fitted"),
    [
        ((3000, 4000), (400, 400), (300, 400)),
        ((4000, 3000), (400, 1000), (400, 300)),
        ((30, 40), (400, 400), (30, 40)),
        ((1, 4000), (10, 10), (1, 10)),
        ((0, 40), (10, 10), (0, 10)),
    ],
)
def test_fit_keeps_the_shape_and_never_enlarges(shape, box, fitted):
    with wgrt.Stream() as stream, stream.capture():
        assert ops.resize(wgrt.zeros(shape, "u8"), box, fit=True).shape == fitted


def finished(image, logo, dtype="u16"):
    graded = ops.lut(ops.adjust(ops.blur(image, 2.0), 0.3, 1.1, 1.2), LOOK)
    return ops.convert(ops.composite(graded, logo, (-3, 21), opacity=0.7), dtype)


@pytest.mark.parametrize("shape", [(30, 44, 3), (2, 30, 45, 4)])
def test_edits_after_a_blur_are_one_pass(shape):
    images = wgrt.array(noise(*shape)), wgrt.array(cutout(np.uint8, 12, 30, 4))
    fused = wgrt.pipeline(finished)
    assert_array_equal(fused(*images).numpy(), finished(*images).numpy())
    assert [step.name for step in fused.steps] == ["blur+adjust+lut+composite+convert"]


def faded(image):
    return ops.composite(bright := ops.adjust(image, 0.3), ops.grayscale(bright), opacity=0.5)


def marked(image, logo):
    return ops.composite(image, ops.adjust(logo, 1), (3, -5), linear=True)


def test_a_fused_overlay_changes_no_bit_of_floats():
    image = noise(20, 32, 4, dtype="f32")
    for chain, *images in [(faded, image), (marked, image[..., :3], noise(20, 32))]:
        assert_array_equal(wgrt.pipeline(chain)(*images).numpy(), chain(*images).numpy())


def test_edits_split_at_the_binding_limit(kernel_devices):
    images = noise(3, 150, 45, 3), cutout(np.uint8, 140, 130, 4)
    with kernel_devices["cramped"].use():
        split, whole = (f(*images).numpy() for f in (wgrt.pipeline(finished), finished))
    assert_array_equal(split, whole)


@pytest.mark.one_driver
def test_a_batch_gives_what_its_images_give():
    batch = noise(3, 21, 24, 3)
    for kernel, *rest in [(ops.blur, 2.0), (ops.sharpen, 1.0, 5.0), (ops.resize, (8, 32))]:
        each = [kernel(image, *rest).numpy() for image in batch]
        assert_array_equal(kernel(batch, *rest).numpy(), each, kernel.name)
    assert ops.blur(batch[:0]).numpy().shape == (0, 21, 24, 3)
