"""What is particular to one format: its odd files, and public ones that others have decoded."""

import io
import runpy
import struct
import sys
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from test_image_files import noise, png_of, read, saved, tiff_of

from wgrt import FormatError, LimitError
from wgrt.image import check_writable, looks_like_image, read_image, write_image

pytestmark = pytest.mark.one_driver

PUBLIC = Path(__file__).parents[2] / "shared" / "images"
needs_public_files = pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs the public test images")
RAMP = (np.indices((32, 48, 3)).sum(axis=0) * 2 + [0, 30, 60]).astype(np.uint8)


def round_trip(path, pixels):
    warnings = write_image(path, pixels)
    assert looks_like_image(path.read_bytes()[:12])
    return read_image(path).pixels, warnings


def retagged(data, **values):
    """A little-endian TIFF file with other values for these tags. None takes a tag away."""
    file = io.BytesIO(data)
    with tifffile.TiffFile(file) as tiff:
        for name, value in values.items():
            tag = tiff.pages.first.tags[name]
            if value is None:
                file.seek(tag.offset)
                file.write(struct.pack("<H", 281))  # MaxSampleValue, which changes nothing.
            else:
                tag.overwrite(value)
    return file.getvalue()


@needs_public_files
def test_pngsuite_reads_as_opencv_reads_it(caplog):
    paths = sorted(PUBLIC.glob("pngsuite/*.png"))
    assert len(paths) > 150
    for path in paths:
        photo = read_image(path)
        theirs = np.atleast_3d(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))
        # It gives BGR, also for grey with alpha, and ignores a transparent grey.
        channels = {1: [0], 2: [0, 3], 3: [2, 1, 0], 4: [2, 1, 0, 3]}
        ours = np.atleast_3d(photo.pixels)[..., : theirs.shape[2]]
        assert_array_equal(ours, theirs[..., channels[ours.shape[2]]], path.name, strict=True)
        assert photo.warnings == ()
    assert caplog.text == ""


@needs_public_files
def test_libtiffs_files_read_as_pillow_or_tifffile_reads_them():
    paths = sorted(PUBLIC.glob("libtiff/*.tif*"))
    assert len(paths) > 20
    for path in paths:
        ours = np.atleast_3d(read_image(path).pixels)
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            if page.photometric == tifffile.PHOTOMETRIC.LOGLUV:
                theirs = np.zeros((1, 1, 3), np.float32)
            elif page.photometric in (1, 2):
                theirs = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1).reshape(ours.shape)
            else:
                with Image.open(path) as image:
                    theirs = np.atleast_3d(image.convert("RGB" if ours.shape[2] == 3 else "L"))
        if page.extrasamples == (tifffile.EXTRASAMPLE.ASSOCALPHA,):
            ours = np.dstack([np.rint(ours[..., :-1] * (ours[..., -1:] / 255)), ours[..., -1]])
            theirs = np.minimum(theirs, theirs[..., -1:])
        assert_array_equal(ours, theirs, path.name)


@pytest.mark.parametrize(
    "suffix", [".jpg", ".png", ".webp", ".tif", ".avif", ".heic", ".gif", ".bmp"]
)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_every_format_takes_every_layout(tmp_path, suffix, dtype):
    white = np.full((3, 5, 4), 1 if dtype == np.float32 else np.iinfo(dtype).max, dtype)
    grey = white[..., 0].copy()
    for given in (
        grey,
        grey[0][None],
        white[:1, :1, :2],
        white[::-1, :, :3],
        np.asfortranarray(white),
    ):
        pixels, _ = round_trip(tmp_path / f"a{suffix}", given)
        assert pixels.shape[:2] == given.shape[:2]
        assert_array_equal(pixels, 1 if pixels.dtype == np.float32 else np.iinfo(pixels.dtype).max)


JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_rows": 1}]


@pytest.mark.parametrize("options", JPEG_KINDS)
@pytest.mark.parametrize("trailer", [b"", b"\0\0\1\npanorama\xff\xc8" + bytes(99), b"\xff"])
def test_a_jpeg_without_its_end_marker_is_read(options, trailer):
    whole = saved(Image.fromarray(noise((32, 32, 3))), "JPEG", **options)
    assert_array_equal(read(whole[:-2] + trailer).pixels, read(whole).pixels)


