"""Pixels through `read_image` and `write_image`, checked against other readers and writers."""

import errno
import io
import itertools
import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from wgrt.errors import ArgumentError, DTypeError, FormatError, LimitError, ShapeError
from wgrt.image import IMAGE_SUFFIXES, check_writable, read_image, write_image

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "GIF", "BMP"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")


def noise(shape, dtype=np.uint8):
    rng = np.random.default_rng(0)
    if dtype == np.float32:
        return rng.standard_normal(shape, dtype)
    return rng.integers(np.iinfo(dtype).max, size=shape, dtype=dtype, endpoint=True)


def read(data, **options):
    return read_image(io.BytesIO(data), **options)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def png_of(size, depth, colour_type, rows, **extra_chunks):
    """A chunk named IDAT takes the place of the rows."""
    chunks = {"IHDR": struct.pack(">IIBB3x", *size, depth, colour_type), **extra_chunks}
    chunks.setdefault("IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    labelled = [kind.encode() + body for kind, body in (*chunks.items(), ("IEND", b""))]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in labelled
    )


def tiff_of(pixels, photometric="rgb", **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, photometric=photometric, **options)
    return file.getvalue()


def lzw_tiff_of(pixels, order="<", **options):
    return tiff_of(pixels, byteorder=order, compression="lzw", **options)


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 2), (1, 1, 3), (5, 7, 4), (700, 300, 3)])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("Été 1.PNG", dtype) for dtype in (np.uint8, np.uint16)),
        *(("a.tif", dtype) for dtype in (np.uint8, np.uint16, np.float32)),
    ],
)
def test_lossless_formats_keep_every_bit(tmp_path, name, dtype, shape):
    pixels = noise(shape, dtype)[::-1]
    assert write_image(tmp_path / name, pixels) == []
    photo = read_image(tmp_path / name)
    assert_array_equal(photo.pixels, pixels, strict=True)
    assert photo.pixels.flags.c_contiguous and photo.pixels.flags.writeable
    assert photo.warnings == () and os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_pillow_reads_our_16_bit_colour(tmp_path, name):
    pixels = noise((300, 400, 4), np.uint16)
    write_image(tmp_path / name, pixels)
    with Image.open(tmp_path / name) as image:
        assert_array_equal(image, pixels >> 8)


@pytest.mark.parametrize("name", ["a.jpg", "a.webp"])
def test_lossy_formats_stay_close(tmp_path, name):
    pixels = (np.indices((40, 60, 3)).sum(axis=0) * 2 + [0, 20, 40]).astype(np.uint8)
    assert write_image(tmp_path / name, pixels) == []
    assert_allclose(read_image(tmp_path / name).pixels.astype(int), pixels, atol=5)


def test_webp_keeps_the_alpha_of_a_grey_image(tmp_path):
    pixels = noise((8, 8, 2))
    assert write_image(tmp_path / "a.webp", pixels) == []
    assert_array_equal(read_image(tmp_path / "a.webp").pixels[..., 3], pixels[..., 1])


def test_16_bit_grey_is_not_clipped_to_white():
    pixels = np.array([[0, 257, 32896, 65535]], np.uint16)
    assert_array_equal(read(saved(Image.fromarray(pixels), "PNG")).pixels, pixels, strict=True)


