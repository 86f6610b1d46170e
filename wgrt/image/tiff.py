"""TIFF files.

Pillow decodes every compression but few layouts deeper than 8 bits. tifffile decodes every layout
but, on its own, few compressions. Neither writes deep colour together with EXIF, so `encode`
assembles the file itself.
"""

import io
import itertools
import zlib
from dataclasses import replace
from typing import IO, TYPE_CHECKING

import numpy as np
from PIL import Image, TiffImagePlugin, TiffTags
from PIL.ExifTags import Base

from wgrt.errors import FormatError, LimitError
from wgrt.image.formats import check_size
from wgrt.image.metadata import (
    dpi_tags,
    frames_warning,
    lasting_tags,
    parse_exif,
    read_metadata,
    upright,
)
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import add_low_bytes, decode_as, from_pillow, unpremultiply, white_level

if TYPE_CHECKING:
    from tifffile import TiffPage

_COMPRESSION_LEVEL = 1
_STRIP_BYTES = 1 << 18
_MAX_STRIP_TOTAL = 2**32 - 2**26  # Offsets have 32 bits, and the tags need room too.

# The values of tags, as the TIFF specification numbers them.
_WHITE_IS_ZERO, _GREY, _RGB = 0, 1, 2
_PREMULTIPLIED_ALPHA, _STRAIGHT_ALPHA = 1, 2
_UNSIGNED, _FLOAT = 1, 3
_NO_PREDICTOR, _HORIZONTAL_PREDICTOR = 1, 2
_UNCOMPRESSED, _DEFLATE = 1, 8
_COMPRESSIONS_IN_TIFFFILE = (_UNCOMPRESSED, _DEFLATE, 32946, 32773, 34925)  # Zip, PackBits, LZMA.


class _UnlimitedTiff(TiffImagePlugin.TiffImageFile):
    """Allocates its own pixels, which skips Pillow's lower and global limit on their number."""

    def load_prepare(self) -> None:
        if self._im is None:
            stored_size = self.tag_v2[Base.ImageWidth], self.tag_v2[Base.ImageLength]
            self.im = Image.new(self.mode, stored_size, None).im
        super().load_prepare()


def decode(data: bytes, request: Request) -> Photo:
    import tifffile  # Slow to import, and most programs never see a TIFF.

    with tifffile.TiffFile(io.BytesIO(data)) as file:
        if not file.pages:
            raise ValueError("the file is truncated, or holds no image")
        page = file.pages.first
        check_size(page.imagewidth, page.imagelength, request.max_pixels)
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > len(data):
            raise ValueError("the file is truncated")
        if page.sampleformat not in (_UNSIGNED, _FLOAT) or (
            page.sampleformat == _UNSIGNED and page.bitspersample > 16
        ):
            raise FormatError(f"TIFF samples of type {page.dtype} are not supported")

        warnings = frames_warning(len(file.pages) * page.imagedepth)
        metadata, orientation = _read_metadata(data, page, warnings)
        if _suits_tifffile(page):
            pixels = upright(_decode_with_tifffile(page, warnings), orientation)
        else:
            pixels, metadata = _decode_with_pillow(data, page, metadata, warnings)
        if page.photometric == _WHITE_IS_ZERO and page.bitspersample > 8:
            pixels = pixels.copy()
            grey = np.atleast_3d(pixels)[..., 0]
            grey[:] = white_level(pixels.dtype) - grey
        has_alpha = pixels.ndim == 3 and pixels.shape[2] in (2, 4)
        if len(page.extrasamples) > has_alpha:
            warnings.append("channels other than colour and alpha were dropped")
    return Photo(pixels, tuple(warnings), metadata)


def _read_metadata(data: bytes, page: "TiffPage", warnings: list[str]) -> tuple[Metadata, int]:
    def tag_bytes(code: int) -> bytes:
        tag = page.tags.get(code)
        return data[tag.valueoffset : tag.valueoffset + tag.valuebytecount] if tag else b""

    def parse_tags() -> Image.Exif:
        tags = Image.Exif()
        tags.endian, tags.bigtiff = page.parent.byteorder, page.parent.is_bigtiff
        tags.load_from_fp(io.BytesIO(data), page.offset)
        return tags

    info = {
        "icc_profile": tag_bytes(Base.InterColorProfile),
        "xmp": tag_bytes(Base.XMLPacket),
    }
    metadata, orientation = read_metadata(parse_tags, info, warnings)
    return replace(metadata, iptc=tag_bytes(Base.IPTCNAA)), orientation


def _suits_tifffile(page: "TiffPage") -> bool:
    return (
        page.bitspersample in (8, 16, 32, 64)
        and page.photometric in (_GREY, _RGB)
        and page.compression in _COMPRESSIONS_IN_TIFFFILE
        and page.predictor in (_NO_PREDICTOR, _HORIZONTAL_PREDICTOR)
    )


