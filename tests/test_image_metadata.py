"""Orientation is applied once, and other metadata is kept where it still holds."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from wgrt.image import Metadata, read_image, write_image

SUFFIXES = [".jpg", ".png", ".webp", ".tif"]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
WIDE = SRGB.replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))
GREY = WIDE[:16] + b"GRAY" + WIDE[20:]
XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6" xmp:Rating="4"/></x:xmpmeta>'
PIXELS = np.random.default_rng(0).integers(256, size=(6, 10, 3), dtype=np.uint8)


def camera_exif(orientation=1):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    exif[Base.Make] = "Acme"
    exif[Base.Copyright] = "© Zoë".encode()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05", Base.ExifImageWidth: 10}
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (1.0, 2.0, 3.5)}
    return exif.tobytes()


def photo_from(format, **options):
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, format, **options)
    file.seek(0)
    return read_image(file)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "options"),
    [("JPEG", {}), ("PNG", {}), ("WEBP", {}), ("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"})],
)
def test_orientation_is_applied_once(tmp_path, format, options, orientation):
    expected = Image.fromarray(photo_from(format, **options).pixels)
    exif = expected.getexif()
    exif[Base.Orientation] = orientation
    photo = photo_from(format, exif=exif.tobytes(), **options)
    np.testing.assert_array_equal(photo.pixels, ImageOps.exif_transpose(expected))
    write_image(tmp_path / "a.png", photo.pixels, photo.metadata)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").pixels, photo.pixels)


@pytest.mark.parametrize("first", SUFFIXES)
@pytest.mark.parametrize("second", SUFFIXES)
def test_metadata_passes_through_any_two_formats(tmp_path, first, second):
    photo = photo_from("JPEG", exif=camera_exif(6), icc_profile=WIDE, xmp=XMP, dpi=(300, 150))
    for path in (tmp_path / f"a{first}", tmp_path / f"b{second}"):
        assert write_image(path, photo.pixels, photo.metadata) == []
        photo = pickle.loads(pickle.dumps(read_image(path)))
        assert photo.warnings == ()
    with Image.open(path) as image:
        exif = image.getexif()
        assert image.size == (6, 10) and exif.get(Base.Orientation, 1) == 1
        assert exif[Base.Make] == "Acme"
        assert exif[Base.Copyright].encode("latin-1").decode() == "© Zoë"
        assert exif.get_ifd(IFD.Exif) == {Base.DateTimeOriginal: "2020:01:02 03:04:05"}
        assert exif.get_ifd(IFD.GPSInfo) == {GPS.GPSLatitude: (1, 2, 3.5)}
        assert image.info["icc_profile"] == WIDE
        assert image.info["xmp"] == XMP.replace(b'"6"', b'"1"')
    assert photo.metadata.dpi == pytest.approx((150, 300), abs=0.1)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_16_bit_files_keep_metadata_too(tmp_path, name):
    metadata = photo_from("JPEG", exif=camera_exif(), icc_profile=WIDE, xmp=XMP).metadata
    assert write_image(tmp_path / name, PIXELS.astype(np.uint16), metadata) == []
    assert read_image(tmp_path / name).metadata == metadata


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_metadata_is_invented(tmp_path, suffix):
    write_image(tmp_path / f"a{suffix}", PIXELS)
    assert read_image(tmp_path / f"a{suffix}").metadata == Metadata()


@pytest.mark.parametrize(
    ("profile", "pixels", "name", "kept", "warned"),
    [
        (WIDE, PIXELS[..., 0], "a.jpg", False, True),
        (SRGB, PIXELS[..., :2], "a.png", False, False),
        (GREY, PIXELS, "a.tif", False, True),
        (GREY, PIXELS[..., 0], "a.png", True, False),
        (GREY, PIXELS[..., 0], "a.webp", False, True),
    ],
    ids=["RGB on grey", "sRGB on grey", "grey on RGB", "grey on grey", "WebP stores grey as RGB"],
)
def test_a_profile_is_kept_only_for_its_colour_space(tmp_path, profile, pixels, name, kept, warned):
    warnings = write_image(tmp_path / name, pixels, Metadata(icc_profile=profile))
    assert ["profile was dropped" in line for line in warnings] == [True] * warned
    assert read_image(tmp_path / name).metadata.icc_profile == (profile if kept else b"")


@pytest.mark.parametrize(("gamma", "warnings"), [(45_455, 0), (100_000, 1)])
def test_png_gamma_stays_in_png_and_is_missed_elsewhere_unless_usual(tmp_path, gamma, warnings):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", gamma.to_bytes(4))
    metadata = photo_from("PNG", pnginfo=chunks).metadata
    assert write_image(tmp_path / "a.png", PIXELS, metadata) == []
    with Image.open(tmp_path / "a.png") as image:
        assert image.info["gamma"] == gamma / 100_000
    assert len(write_image(tmp_path / "a.jpg", PIXELS, metadata)) == warnings


@pytest.mark.parametrize(
    ("metadata", "holders"),
    [
        (Metadata(text={"Comment": "Zoë ☃"}), {".jpg", ".png"}),
        (Metadata(text={"Author": "Zoë"}), {".png"}),
        (Metadata(iptc=b"\x1c\x02\x05\x00\x04Dawn"), {".jpg", ".tif"}),
        (Metadata(xmp=b"<x/>" * 20_000), {".png", ".webp", ".tif"}),
    ],
    ids=["comment", "text", "IPTC", "long XMP"],
)
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_metadata_is_kept_or_its_loss_reported(tmp_path, metadata, holders, suffix):
    warnings = write_image(tmp_path / f"a{suffix}", PIXELS, metadata)
    found = read_image(tmp_path / f"a{suffix}").metadata
    assert (found, len(warnings)) == ((metadata, 0) if suffix in holders else (Metadata(), 1))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_unreadable_exif_costs_only_itself(format):
    photo = photo_from(format, exif=b"Exif\0\0garbage!")
    assert photo.pixels.shape == PIXELS.shape
    assert photo.warnings == ("the EXIF data is damaged and was dropped",)


def test_an_hdr_gain_map_is_reported():
    photo = photo_from("JPEG", xmp=b'<rdf:Description hdrgm:Version="1.0"/>')
    assert photo.metadata.xmp == b"" and "gain map" in photo.warnings[0]