@pytest.mark.parametrize(("channels", "colour_type"), [(2, 4), (3, 2), (4, 6)])
def test_16_bit_colour_png(channels, colour_type):
    pixels = noise((3, 5, channels), np.uint16)
    data = png_of((5, 3), 16, colour_type, [row.astype(">u2").tobytes() for row in pixels])
    assert_array_equal(read(data).pixels, pixels, strict=True)


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "chunks", "expected"),
    [
        (1, 0, b"\x40", {"tRNS": b"\0\1"}, [[0, 255], [255, 0]]),
        (2, 0, b"\x60", {"tRNS": b"\0\1"}, [[85, 0], [170, 255]]),
        (8, 0, b"\7\x09", {"tRNS": b"\0\7"}, [[7, 0], [9, 255]]),
        (16, 0, b"\1\0\1\1", {"tRNS": b"\1\0"}, [[256, 0], [257, 65535]]),
        (8, 2, b"\1\2\3\1\2\4", {"tRNS": b"\0\1\0\2\0\3"}, [[1, 2, 3, 0], [1, 2, 4, 255]]),
        (16, 2, bytes(11) + b"\1", {"tRNS": bytes(6)}, [[0, 0, 0, 0], [0, 0, 1, 65535]]),
        (8, 3, b"\0\1", {"PLTE": b"\1\2\3\4\5\6", "tRNS": b"\7"}, [[1, 2, 3, 7], [4, 5, 6, 255]]),
        (8, 3, b"\0\1", {"PLTE": b"\1\2\3\4\5\6", "tRNS": b"\0"}, [[1, 2, 3, 0], [4, 5, 6, 255]]),
        # Too long, and out of order.
        (8, 3, b"\0\0", {"tRNS": b"\7\xff\xff", "PLTE": b"\1\2\3"}, [[1, 2, 3, 7]] * 2),
        (8, 0, b"", {"IDAT": zlib.compress(b"\0\7\0"), "tRNS": bytes(6)}, [[7, 255], [0, 0]]),
    ],
)
def test_a_transparent_colour_becomes_alpha(depth, colour_type, row, chunks, expected):
    assert read(png_of((2, 1), depth, colour_type, [row], **chunks)).pixels.tolist() == [expected]


@pytest.mark.parametrize(("mode", "result"), [("1", "L"), ("P", "RGB"), ("LA", "LA")])
@pytest.mark.parametrize(
    ("format", "options"), [("PNG", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})]
)
def test_other_modes_become_grey_or_rgb(format, options, mode, result):
    image = Image.fromarray(noise((6, 9, 3))).convert(mode)
    photo = read(saved(image, format, **options))
    assert_array_equal(photo.pixels, np.asarray(image.convert(result)), strict=True)
    assert photo.warnings == ()


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_becomes_rgb_and_loses_its_profile(format):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    photo = read(saved(cyan, format, icc_profile=bytes(16) + b"CMYK"))
    assert_allclose(photo.pixels[0, 0].astype(int), [0, 255, 255], atol=1)
    assert photo.metadata.icc_profile == b"" and "approximate" in photo.warnings[0]


def test_cmyk_is_converted_through_its_profile():
    # A printer on which black ink is black, and any mix of the others is the grey of L* = 50.
    ramp = bytes(range(256))
    table = b"mft1" + struct.pack(">4x3Bx9i", 4, 3, 2, *np.eye(3, dtype=int).ravel() << 16)
    table += ramp * 4 + bytes([128, 128, 128, 0, 128, 128]) * 8 + ramp * 3
    header = struct.pack(">I4xB3x12s12x4s88x", 144 + len(table), 2, b"prtrCMYKLab ", b"acsp")
    profile = header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    photo = read(saved(Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "JPEG", icc_profile=profile))
    assert_allclose(photo.pixels.astype(int), 119, atol=2)
    assert photo.metadata.icc_profile == b"" and "through its colour profile" in photo.warnings[0]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(
    "options",
    [{"byteorder": ">"}, {"bigtiff": True}, {"tile": (16, 16)}, {"planarconfig": "separate"}],
)
def test_tiff_layouts(dtype, options):
    pixels = noise((20, 35, 3), dtype)
    stored = np.moveaxis(pixels, 2, 0) if "planarconfig" in options else pixels
    photo = read(tiff_of(stored, **options))
    assert_array_equal(photo.pixels, pixels, strict=True)
    assert photo.warnings == ()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("shape", "dtype"),
    list(itertools.product([(5, 7), (5, 7, 3), (5, 7, 4)], [np.uint16, np.float32])),
)
def test_deep_tiff_with_lzw(order, shape, dtype):
    pixels = noise(shape, dtype)
    data = lzw_tiff_of(pixels, order, photometric="rgb" if len(shape) == 3 else "minisblack")
    assert_array_equal(read(data).pixels, pixels, strict=True)


