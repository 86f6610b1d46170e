"""Orientation is applied once, and other metadata is kept where it still holds."""

import io
import pickle
import struct
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from wgrt.image import IMAGE_SUFFIXES, Metadata, read_image, write_image

SUFFIXES = [".jpg", ".png", ".webp", ".tif"]
SUFFIXES_WITH_HEIF = [*SUFFIXES, ".avif", ".heic"]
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


def photo_from(format, trailer=b"", **options):
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, format, **options)
    file.write(trailer)
    file.seek(0)
    return read_image(file)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "options"),
    [
        *((format, {}) for format in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF")),
        ("TIFF", {"compression": "tiff_lzw"}),
    ],
)
def test_orientation_is_applied_once(tmp_path, format, options, orientation):
    expected = Image.fromarray(photo_from(format, **options).pixels)
    exif = expected.getexif()
    exif[Base.Orientation] = orientation
    photo = photo_from(format, exif=exif.tobytes(), **options)
    np.testing.assert_array_equal(photo.pixels, ImageOps.exif_transpose(expected))
    write_image(tmp_path / "a.png", photo.pixels, photo.metadata)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").pixels, photo.pixels)


@pytest.mark.parametrize("first", SUFFIXES_WITH_HEIF)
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


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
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
        (Metadata(text={"Comment": "Zoë ☃"}), {".jpg", ".png", ".gif"}),
        (Metadata(text={"Author": "Zoë"}), {".png"}),
        (Metadata(iptc=b"\x1c\x02\x05\x00\x04Dawn"), {".jpg", ".tif"}),
        (Metadata(xmp=b"<x/>" * 20_000), {".png", ".webp", ".tif", ".avif", ".heic"}),
        (Metadata(icc_profile=WIDE), set(SUFFIXES_WITH_HEIF)),
        (Metadata(dpi=(254, np.float32(127))), {*SUFFIXES_WITH_HEIF, ".bmp"}),
    ],
    ids=["comment", "text", "IPTC", "long XMP", "profile", "resolution"],
)
@pytest.mark.parametrize("suffix", [*SUFFIXES_WITH_HEIF, ".gif", ".bmp"])
def test_metadata_is_kept_or_its_loss_reported(tmp_path, metadata, holders, suffix):
    warnings = write_image(tmp_path / f"a{suffix}", PIXELS, metadata)
    found = read_image(tmp_path / f"a{suffix}").metadata
    found = replace(found, dpi=found.dpi and tuple(round(each, 2) for each in found.dpi))
    assert (found, len(warnings)) == ((metadata, 0) if suffix in holders else (Metadata(), 1))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_unreadable_exif_costs_only_itself(format):
    photo = photo_from(format, exif=b"Exif\0\0garbage!")
    assert photo.pixels.shape == PIXELS.shape
    assert photo.warnings == ("the EXIF data is damaged and was dropped",)


def test_an_hdr_gain_map_is_reported():
    photo = photo_from("JPEG", xmp=b'<rdf:Description hdrgm:Version="1.0"/>')
    assert photo.metadata.xmp == b"" and "gain map" in photo.warnings[0]


def packet(attributes, body=""):
    prefixes = ["rdf", "xmp", "GCamera", "Container", "hdrgm", "xmpNote"]
    spaces = " ".join(f'xmlns:{prefix}="urn:{prefix}"' for prefix in prefixes)
    return f'<rdf:Description {spaces} xmp:Rating="4"{attributes}>{body}</rdf:Description>'.encode()


def segment(code, body):
    return bytes([0xFF, code]) + (len(body) + 2).to_bytes(2) + body


@pytest.mark.parametrize(
    ("announcement", "attached", "name"),
    [
        (' GCamera:MicroVideo="1"', {"trailer": b"\0\0\0\x18ftypmp42"}, "the video of a motion"),
        (' hdrgm:Version="1.0"', {"trailer": b"\xff\xd8 and so on"}, "the HDR gain map"),
        (
            ' xmpNote:HasExtendedXMP="F00D"',
            {"extra": segment(0xE1, b"http://ns.adobe.com/xmp/extension/\0F00D")},
            "extended XMP",
        ),
        ("", {"trailer": b"SEFT"}, "4 bytes that follow the picture"),
        ("", {"extra": segment(0xE6, b"GoPro")}, "an APP6 segment"),
    ],
)
def test_what_is_attached_to_a_jpeg_is_named_and_no_longer_announced(announcement, attached, name):
    xmp = packet(announcement, "<Container:Directory>1</Container:Directory><xmp:Label/>")
    photo = photo_from("JPEG", xmp=xmp, **attached)
    (warning,) = photo.warnings
    assert warning.startswith(f"not carried over: {name}")
    assert photo.metadata.xmp == packet("", "<xmp:Label/>")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_padding_is_not_missed(format):
    assert photo_from(format, trailer=bytes(99)).warnings == ()


@pytest.mark.parametrize(
    ("format", "trailer", "name"),
    [
        ("PNG", b"SEFT", "4 bytes that follow the picture"),
        ("WEBP", b"SEFT", "4 bytes that follow the picture"),
        ("AVIF", b"\0\0\0\x09uuid?", "the uuid box"),
        ("GIF", b"!\xff\x0bC2PA_GIF1.0\0", "the C2PA_GIF1.0 extension"),
    ],
)
def test_what_is_attached_to_other_formats_is_named(format, trailer, name):
    assert photo_from(format, trailer=trailer).warnings == (f"not carried over: {name}",)


