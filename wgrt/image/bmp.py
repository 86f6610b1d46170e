"""BMP files."""

import io
import struct
from typing import IO

import imagecodecs
import numpy as np
from PIL import BmpImagePlugin

from wgrt.image.formats import check_size
from wgrt.image.metadata import Losses
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import photo_from_pillow, to_pillow

# Places in the file.
_HEADER, _RESOLUTION, _COLOUR_SPACE, _PROFILE = 14, 38, 70, 126
_VERSION_5_BYTES = 124
_METRES_PER_INCH = 0.0254


def decode(data: bytes, request: Request) -> Photo:
    image = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    check_size(*image.size, request.max_pixels)
    if data[_HEADER] == _VERSION_5_BYTES and data.startswith(b"DEBM", _COLOUR_SPACE):
        start, size = struct.unpack_from("<II", data, _PROFILE)
        image.info["icc_profile"] = data[_HEADER + start :][:size]
    return photo_from_pillow(image, Losses())


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    dpi = metadata.dpi or (0, 0)
    if pixels.shape[2] in (1, 3):
        to_pillow(pixels).save(file, "BMP", dpi=dpi)
        return []
    # Pillow would write the old header, under which readers ignore alpha.
    data = bytearray(imagecodecs.bmp_encode(np.asarray(to_pillow(pixels).convert("RGBA"))))
    struct.pack_into("<II", data, _RESOLUTION, *(round(each / _METRES_PER_INCH) for each in dpi))
    file.write(data)
    return []