@pytest.mark.parametrize("options", JPEG_KINDS)
def test_a_jpeg_that_is_cut_anywhere_is_refused_or_whole(options):
    whole = saved(Image.fromarray(RAMP[:, :16]), "JPEG", quality=30, **options)
    for length in range(whole.index(b"\xff\xda"), len(whole)):
        try:
            photo = read(whole[:length])
        except FormatError:
            continue
        assert_array_equal(photo.pixels, read(whole).pixels, f"{length} of {len(whole)}")


def test_a_png_is_read_without_its_end_but_not_without_its_last_row():
    assert read(png_of((2, 1), 8, 0, [b"\1\2"])[:-12]).pixels.tolist() == [[1, 2]]
    with pytest.raises(FormatError, match="truncated"):
        read(png_of((2, 2), 8, 0, [b"\1\2"]))


@pytest.mark.parametrize(
    ("shape", "dtype"), [((1, 1_000_001), np.uint8), ((1_000_001, 1, 2), np.uint16)]
)
def test_a_png_may_be_longer_than_libpng_allows(tmp_path, shape, dtype):
    pixels = np.resize(noise(99, dtype), shape)
    assert_array_equal(round_trip(tmp_path / "a.png", pixels)[0], pixels, strict=True)


@pytest.mark.parametrize(
    ("depth", "colour_type", "channels"),
    [(1, 0, 1), (4, 0, 1), (16, 0, 1), (8, 2, 3), (16, 2, 3), (2, 3, 1), (16, 4, 2), (16, 6, 4)],
)
def test_a_png_stream_may_lack_its_checksum_but_not_fail_it(depth, colour_type, channels):
    rows = noise((3, 1 + depth * channels))
    rows[0], rows[:, 0] = 0, [0, 3, 4]  # The first byte is the row's filter.
    stream = zlib.compress(rows.tobytes())
    chunks = {"PLTE": bytes(range(12)), "tRNS": bytes(2 * channels)}

    def pixels_of(stream):
        return read(png_of((8, 3), depth, colour_type, [], **chunks, IDAT=stream)).pixels

    assert_array_equal(pixels_of(stream[:-4]), pixels_of(stream), strict=True)
    with pytest.raises(FormatError, match="checksum"):
        pixels_of(stream[:-4] + bytes(4))


@pytest.mark.parametrize("compression", ["lzw", "zstd", "zlib"])
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_deep_tiff_in_planes_with_a_predictor(compression, dtype):
    planes = noise((3, 5, 7), dtype)
    data = tiff_of(planes, planarconfig="separate", compression=compression, predictor=True)
    assert_array_equal(read(data).pixels, np.moveaxis(planes, 0, 2), strict=True)


def test_12_bit_tiff_is_scaled_to_16():
    data = tiff_of(np.array([[0, 819, 4095]], np.uint16), "minisblack", bitspersample=12)
    assert read(data).pixels.tolist() == [[0, 13107, 65535]]


def test_cmyk_tiff_keeps_its_alpha():
    inks = np.tile(np.uint8([0, 255, 255, 0, 200]), (4, 4, 1))
    photo = read(tiff_of(inks, "separated", planarconfig="contig", extrasamples=[2]))
    assert photo.pixels[0, 0].tolist() == [255, 0, 0, 200]


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("YCbCr", "tiff_lzw"), ("YCbCr", "jpeg"), ("RGB", "jpeg"), ("LAB", "raw")],
)
def test_tiff_in_other_colour_spaces_reads_as_in_pillow(mode, compression, orientation):
    image = Image.fromarray(RAMP).convert(mode)
    plain = Image.open(io.BytesIO(saved(image, "TIFF", compression=compression)))
    plain = Image.fromarray(np.asarray(plain.convert("L" if mode == "1" else "RGB")))
    plain.getexif()[274] = orientation
    data = saved(image, "TIFF", compression=compression, tiffinfo={274: orientation})
    assert_array_equal(read(data).pixels, ImageOps.exif_transpose(plain))


def test_logluv_tiff_becomes_srgb():
    # One pixel of sRGB's middle grey: a logarithm of its luminance, then u' and v', as literals.
    pixel = struct.pack(">HBB", round(256 * (np.log2(0.2159) + 64) - 0.5), 81, 192)
    strip = b"".join(bytes([1, byte]) for byte in pixel)
    data = tiff_of(iter([strip]), shape=(1, 1, 3), dtype=np.int16, compression="zlib")
    photo = read(retagged(data, Compression=34676, PhotometricInterpretation=32845))
    assert_allclose(photo.pixels, 128 / 255, atol=0.01)