def test_webp_chunks_that_are_unknown_or_unannounced_are_named():
    Image.fromarray(PIXELS).save(file := io.BytesIO(), "WEBP", icc_profile=WIDE)
    body = file.getvalue()[8:] + b"C2PA\1\0\0\0?\0" + b"XMP \4\0\0\0<x/>"
    photo = read_image(io.BytesIO(b"RIFF" + struct.pack("<I", len(body)) + body))
    assert photo.warnings == ("not carried over: the C2PA chunk, the XMP chunk",)
    assert photo.metadata == Metadata(icc_profile=WIDE)


def test_a_photo_that_was_pickled_without_its_size_has_one():
    photo = photo_from("PNG")
    del vars(photo)["full_size"]
    assert pickle.loads(pickle.dumps(photo)).full_size == (6, 10)


def tiff_photo(**options):
    tifffile.imwrite(file := io.BytesIO(), PIXELS, photometric="rgb", **options)
    return read_image(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"extratags": [(33550, "d", 3, (30, 30, 0))]}, "GeoTIFF tags"),
        ({"extratags": [(65000, "H", 1, 7)]}, "tag 65000"),
        ({"imagej": True}, "a description of the old file's layout"),
        ({"ome": True}, "a description of the old file's layout"),
        ({"metadata": {"stain": "DAPI"}}, "a description of the old file's layout"),
        ({}, None),
    ],
)
def test_tiff_tags_that_would_not_hold_are_named(tmp_path, options, warning):
    photo = tiff_photo(**options)
    assert [warning in line for line in photo.warnings] == [True] * bool(warning)
    write_image(tmp_path / "a.tif", PIXELS[:3], photo.metadata)
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.pages.first.description == "" and file.asarray().shape == (3, 10, 3)


def test_a_caption_is_no_description_of_layout():
    photo = tiff_photo(description="ROME, made with ImageJ", metadata=None)
    assert b"ROME, made with ImageJ" in photo.metadata.exif and photo.warnings == ()


def fields_at(block, at, order):
    entries = block[at + 2 :][: 12 * struct.unpack_from(f"{order}H", block, at)[0]]
    return {tag: rest for tag, *rest in struct.iter_unpack(f"{order}HHI4s", entries)}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("suffix", SUFFIXES_WITH_HEIF)
def test_exif_fields_keep_their_types_and_bytes(tmp_path, suffix, order):
    # UNDEFINED, SSHORT, EXIF 3's UTF-8, and an SRATIONAL that is not negative.
    fields = {
        37121: [7, 4, b"\1\2\3\0"],
        39000: [8, 2, b"\0\1\0\2"],
        42036: [129, 3, b"\xc6\x92\0\0"],
    }
    start = b"II*\0" if order == "<" else b"MM\0*"
    block = start + struct.pack(f"{order}IHHHIII2iH", 8, 1, IFD.Exif, 4, 1, 34, 0, 2, 6, 4)
    block += b"".join(struct.pack(f"{order}HHI4s", tag, *rest) for tag, rest in fields.items())
    block += struct.pack(f"{order}HHIII", 37380, 10, 1, 26, 0)
    metadata = photo_from("JPEG", exif=b"Exif\0\0" + block).metadata
    write_image(tmp_path / f"a{suffix}", PIXELS, metadata)
    block = (data := (tmp_path / f"a{suffix}").read_bytes())[data.index(start) :]

    def target(field):
        return struct.unpack(f"{order}I", field[2])[0]

    found = fields_at(block, target(fields_at(block, 8, order)[IFD.Exif]), order)
    bias = found.pop(37380)
    assert found == fields and bias[:2] == [10, 1]
    assert struct.unpack_from(f"{order}2i", block, target(bias)) == (2, 6)


def test_a_damaged_exif_field_costs_only_itself():
    exif = camera_exif(6)
    photo = photo_from("PNG", exif=exif[:-4])
    assert photo.pixels.shape == (10, 6, 3) and b"Acme" in photo.metadata.exif
    assert photo.warnings == ("damaged EXIF fields were dropped",)


def test_a_large_profile_and_long_text_pass_through_png(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Story", "é" * 1_200_000, zip=True)
    chunks.add_itxt("Title", "☃", zip=True)
    profile = WIDE.ljust(1_200_000, b"\0")
    metadata = photo_from("PNG", pnginfo=chunks, icc_profile=profile).metadata
    assert metadata == Metadata(profile, text={"Story": "é" * 1_200_000, "Title": "☃"})
    assert write_image(tmp_path / "a.png", PIXELS, metadata) == []
    assert read_image(tmp_path / "a.png").metadata == metadata


def test_png_chunks_that_are_too_large_damaged_or_unknown_are_named(monkeypatch):
    monkeypatch.setattr("wgrt.image.png._MAX_METADATA_BYTES", 1 << 20)
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"iTXt", b"short")
    chunks.add(b"myOw", b"")
    chunks.add_text("Story", "a" * (1 << 21), zip=True)
    photo = photo_from("PNG", pnginfo=chunks)
    np.testing.assert_array_equal(photo.pixels, PIXELS)
    (warning,) = photo.warnings
    assert all(name in warning for name in ("damaged iTXt", "the myOw", "zTXt chunk, past 1 MiB"))


def test_exif_as_imagemagick_writes_it_in_png():
    chunks, exif = PngImagePlugin.PngInfo(), camera_exif(6)
    chunks.add_text("Raw profile type exif", f"\nexif\n{len(exif):8}\n{exif.hex(chr(10), 36)}\n")
    photo = photo_from("PNG", pnginfo=chunks)
    assert photo.pixels.shape == (10, 6, 3) and photo.metadata.text == {}
