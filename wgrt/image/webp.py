"""WebP files."""

import io
import struct
from collections.abc import Iterator
from typing import IO

import imagecodecs
from PIL import WebPImagePlugin

from wgrt.image.formats import check_size
from wgrt.image.metadata import Losses, read_metadata, tags_to_write
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import photo_from_pillow, to_pillow

_PIXEL_CHUNKS = ("VP8X", "VP8 ", "VP8L", "ALPH", "ANIM", "ANMF")
# Their keys in Pillow's `info`, which lacks those that the header does not announce.
_METADATA_CHUNKS = {"ICCP": "icc_profile", "EXIF": "exif", "XMP ": "xmp"}


def decode(data: bytes, request: Request) -> Photo:
    if data[12:16] == b"VP8X" and len(data) >= 30:
        # The decoder allocates the canvas as it opens, and only this header can state a huge one.
        width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
        check_size(width, height, request.max_pixels)
    image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    check_size(*image.size, request.max_pixels)
    losses = Losses()
    losses.count_frames(image.n_frames)
    end = 8 + int.from_bytes(data[4:8], "little")
    kinds = list(_kinds_of_chunks(data, end))
    for kind in kinds:
        if kind not in _PIXEL_CHUNKS and not image.info.get(_METADATA_CHUNKS.get(kind, "")):
            losses.dropped.append(f"the {kind.strip() if kind.isprintable() else 'unknown'} chunk")
    losses.name_trailer(data[end:])
    if "ANIM" in kinds:  # Its first frame may cover only a part of the canvas.
        return photo_from_pillow(image, losses)
    metadata, orientation = read_metadata(image.info, losses)
    # Older versions of Pillow hold the GIL while they decode.
    pixels = imagecodecs.webp_decode(data, hasalpha=image.mode == "RGBA")
    return losses.photo(pixels, metadata, orientation)


def _kinds_of_chunks(data: bytes, end: int) -> Iterator[str]:
    at = 12
    while at + 8 <= min(end, len(data)):
        kind, length = struct.unpack_from("<4sI", data, at)
        yield kind.decode("latin-1")
        at += 8 + length + length % 2


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    to_pillow(pixels).save(
        file,
        "WEBP",
        quality=quality,
        exact=True,  # Keeps the colour under transparent pixels.
        icc_profile=metadata.icc_profile,
        exif=tags_to_write(metadata).to_exif(),
        xmp=metadata.xmp,
    )
    return []