@pytest.mark.parametrize("shape", [(4, 5), (4, 5, 3)])
def test_a_tiff_that_states_no_colour_space_is_grey_or_rgb(shape):
    pixels = noise(shape, np.float32)
    data = tiff_of(pixels, "rgb" if len(shape) == 3 else "minisblack")
    assert_array_equal(read(retagged(data, PhotometricInterpretation=None)).pixels, pixels)


@pytest.mark.parametrize(
    ("options", "tags", "cause"),
    [
        ({}, {"PhotometricInterpretation": 2}, "1 channels are fewer than its tags call for"),
        ({}, {"PhotometricInterpretation": 3}, "palette is missing"),
        ({}, {"PhotometricInterpretation": 4}, "colour space MASK"),
        ({}, {"BitsPerSample": 16}, "fewer bytes than its tags call for"),
        ({}, {"ImageWidth": 9}, "fewer bytes than its tags call for"),
        ({"compression": "zlib"}, {"ImageLength": 9}, "fewer strips or tiles"),
        ({"compression": "zlib", "predictor": True}, {"Predictor": 3}, "predictor is for floats"),
    ],
)
def test_tiff_tags_that_contradict_each_other_are_refused(options, tags, cause):
    with pytest.raises(FormatError, match=cause):
        read(retagged(tiff_of(noise((8, 8)), "minisblack", **options), **tags))


@pytest.mark.parametrize("compression", ["raw", "packbits"])
def test_a_predictor_means_nothing_without_a_compression_that_has_one(compression):
    photo = read(saved(Image.fromarray(RAMP), "TIFF", compression=compression, tiffinfo={317: 2}))
    assert_array_equal(photo.pixels, RAMP)
    assert "Predictor" in photo.warnings[0]


def test_tiff_pages_that_go_round_in_a_circle_are_read_once():
    data = bytearray(tiff_of(RAMP))
    start = int.from_bytes(data[4:8], "little")
    struct.pack_into("<I", data, start + 2 + 12 * data[start], start)
    photo = read(data)
    assert_array_equal(photo.pixels, RAMP)
    assert (photo.frames, photo.warnings) == (1, ("not carried over: damaged pages",))


def test_tiles_far_larger_than_the_picture_are_refused():
    data = tiff_of(noise((8, 8)), "minisblack", tile=(16, 16), compression="zlib")
    with pytest.raises(LimitError, match="samples are past the limit"):
        read(retagged(data, TileWidth=2**20, TileLength=2**20))


@pytest.mark.parametrize("inside", [0, 1], ids=["next page", "subdirectory"])
@pytest.mark.parametrize("photometric", ["cfa", "minisblack"])
def test_a_preview_is_passed_over_or_named(inside, photometric):
    with tifffile.TiffWriter(file := io.BytesIO()) as tiff:
        tiff.write(RAMP[:3, :4], photometric="rgb", subfiletype=1, subifds=inside, metadata=None)
        tiff.write(RAMP[..., 0], photometric=photometric, metadata=None)
    photo = read(file.getvalue())
    if photometric == "cfa":
        assert photo.warnings[0].startswith("only a preview of 4x3 pixels was read")
    else:
        assert (photo.pixels.shape, photo.warnings) == ((32, 48), ())


@pytest.mark.parametrize("name", ["a.avif", "a.heic"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_avif_and_heic_stay_close(tmp_path, name, channels):
    rgba = np.dstack([RAMP, RAMP[..., 2]])[:31, :45]
    given, expected = {1: ([0], [0] * 3), 2: ([0, 3], [0, 0, 0, 3])}.get(
        channels, [list(range(channels))] * 2
    )
    pixels, warnings = round_trip(tmp_path / name, rgba[..., given])
    assert_allclose(pixels.astype(int), rgba[..., expected], atol=6)
    assert warnings == []


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 3), (8, 8, 4)])
def test_deep_avif_keeps_its_bits(bits, shape):
    samples = noise(shape, np.uint16) >> (16 - bits)
    photo = read(imagecodecs.avif_encode(samples, 100, bitspersample=bits, speed=10))
    assert_array_equal(photo.pixels, np.rint(samples * (65535 / (2**bits - 1))))
    assert photo.pixels.dtype == np.uint16 and photo.warnings == ()


def test_a_deep_animated_avif_gives_its_first_frame():
    frames = np.uint16([400, 0, 0]).repeat(16 * 16 * 3).reshape(3, 16, 16, 3)
    photo = read(imagecodecs.avif_encode(frames, 100, bitspersample=10, speed=10))
    assert_array_equal(photo.pixels, np.full((16, 16, 3), 100, np.uint8), strict=True)
    assert photo.frames == 3 and "10-bit samples were reduced" in photo.warnings[1]