@pytest.mark.parametrize("write", [tiff_of, lzw_tiff_of])
def test_premultiplied_alpha_becomes_straight(write):
    pixels = np.array([[[13107, 1000, 0, 13107], [0, 0, 0, 0]]], np.uint16)
    photo = read(write(pixels, extrasamples=["assocalpha"]))
    assert photo.pixels.tolist() == [[[65535, 5000, 0, 13107], [0, 0, 0, 0]]]


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535)])
def test_a_tiff_with_white_as_zero_is_inverted(dtype, white):
    data = tiff_of(np.array([[0, 1]], dtype), "miniswhite")
    assert read(data).pixels.tolist() == [[white, white - 1]]


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        (tiff_of(noise((2, 2, 5)), planarconfig="contig", extrasamples=[2, 0]), "channels other"),
        (tiff_of(np.zeros((2, 2, 3))), "64-bit samples were reduced"),
        (tiff_of(noise((2, 2, 4), np.uint16), "separated"), "16-bit samples were reduced"),
    ],
    ids=["spot colour", "float64", "deep CMYK"],
)
def test_what_a_tiff_loses_is_a_warning(data, warning):
    assert warning in read(data).warnings[-1]


@pytest.mark.parametrize("format", ["MPO", "PNG", "WEBP", "TIFF", "AVIF", "GIF"])
def test_further_frames_are_a_warning(format):
    first, *rest = (Image.new("RGB", (8, 8), (level,) * 3) for level in (10, 200))
    photo = read(saved(first, format, save_all=True, append_images=rest))
    assert photo.warnings == ("only the first of 2 frames was read",)
    assert (photo.frames, read(saved(first, format)).frames) == (2, 1)
    assert_allclose(photo.pixels[..., :3].astype(int), 10, atol=2)


@pytest.mark.parametrize(("alpha", "level", "warnings"), [(255, 0, 0), (51, 204, 1), (0, 255, 1)])
@pytest.mark.parametrize("colour", [(0,), (0, 0, 0)])
def test_jpeg_shows_transparency_over_white(tmp_path, colour, alpha, level, warnings):
    pixels = np.full((8, 8, len(colour) + 1), (*colour, alpha), np.uint8)
    assert ["white" in line for line in write_image(tmp_path / "a.jpg", pixels)] == [
        True
    ] * warnings
    assert_array_equal(read_image(tmp_path / "a.jpg").pixels, level)


@pytest.mark.parametrize("name", ["a.jpg", "a.webp"])
def test_16_bits_are_scaled_to_8_with_a_warning(tmp_path, name):
    (warning,) = write_image(tmp_path / name, np.full((8, 8), 32896, np.uint16))
    assert "16-bit samples were reduced to 8 bits" in warning
    assert_allclose(read_image(tmp_path / name).pixels.astype(int), 128, atol=1)


def test_floats_are_rounded_and_clamped_with_a_warning(tmp_path):
    pixels = np.array([[-1, 0.2, 2, np.nan, np.inf]], np.float32)
    reduced, clamped = write_image(tmp_path / "a.png", pixels)
    assert "16 bits" in reduced and "clamped" in clamped
    assert read_image(tmp_path / "a.png").pixels.tolist() == [[0, 13107, 65535, 0, 65535]]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("length", [14, 100, -40])
def test_a_truncated_file_is_refused_in_one_line(tmp_path, format, length):
    (tmp_path / "cut").write_bytes(saved(Image.fromarray(noise((40, 40, 3))), format)[:length])
    with pytest.raises(FormatError, match=r"\A\S*cut: damaged .*\Z"):
        read_image(tmp_path / "cut")


def test_a_flipped_bit_in_a_png_is_noticed():
    data = bytearray(saved(Image.fromarray(noise((9, 9, 3))), "PNG"))
    data[-40] ^= 1
    with pytest.raises(FormatError, match="checksum"):
        read(data)


