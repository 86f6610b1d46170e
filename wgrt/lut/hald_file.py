"""Hald images: one of level L is L³ pixels square and holds a cube of side L², red fastest."""

import io
import math
from typing import BinaryIO

import numpy as np

from wgrt.errors import FormatError, LimitError
from wgrt.image import read_image
from wgrt.lut.contents import MAX_CUBE_SIDE, Contents, cube_from_rows


def read_hald(file: BinaryIO) -> tuple[Contents, list[str]]:
    """Return the image's cube, and warnings."""
    try:
        # Without the file's name, which `Lut.load` puts in front of errors itself.
        photo = read_image(io.BytesIO(file.read()), max_pixels=MAX_CUBE_SIDE**3)
    except LimitError as error:
        raise LimitError(
            f"{error}; the largest Hald image is of level {math.isqrt(MAX_CUBE_SIDE)}"
        ) from None
    pixels = np.atleast_3d(photo.pixels)
    height, width, channels = pixels.shape
    level = round(math.cbrt(width))
    if level < 2 or not width == height == level**3:
        raise FormatError(
            f"a {width}x{height} image is not a Hald LUT, which is a square "
            "with a side of L³ pixels, such as 64, 512 or 1728"
        )

    white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    ignored = list(photo.warnings)
    if channels in (2, 4):
        if (pixels[..., -1] != white).any():
            ignored.append("the transparency of a Hald image is ignored")
        pixels = pixels[..., :-1]
    # Black-and-white looks are often saved as grey images.
    rows = np.broadcast_to(pixels, (height, width, 3)).astype(np.float32)
    rows /= white
    if not np.isfinite(rows).all():
        raise FormatError("the Hald image has pixels that are NaN or infinite")
    return Contents(cube=cube_from_rows(rows, level**2)), ignored
