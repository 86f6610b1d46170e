"""HEIC files, through the optional pillow-heif."""

import io
from typing import IO

import numpy as np
import pillow_heif

from wgrt.image import heif
from wgrt.image.formats import check_size
from wgrt.image.metadata import Losses, read_metadata, tags_to_write
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import unpremultiply, widen


def decode(data: bytes, request: Request) -> Photo:
    file = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False, hdr_to_16bit=False)
    width, height = file.size
    check_size(width, height, request.max_pixels)
    losses = Losses()
    losses.count_frames(len(file))
    heif.name_losses(data, losses)
    metadata, _ = read_metadata(file.info, losses)
    image = file[file.primary_index]
    image.load()
    pixels = widen(np.array(image), file.info["bit_depth"])
    if image.premultiplied_alpha:
        pixels = unpremultiply(pixels)
    # libheif has applied the container's orientation, of which EXIF's is only a copy.
    return losses.photo(pixels, heif.with_colour_space(metadata, data))


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    height, width, channels = pixels.shape
    mode = "RGBA"[:channels] + (";16" if pixels.dtype == np.uint16 else "")
    blocks = {
        "icc_profile": metadata.icc_profile,
        "exif": tags_to_write(metadata).to_exif(),
        "xmp": metadata.xmp,
    }
    given = {name: block for name, block in blocks.items() if block}
    pillow_heif.encode(mode, (width, height), pixels.tobytes(), file, quality=quality, **given)
    return []