def test_what_is_not_an_image_is_refused(tmp_path):
    with pytest.raises(FormatError, match="empty"):
        read(b"")
    with pytest.raises(FormatError, match="not a JPEG, PNG, WebP, TIFF, AVIF, HEIC, GIF or BMP"):
        read(b"<html>Not found</html>")
    with pytest.raises(FormatError, match="int16 are not supported"):
        read(tiff_of(np.zeros((2, 2), np.int16), "minisblack"))
    with pytest.raises(FileNotFoundError):
        read_image(tmp_path / "gone.png")
    with pytest.raises(ArgumentError, match="BytesIO"):
        read_image(b"\x89PNG")


def test_a_file_needs_only_the_method_that_is_used():
    class Download(io.RawIOBase):
        read = io.BytesIO(png_of((1, 1), 8, 0, [b"\7"])).read

    assert read_image(Download()).pixels.tolist() == [[7]]


def test_the_limit_on_pixels_comes_from_the_header():
    with pytest.raises(LimitError, match=r"20001x20000 .* 400 megapixels"):
        read(png_of((20_001, 20_000), 8, 2, []))


@pytest.mark.parametrize("format", FORMATS)
def test_the_callers_limit_holds_and_pillows_does_not(monkeypatch, format):
    data = saved(Image.new("RGB", (10, 10)), format, compression="tiff_lzw")
    # Pillow's WebP reader alone applies twice its limit, whoever calls it.
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50 if format == "WEBP" else 1)
    assert read(data, max_pixels=100).pixels.shape == (10, 10, 3)
    with pytest.raises(LimitError, match="10x10"):
        read(data, max_pixels=99)


@pytest.mark.parametrize(
    ("name", "pixels", "error"),
    [
        ("a.psd", noise((2, 2)), FormatError),
        ("a.png", np.zeros((2, 2)), DTypeError),
        ("a.png", noise((2, 2, 5)), ShapeError),
        ("a.png", noise((0, 2)), ShapeError),
        ("a.webp", noise((1, 16_384)), LimitError),
        ("a.heic", noise((31, 4097)), LimitError),
        ("a.jpg", noise((65_501, 1)), LimitError),
    ],
)
def test_what_cannot_be_written_is_refused(tmp_path, name, pixels, error):
    with pytest.raises(error, match=name):
        write_image(tmp_path / name, pixels)
    assert os.listdir(tmp_path) == []


def test_check_writable_goes_by_the_suffix():
    for suffix in IMAGE_SUFFIXES:
        check_writable("photo" + suffix.upper())
    with pytest.raises(FormatError, match=r"photo: cannot write a file without a suffix.*\.png"):
        check_writable("photo")


@pytest.mark.parametrize("mode", [0o644, 0o444], ids=["writable", "read-only"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, mode):
    def fill_the_disk(file, *_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("wgrt.image.tiff.encode", fill_the_disk)
    (tmp_path / "a.tif").write_bytes(b"old")
    (tmp_path / "a.tif").chmod(mode)
    with pytest.raises(OSError, match=r"No space left.*a\.tif"):
        write_image(tmp_path / "a.tif", noise((2, 2)))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@posix_only
def test_a_new_file_gets_the_usual_mode_and_an_old_one_keeps_its_own(tmp_path):
    usual, new, link = tmp_path / "usual", tmp_path / "new.png", tmp_path / "link.png"
    usual.touch()
    write_image(new, noise((2, 2)))
    assert new.stat().st_mode == usual.stat().st_mode
    new.chmod(0o640)
    link.symlink_to(new)
    write_image(link, noise((3, 3)))
    assert link.is_symlink() and new.stat().st_mode & 0o777 == 0o640
    assert read_image(new).pixels.shape == (3, 3)


def test_threads_can_read_and_write_at_once(tmp_path):
    def round_trip(level):
        path = tmp_path / f"{level}{IMAGE_SUFFIXES[level % len(IMAGE_SUFFIXES)]}"
        write_image(path, np.full((64, 64, 3), level, np.uint8))
        return read_image(path).pixels.mean()

    with ThreadPoolExecutor(8) as pool:
        assert_allclose(list(pool.map(round_trip, range(0, 240, 7))), range(0, 240, 7), atol=1)
