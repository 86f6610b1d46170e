"""The image filters beyond the table of cases: refusals, properties, fusion, peers and size."""

import gc
import math
import weakref
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import check_case

import wgrt
from wgrt import ops
from wgrt.checks import colour
from wgrt.checks import image as reference
from wgrt.checks.case import Case, Random, variants

LUTS = Path(__file__).resolve().parents[2] / "shared" / "luts"
RGB = np.zeros((4, 6, 3), np.uint8)


def identity(side):
    axis = np.linspace(0, 1, side, dtype=np.float32)
    return np.stack(np.meshgrid(axis, axis, axis, indexing="ij", copy=False), axis=-1)


def noise(*shape, dtype="u8"):
    return Random(shape, dtype, low=0).values(np.random.default_rng(0))


LOOK = wgrt.Lut(np.roll(identity(5), 1, -1) ** 2 * 0.4 + identity(5) * 0.6)
FADE = wgrt.Lut([[0.1, 0.0, 0.2], [0.5, 0.6, 0.4], [0.9, 1.0, 0.8]])


@pytest.mark.parametrize(
    ("kernel", "inputs", "params", "error", "message"),
    [
        ("blur", [np.zeros(5, np.uint8)], {}, wgrt.ShapeError, r"image must be .* not \(5,\)"),
        ("blur", [np.zeros((3, 8, 8), np.uint8)], {}, wgrt.ShapeError, "channels last"),
        ("blur", [np.zeros((8, 8, 0), np.uint8)], {}, wgrt.ShapeError, "1 to 4 channels"),
        ("blur", [np.zeros((2, 2))], {}, wgrt.DTypeError, "not f64; use .astype"),
        ("grayscale", [np.zeros((2, 2), np.int32)], {}, wgrt.DTypeError, "not i32"),
        ("blur", [RGB], {"sigma": -1}, wgrt.ArgumentError, "sigma must be at least 0, not -1"),
        ("blur", [RGB], {"sigma": math.nan}, wgrt.ArgumentError, "sigma must be finite"),
        ("blur", [RGB], {"sigma": "2"}, wgrt.Error, "sigma"),
        ("blur", [RGB], {"radius": 1.5}, wgrt.ArgumentError, "radius must be an integer"),
        ("blur", [RGB], {"radius": 2049}, wgrt.LimitError, "2049 is past the limit of 2,048"),
        ("sharpen", [RGB], {"sigma": 1e30}, wgrt.LimitError, r"sigma 1e\+30 .* limit of 2,048"),
        ("sharpen", [RGB], {"amount": math.inf}, wgrt.ArgumentError, "amount must be finite"),
        ("grayscale", [RGB], {"keep_channels": "yes"}, wgrt.ArgumentError, "keep_channels"),
        ("lut", [RGB, "look.cube"], {}, wgrt.ArgumentError, r"Lut.load\('look.cube'\)"),
        ("lut", [RGB, [[0, 0, 0], [1, 1, 1]]], {}, wgrt.ArgumentError, "table must .* not list"),
        ("lut", [RGB, identity(2)[0]], {}, wgrt.ShapeError, r"not \(2, 2, 3\)"),
        ("lut", [RGB, np.zeros((1, 3), np.float32)], {}, wgrt.ShapeError, "2 or more"),
        ("lut", [RGB, np.zeros((2, 3), np.uint8)], {}, wgrt.DTypeError, "floats"),
        ("lut", [RGB, np.zeros((65537, 3), np.float32)], {}, wgrt.LimitError, "65,536"),
        ("lut", [LOOK, RGB], {}, wgrt.ArgumentError, "image must be a buffer .*Lut"),
        ("lut", [RGB, LOOK], {"interpolation": "cubic"}, wgrt.ArgumentError, "'trilinear'"),
        ("lut", [RGB, LOOK], {"strength": math.nan}, wgrt.ArgumentError, "strength"),
        ("resize", [RGB], {"size": 5}, wgrt.ArgumentError, r"\(height, width\), not 5"),
        ("resize", [RGB], {"size": (2.5, 3)}, wgrt.ArgumentError, "height .* not 2.5"),
        ("resize", [RGB], {"size": (2, -3)}, wgrt.ArgumentError, "width .* not -3"),
        ("resize", [RGB], {"size": (2, 3), "filter": "best"}, wgrt.ArgumentError, "'lanczos'"),
        ("resize", [RGB], {"size": (20_001, 20_000)}, wgrt.LimitError, "400 megapixels"),
        ("resize", [RGB], {"size": (1, 2**20 + 1)}, wgrt.LimitError, "1,048,576"),
        ("resize", [RGB], {"size": (0, 3), "fit": True}, wgrt.ArgumentError, "no image can fit"),
        ("blur", [RGB], {"linear": "yes"}, wgrt.ArgumentError, "linear"),
        ("convert", [RGB], {"dtype": "i32"}, wgrt.DTypeError, "u8, u16 or f32, not i32"),
        ("adjust", [RGB], {"exposure": 33}, wgrt.ArgumentError, "exposure must be .*32"),
        ("adjust", [RGB], {"contrast": math.nan}, wgrt.ArgumentError, "contrast must be finite"),
        ("composite", [RGB, RGB], {"opacity": 50}, wgrt.ArgumentError, "opacity must be .*1"),
        ("composite", [RGB, RGB], {"position": 3}, wgrt.ArgumentError, r"\(row, column\)"),
        ("composite", [RGB, np.stack([RGB] * 2)], {}, wgrt.ShapeError, "overlay must be one"),
        ("resize", [RGB[:0]], {"size": (2, 3)}, wgrt.ShapeError, "empty image"),
    ],
)
def test_bad_input_is_refused_at_the_call(kernel, inputs, params, error, message):
    with pytest.raises(error, match=f"^{kernel}: .*{message}"):
        wgrt.submit(kernel, *inputs, **params)


