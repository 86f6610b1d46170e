"""AVIF files. Pillow has their metadata but only 8 bits, so imagecodecs decodes the pixels."""

import io
import os
import struct
from typing import IO

import imagecodecs
from PIL import AvifImagePlugin
from PIL.ExifTags import Base

from wgrt.image import heif
from wgrt.image.exif import SHORT, read_tags
from wgrt.image.formats import check_size
from wgrt.image.metadata import Losses, read_metadata, tags_to_write
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import from_pillow, to_pillow, widen

_FULL_CHROMA_QUALITY = 90
_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20


def decode(data: bytes, request: Request) -> Photo:
    image = AvifImagePlugin.AvifImageFile(io.BytesIO(data))
    check_size(*image.size, request.max_pixels)
    losses = Losses()
    losses.count_frames(image.n_frames)
    heif.name_losses(data, losses)
    # Only the container's orientation counts. Pillow puts any but the first in the EXIF block.
    tags = read_tags(image.info.get("exif", b""))
    if tags.number(Base.Orientation) is None:
        tags.put(Base.Orientation, SHORT, 1)
    metadata, orientation = read_metadata(image.info, losses, tags)

    first = dict(reversed(heif.properties_of(data)))
    flags = first[b"av1C"][2] if b"av1C" in first else 0
    bits = 12 if flags & _TWELVE_BITS else 10
    if image.n_frames == 1:
        samples = imagecodecs.avif_decode(data, numthreads=os.cpu_count())
        pixels = widen(samples, bits) if samples.itemsize > 1 else samples
    else:  # Asked for one frame of several, imagecodecs writes past the end of its array.
        pixels, metadata = from_pillow(image, metadata, losses)
        if flags & _HIGH_DEPTH:
            losses.changes.append(f"{bits}-bit samples were reduced to 8 bits")
    if b"clap" in first:
        pixels = _crop(pixels, first[b"clap"])
    return losses.photo(pixels, heif.with_colour_space(metadata, data), orientation)


def _crop(pixels: Pixels, aperture: memoryview) -> Pixels:
    """The aperture is four fractions: a size, and how far its centre is from the picture's."""
    width, height, right, down = (a / b for a, b in struct.iter_unpack(">iI", aperture))
    top = round((pixels.shape[0] - height) / 2 + down)
    left = round((pixels.shape[1] - width) / 2 + right)
    cropped = pixels[top : top + round(height), left : left + round(width)]
    if min(top, left) < 0 or not cropped.size:
        raise ValueError("its crop lies outside the picture")
    return cropped


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    to_pillow(pixels).save(
        file,
        "AVIF",
        quality=quality,
        subsampling="4:4:4" if quality >= _FULL_CHROMA_QUALITY else "4:2:0",
        icc_profile=metadata.icc_profile,
        exif=tags_to_write(metadata).to_exif(),
        xmp=metadata.xmp,
    )
    return []