def _decode_with_tifffile(page: "TiffPage", warnings: list[str]) -> Pixels:
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    pixels = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    if pixels.dtype.kind == "f":
        if pixels.itemsize > 4:
            warnings.append("64-bit samples were reduced to float32")
        with np.errstate(over="ignore"):
            pixels = pixels.astype(np.float32, copy=False)
    alpha = page.extrasamples[0] if page.extrasamples else None
    colours = 3 if page.photometric == _RGB else 1
    # Some writers leave the fourth sample of RGBA unlabelled.
    has_alpha = alpha in (_PREMULTIPLIED_ALPHA, _STRAIGHT_ALPHA) or (
        alpha is None and pixels.shape[2] == colours + 1
    )
    if pixels.shape[2] < colours + has_alpha:
        raise ValueError("it has fewer channels than its tags call for")
    pixels = pixels[..., : colours + has_alpha]
    if alpha == _PREMULTIPLIED_ALPHA:
        pixels = unpremultiply(pixels)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def _decode_with_pillow(
    data: bytes, page: "TiffPage", metadata: Metadata, warnings: list[str]
) -> tuple[Pixels, Metadata]:
    """Pillow applies a TIFF's orientation itself."""
    bits = page.bitspersample
    try:
        image = _UnlimitedTiff(io.BytesIO(data))
    except SyntaxError as error:
        raise FormatError(
            f"a TIFF of {page.samplesperpixel} {bits}-bit channels is not supported with this "
            "compression or colour space; save it as uncompressed grey or RGB"
        ) from error
    if image.mode == "F" and image.use_load_libtiff:
        # libtiff gives native floats, which Pillow would swap again for a big-endian file.
        return decode_as(image, lambda _: "F;32NF"), metadata
    pixels, metadata = from_pillow(image, metadata, warnings)
    if bits > 8 and pixels.dtype == np.uint8:
        interleaved = page.planarconfig == 1
        if page.photometric == _RGB and interleaved:
            pixels = _decode_16_bit_colour(data, pixels, page)
        else:
            warnings.append(f"{bits}-bit samples were reduced to 8 bits")
    elif 8 < bits < 16:
        pixels = np.rint(pixels * (65_535 / (2**bits - 1))).astype(np.uint16)
    return pixels, metadata


def _decode_16_bit_colour(data: bytes, high_bytes: Pixels, page: "TiffPage") -> Pixels:
    if _PREMULTIPLIED_ALPHA not in page.extrasamples:
        return add_low_bytes(high_bytes, _UnlimitedTiff(io.BytesIO(data)))
    # Pillow would divide each half of a sample by alpha on its own.
    high_bytes = decode_as(_UnlimitedTiff(io.BytesIO(data)), str.upper)
    return unpremultiply(add_low_bytes(high_bytes, _UnlimitedTiff(io.BytesIO(data))))


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    """Write the image, and return the names of the metadata left out."""
    height, width, channels = pixels.shape
    is_float = pixels.dtype.kind == "f"
    exif = parse_exif(metadata.exif)
    order = exif.endian or "<"  # Maker notes and UTF-16 comments are in the EXIF's byte order.

    strip_rows = max(1, _STRIP_BYTES // pixels[0].nbytes)
    strips = []
    for top in range(0, height, strip_rows):
        strip = pixels[top : top + strip_rows]
        if not is_float:
            strip = np.diff(strip, axis=1, prepend=pixels.dtype.type(0))
        stored = strip.astype(pixels.dtype.newbyteorder(order), copy=False)  # type: ignore[arg-type]
        strips.append(zlib.compress(stored.tobytes(), _COMPRESSION_LEVEL))
    sizes = tuple(map(len, strips))
    if sum(sizes) > _MAX_STRIP_TOTAL:
        raise LimitError("the image is past TIFF's limit of 4 GiB")

    tags = TiffImagePlugin.ImageFileDirectory_v2(prefix=b"II" if order == "<" else b"MM")
    tags.update(lasting_tags(exif) | dpi_tags(metadata.dpi))
    tags[Base.ImageWidth], tags[Base.ImageLength] = width, height
    tags[Base.SamplesPerPixel] = channels
    tags[Base.BitsPerSample] = (8 * pixels.itemsize,) * channels
    tags[Base.SampleFormat] = (_FLOAT if is_float else _UNSIGNED,) * channels
    tags[Base.PhotometricInterpretation] = _RGB if channels > 2 else _GREY
    if channels in (2, 4):
        tags[Base.ExtraSamples] = _STRAIGHT_ALPHA
    tags[Base.Compression] = _DEFLATE
    tags[Base.Predictor] = _NO_PREDICTOR if is_float else _HORIZONTAL_PREDICTOR
    tags[Base.RowsPerStrip] = strip_rows
    tags[Base.StripByteCounts] = sizes
    # Pillow adds the place where the tags end, which is where the strips start.
    tags.tagtype[Base.StripOffsets] = TiffTags.LONG
    tags[Base.StripOffsets] = tuple(itertools.accumulate(sizes[:-1], initial=0))
    blocks = {
        Base.InterColorProfile: metadata.icc_profile,
        Base.XMLPacket: metadata.xmp,
        Base.IPTCNAA: metadata.iptc,
    }
    tags.update({tag: block for tag, block in blocks.items() if block})
    tags.save(file)
    file.writelines(strips)
    return [f"text {keyword!r}" for keyword in metadata.text]