def test_an_image_past_400_megapixels_is_refused(fresh_device):
    with wgrt.current_stream().capture():
        image = wgrt.zeros((20_001, 20_000), "u8")
        with pytest.raises(wgrt.LimitError, match=r"20,001 x 20,000 .* 400 megapixels"):
            ops.blur(image)


sides = st.one_of(st.integers(1, 20), st.integers(1, 300))


@settings(max_examples=25)
@given(sides, sides, st.sampled_from([2.1, 2.9, 3.5, 12.0]), st.sampled_from(["native", "cramped"]))
def test_any_shape_blurs(kernel_devices, height, width, sigma, device):
    image = Random((height, width), "u8")
    case = Case("blur", [image], {"sigma": sigma}, reference=reference.blur)
    check_case(case, kernel_devices[device])


@settings(max_examples=25)
@given(sides, sides, sides, sides, st.sampled_from(["native", "cramped"]))
def test_any_shape_resizes_to_any_other(kernel_devices, height, width, rows, columns, device):
    image = Random((height, width, 3), "u8")
    case = Case("resize", [image], {"size": (rows, columns)}, reference=reference.resize)
    check_case(case, kernel_devices[device])


@pytest.mark.one_driver
@pytest.mark.parametrize("dtype", ["u8", "u16", "f32"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_layout_goes_through_every_filter(channels, dtype):
    image = noise(13, 19, channels, dtype=dtype)
    calls = [(reference.sharpen,), (colour.grayscale,), (colour.lut, LOOK)]
    calls += [(reference.resize, (9, 22)), (colour.adjust, 0.5, 1.1, 0.7)]
    for exact, *rest in calls:
        result = getattr(ops, exact.__name__)(image, *rest).numpy()
        assert exact(image, *rest).mismatch(result) is None, exact.__name__


@pytest.mark.one_driver
@pytest.mark.parametrize(
    "pixel",
    [
        np.array([255, 1, 128], np.uint8),
        np.array([255, 1, 128, 1], np.uint8),
        np.array([200, 10, 30, 0], np.uint8),
        np.array([65535, 65535], np.uint16),
        np.array([43691, 3], np.uint16),
    ],
    ids=str,
)
def test_a_flat_image_stays_flat(pixel):
    image = np.tile(pixel, (9, 13, 1))
    results = [ops.blur(image, sigma=sigma) for sigma in (1.0, 7.0, 42.0, 682.0)]
    results += [ops.resize(image, size) for size in ((1, 1), (31, 5))]
    for result in [*results, ops.sharpen(image, amount=3.0)]:
        assert (result.numpy() == pixel).all()


def test_transparent_colour_does_not_bleed():
    image = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)
    for result in (ops.blur(image), ops.blur(image, sigma=9), ops.resize(image, (3, 9))):
        pixels = result.numpy()
        assert (pixels[pixels[..., 3] > 0][:, :3] == [255, 0, 0]).all()


@pytest.mark.parametrize("sigma", [1.0, 5.0])
def test_an_image_can_be_blurred_in_place(sigma):
    image = wgrt.array(noise(40, 45, 4))
    expected = ops.blur(image, sigma=sigma).numpy()
    np.testing.assert_array_equal(ops.blur(image, sigma=sigma, out=image).numpy(), expected)


@pytest.mark.parametrize("channels", [3, 4])
def test_a_tile_with_a_margin_blurs_exactly_as_the_whole_image_does(channels):
    image = noise(500, 604, channels)
    whole, tile = (ops.blur(each, sigma=2.0).numpy() for each in (image, image[37:, 51:-1]))
    np.testing.assert_array_equal(tile[6:, 6:-6], whole[43:, 57:-7])


def test_an_identity_cube_changes_no_8_bit_colour(fresh_device):
    image, table = noise(256, 256, 3), wgrt.Lut(identity(2))
    image[0, 0] = 255, 0, 0
    for _ in variants(fresh_device):
        np.testing.assert_array_equal(ops.lut(image, table).numpy(), image)


def test_a_nan_stays_within_its_pixel_in_a_lut():
    image = noise(2, 4, 3, dtype="f32")
    expected = ops.lut(image, LOOK).numpy()
    image[0, 1] = np.nan, np.inf, -np.inf
    is_same = (ops.lut(image, LOOK).numpy() == expected).all(axis=2)
    assert is_same.tolist() == [[True, False, True, True], [True] * 4]


def test_a_lut_is_uploaded_once_and_freed_with_it(fresh_device):
    image, table = wgrt.array(RGB), wgrt.Lut(identity(33))
    before = fresh_device.memory().live
    for _ in range(20):
        ops.lut(image, table).numpy()
    assert 33**3 * 8 < fresh_device.memory().peak - before < 2 * 33**3 * 32
    watcher = weakref.ref(table)
    del table
    gc.collect()
    wgrt.synchronize().result()
    assert watcher() is None
    assert fresh_device.memory().live - before < 33**3


def test_sliders_do_not_compile_again(fresh_device):
    image = wgrt.array(noise(32, 32, 4))

    @wgrt.pipeline
    def look(image, slider):
        small = ops.resize(image, (20 + slider, 4 * slider))
        sharp = ops.sharpen(small, amount=slider / 3, sigma=slider / 10)
        return ops.lut(ops.blur(sharp, sigma=3.0 + slider), LOOK, strength=slider / 10)

    look(image, 1).numpy()
    compiles = fresh_device.stats().compiles
    for slider in range(2, 10):
        look(image, slider).numpy()
    assert fresh_device.stats().compiles == compiles


def four_filters(image):
    return ops.grayscale(ops.lut(ops.sharpen(ops.blur(image, sigma=2.0)), LOOK))


def two_luts(image):
    return ops.lut(ops.grayscale(ops.lut(image, FADE), keep_channels=True), LOOK, strength=0.5)


def smaller_and_grey(image):
    return ops.grayscale(ops.resize(image, (11, 16)))


def large_mask_and_lut(image):
    return ops.lut(ops.sharpen(image, sigma=4.0), FADE)


def returns_its_middle(image):
    soft = ops.blur(image, sigma=1.0)
    return soft, ops.grayscale(soft)


def grey_of_other_channels(image):
    return ops.grayscale(ops.blur(image, sigma=1.0).reshape(-1, 4, 3))


@pytest.mark.parametrize(
    ("function", "shape", "dtype", "unfused", "fused"),
    [
        (four_filters, (30, 44, 3), "u8", 4, 2),
        # Rows of RGB that do not start on a word take a pass to close their gaps.
        (four_filters, (30, 45, 3), "u8", 6, 4),
        (two_luts, (9, 7, 2), "u16", 3, 1),
        (two_luts, (9, 7, 3), "f32", 3, 1),
        (smaller_and_grey, (30, 45, 4), "u8", 3, 2),
        (large_mask_and_lut, (30, 45), "u8", 4, 3),
        (returns_its_middle, (30, 44, 3), "u8", 2, 2),
        (grey_of_other_channels, (30, 45, 4), "u8", 2, 2),
    ],
)
def test_colour_filters_join_the_dispatch_before_them(function, shape, dtype, unfused, fused):
    device, image, results = wgrt.device(), wgrt.array(noise(*shape, dtype=dtype)), []
    for fuse, expected in ((False, unfused), (True, fused)):
        wgrt.synchronize().result()
        before = device.stats().dispatches
        outputs = wgrt.submit(wgrt.pipeline(function, fuse=fuse), image).result()
        assert device.stats().dispatches - before == expected
        results.append(outputs if isinstance(outputs, tuple) else (outputs,))
    for plain, joined in zip(*results, strict=True):
        np.testing.assert_allclose(joined.numpy(), plain.numpy(), rtol=0, atol=1e-6)


@pytest.mark.parametrize("function", [four_filters, two_luts, smaller_and_grey])
def test_fused_filters_split_at_the_binding_limit(function, kernel_devices):
    with kernel_devices["cramped"].use():
        image = wgrt.array(noise(300, 44, 3))
        fused = wgrt.pipeline(function)(image)
        np.testing.assert_array_equal(fused.numpy(), function(image).numpy())


def test_grayscale_equals_pillows():
    image = noise(300, 300, 3)
    np.testing.assert_array_equal(ops.grayscale(image).numpy(), Image.fromarray(image).convert("L"))


@pytest.mark.parametrize("filter", ["lanczos", "bicubic", "bilinear", "box"])
@pytest.mark.parametrize("size", [(37, 100), (80, 48), (201, 333)])
def test_resize_matches_pillow(size, filter):
    image = skimage.data.camera()[100:220, 150:310] / np.float32(255)
    expected = Image.fromarray(image).resize(size[::-1], Image.Resampling[filter.upper()])
    # Under 64 roundings of sums whose weights have magnitudes that add up to less than 2.
    np.testing.assert_allclose(ops.resize(image, size, filter).numpy(), expected, atol=2**-17)


@pytest.mark.skipif(not LUTS.is_dir(), reason="the folder of public LUT files is absent")
@pytest.mark.filterwarnings("ignore:.*cube")
@pytest.mark.parametrize("interpolation", ["tetrahedral", "trilinear"])
def test_real_luts_match_opencolorio(interpolation):
    image = np.random.default_rng(0).uniform(-0.2, 1.2, (32, 32, 3)).astype(np.float32)
    ocio = pytest.importorskip("PyOpenColorIO")
    method = ocio.INTERP_TETRAHEDRAL if interpolation == "tetrahedral" else ocio.INTERP_LINEAR
    compared = 0
    for path in sorted(LUTS.rglob("*.cube")):
        transform = ocio.FileTransform(str(path), interpolation=method)
        try:
            processor = ocio.Config.CreateRaw().getProcessor(transform)
        except ocio.Exception:
            continue  # It refuses four of Resolve's files.
        expected, table = image.copy(), wgrt.Lut.load(path)
        processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_NONE).applyRGB(expected)
        result = ops.lut(image, table, interpolation=interpolation).numpy()
        # Both work in f32.
        allowed = 2 * colour.lut(image, table, interpolation=interpolation).allowed
        assert (np.abs(result - expected) <= allowed).all(), path.name
        compared += 1
    assert compared >= 15