def test_the_colour_space_of_an_hdr_avif_goes_to_png_and_is_missed_elsewhere(tmp_path):
    deep = RAMP.astype(np.uint16)
    photo = read(imagecodecs.avif_encode(deep, 90, bitspersample=10, primaries=9, transfer=16))
    assert write_image(tmp_path / "a.png", photo.pixels, photo.metadata) == []
    assert b"cICP\x09\x10\0\1" in (tmp_path / "a.png").read_bytes()
    assert "primaries" in write_image(tmp_path / "a.tif", photo.pixels, photo.metadata)[0]


def test_avif_is_cropped_as_its_container_says():
    # A profile takes the place of the crop, which no encoder here writes, and is then renamed.
    data = saved(Image.fromarray(RAMP), "AVIF", icc_profile=b"?" * 28)
    crop = struct.pack(">8i", 20, 1, 10, 1, -4, 1, 1, 1)
    cropped = bytearray(data.replace(b"colrprof" + b"?" * 28, b"clap" + crop))
    # Its place among the properties, where it must be marked as essential.
    place = sum(
        0 < data.find(kind) < data.find(b"colrprof") for kind in (b"ispe", b"pixi", b"av1C")
    )
    cropped[cropped.index(place + 1, cropped.index(b"ipma") + 15)] |= 0x80
    assert_array_equal(read(bytes(cropped)).pixels, read(data).pixels[12:22, 10:30])


def test_heic_holds_10_bits(tmp_path):
    pixels, (warning,) = round_trip(tmp_path / "a.heic", np.full((16, 16, 3), 32_960, np.uint16))
    assert "reduced to 10 bits" in warning and pixels.dtype == np.uint16
    assert_allclose(pixels.astype(int), 32_960, atol=65)


def test_heic_is_turned_once_and_further_pictures_are_a_warning():
    exif = Image.Exif()
    exif[274] = 6
    heic = pillow_heif.from_bytes("RGB", (48, 32), RAMP.tobytes())
    heic.add_frombytes("L", (8, 8), bytes(64))
    heic.save(file := io.BytesIO(), exif=exif.tobytes(), quality=95)
    photo = read(file.getvalue() + b"\0\0\0\x0cmpvdmoov")
    assert_allclose(photo.pixels.astype(int), np.rot90(RAMP, -1), atol=5)
    assert photo.metadata.exif == b"" and photo.warnings == (
        "only the first of 2 frames was read",
        "not carried over: the video of a motion photo",
    )


def test_heic_without_its_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    suffixes = runpy.run_path(sys.modules["wgrt.image.formats"].__file__)["IMAGE_SUFFIXES"]
    assert ".avif" in suffixes and ".heic" not in suffixes
    for attempt in (
        lambda: read(b"\0\0\0\x18ftypheic" + bytes(99)),
        lambda: check_writable("a.HEIC"),
    ):
        with pytest.raises(FormatError, match=r"pip install 'wgrt\[heic\]'"):
            attempt()


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3), (5, 7, 4)])
def test_bmp_keeps_every_bit(tmp_path, shape):
    pixels, warnings = round_trip(tmp_path / "a.bmp", noise(shape)[::-1])
    assert_array_equal(pixels, noise(shape)[::-1], strict=True)
    assert warnings == []


@pytest.mark.parametrize("channels", [3, 4])
def test_gif_keeps_256_colours_and_clear_pixels_exactly(tmp_path, channels):
    given = noise((16, 16, channels))
    given[..., 3:] = 255
    given[0, 0], given[0, 1, :3] = 0, 0
    pixels, warnings = round_trip(tmp_path / "a.gif", given)
    assert_array_equal(pixels, given, strict=True)
    assert warnings == []


def test_gif_names_the_colours_and_the_transparency_that_it_loses(tmp_path):
    given = np.dstack([RAMP[..., :2], noise((32, 48)) // 8, RAMP[..., 2]])
    pixels, (partial, reduced) = round_trip(tmp_path / "a.gif", given)
    assert "partial transparency" in partial and "reduced to 256" in reduced
    shown = given[..., 3] >= 128
    assert_array_equal(pixels[..., 3], 255 * shown)
    assert np.abs(pixels.astype(int) - given)[shown, :3].mean() < 3
