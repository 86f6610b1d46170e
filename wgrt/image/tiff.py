"""TIFF files: their pages and metadata.

No library writes deep colour together with EXIF, so `encode` assembles the file itself.
"""

import io
import itertools
import zlib
from dataclasses import replace
from typing import IO

import numpy as np
from PIL.ExifTags import Base
from tifffile import (
    COMPRESSION,
    EXTRASAMPLE,
    PHOTOMETRIC,
    PREDICTOR,
    SAMPLEFORMAT,
    TiffFile,
    TiffPage,
)

from wgrt.errors import LimitError
from wgrt.image.exif import BYTE, LONG, SHORT, UNDEFINED, Field, read_tags
from wgrt.image.metadata import Losses, read_metadata, tags_to_write
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.tiff_pixels import read_pixels

_COMPRESSION_LEVEL = 1
_STRIP_BYTES = 1 << 18
_MAX_STRIP_TOTAL = 2**32 - 2**27  # Offsets have 32 bits, and the tags need room too.
_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)


def decode(data: bytes, request: Request) -> Photo:
    losses = Losses()
    with TiffFile(io.BytesIO(data)) as file:
        if not file.pages:
            raise ValueError("the file is truncated, or holds no image")
        page = _choose_page(file, losses)
        # A page inside the first shares that one's metadata.
        tags = read_tags(data, (file.pages.first if page.is_subifd else page).offset)
        info = {"icc_profile": tags.data(Base.InterColorProfile), "xmp": tags.data(Base.XMLPacket)}
        metadata, orientation = read_metadata(info, losses, tags)
        metadata = replace(metadata, iptc=tags.data(Base.IPTCNAA))
        pixels, metadata = read_pixels(data, page, request.max_pixels, metadata, losses)
    return losses.photo(pixels, metadata, orientation)


def _choose_page(file: TiffFile, losses: Losses) -> TiffPage:
    """The first picture that is not a smaller copy of another."""
    first = file.pages.first
    pages, offsets = [first], {first.offset}
    try:
        pages += (page.aspage() for page in first.pages or ())
        for page in itertools.islice(file.pages, 1, None):
            if page.offset in offsets:
                raise ValueError("the pages go round in a circle")
            offsets.add(page.offset)
            pages.append(page.aspage())
    except Exception:  # Of many types, and the pages so far may be whole.
        losses.dropped.append("damaged pages")
    if any(page.is_mask for page in pages):
        losses.dropped.append("a transparency mask")
    pictures = [
        page
        for page in pages
        if not (page.is_reduced or page.is_mask or page.photometric in _SENSOR_DATA)
    ]
    if not pictures:
        losses.changes.append(
            f"only a preview of {first.imagewidth}x{first.imagelength} pixels was read: "
            "the full picture is raw camera data, or is missing"
        )
        return first
    losses.count_frames(sum(page.imagedepth for page in pictures))
    return pictures[0]


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    height, width, channels = pixels.shape
    is_float = pixels.dtype.kind == "f"
    tags = tags_to_write(metadata)
    strip_rows = max(1, _STRIP_BYTES // pixels[0].nbytes)
    strips = []
    for top in range(0, height, strip_rows):
        strip = pixels[top : top + strip_rows]
        if not is_float:
            strip = np.diff(strip, axis=1, prepend=pixels.dtype.type(0))
        stored = strip.astype(tags.order + pixels.dtype.char, copy=False)
        strips.append(zlib.compress(stored.tobytes(), _COMPRESSION_LEVEL))
    sizes = list(map(len, strips))
    if sum(sizes) > _MAX_STRIP_TOTAL:
        raise LimitError("the image is past TIFF's limit of 4 GiB")

    sample_format = SAMPLEFORMAT.IEEEFP if is_float else SAMPLEFORMAT.UINT
    photometric = PHOTOMETRIC.RGB if channels > 2 else PHOTOMETRIC.MINISBLACK
    tags.put(Base.ImageWidth, LONG, width)
    tags.put(Base.ImageLength, LONG, height)
    tags.put(Base.SamplesPerPixel, SHORT, channels)
    tags.put(Base.BitsPerSample, SHORT, *[8 * pixels.itemsize] * channels)
    tags.put(Base.SampleFormat, SHORT, *[sample_format] * channels)
    tags.put(Base.PhotometricInterpretation, SHORT, photometric)
    if channels in (2, 4):
        tags.put(Base.ExtraSamples, SHORT, EXTRASAMPLE.UNASSALPHA)
    tags.put(Base.Compression, SHORT, COMPRESSION.ADOBE_DEFLATE)
    tags.put(Base.Predictor, SHORT, PREDICTOR.NONE if is_float else PREDICTOR.HORIZONTAL)
    tags.put(Base.RowsPerStrip, LONG, strip_rows)
    tags.put(Base.StripByteCounts, LONG, *sizes)
    blocks = {
        Base.InterColorProfile: Field(UNDEFINED, metadata.icc_profile),
        Base.XMLPacket: Field(BYTE, metadata.xmp),
        Base.IPTCNAA: Field(UNDEFINED, metadata.iptc),
    }
    tags.fields.update({tag: block for tag, block in blocks.items() if block.data})
    # The strips follow the tags, whose length does not depend on the offsets' values.
    tags.put(Base.StripOffsets, LONG, *sizes)
    offsets = itertools.accumulate(sizes[:-1], initial=len(tags.to_bytes()))
    tags.put(Base.StripOffsets, LONG, *offsets)
    file.writelines([tags.to_bytes(), *strips])
    return []