@pytest.mark.one_driver
@pytest.mark.parametrize("as_table", [wgrt.Lut, np.asarray])
def test_a_cube_of_256_works_under_a_128_mib_binding_limit(as_table):
    image = noise(64, 64, 3)
    with wgrt.Device(baseline=True):
        result = ops.lut(image, as_table(identity(256)[..., ::-1])).numpy()
    np.testing.assert_array_equal(result, image[..., ::-1])


@pytest.mark.one_driver
def test_a_50_megapixel_photo_is_filtered_like_its_parts():
    """The photo repeats a tile, so away from its edges each result must repeat too."""
    tile = np.dstack([skimage.data.astronaut(), skimage.data.camera()])[:504, :504]
    filters = [
        (wgrt.pipeline(four_filters), 504),
        (lambda image: ops.resize(image, (image.shape[0] // 4, image.shape[1] // 4)), 126),
    ]
    with wgrt.Device(baseline=True):
        photo, sample = (wgrt.array(np.tile(tile, (*each, 1))) for each in ((12, 17), (3, 3)))
        assert photo.nbytes > 200e6
        for function, side in filters:
            expected = function(sample).numpy()[side : 2 * side, side : 2 * side]
            tiles = function(photo).numpy().reshape(12, side, 17, side, -1)
            assert (tiles[1:-1, :, 1:-1] == expected[:, None]).all()
