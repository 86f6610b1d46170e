"""`read_image`: picks the decoder, and turns whatever it raises into one line."""

import os
from typing import IO

import numpy as np
from PIL import Image

from wgrt.errors import ArgumentError, FormatError, LimitError
from wgrt.image import jpeg, png, tiff, webp
from wgrt.image.formats import (
    JPEG,
    MAX_PIXELS,
    PNG,
    SIGNATURE_BYTES,
    TIFF,
    WEBP,
    format_of_contents,
)
from wgrt.image.photo import Photo

_DECODERS = {JPEG: jpeg.decode, PNG: png.decode, WEBP: webp.decode, TIFF: tiff.decode}


def read_image(
    source: str | os.PathLike[str] | IO[bytes], *, max_pixels: int = MAX_PIXELS
) -> Photo:
    """Decode a JPEG, PNG, WebP or TIFF image, whatever its name.

    `source` is a path, or a binary file that is read from where it stands and left open.
    An image of more than `max_pixels` raises `LimitError` before it is decoded, and a bad one
    `FormatError`. Given a path, their messages start with it.
    """
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
            raise ArgumentError(
                f"read_image takes a path or a binary file, not {type(source).__name__}; "
                "wrap bytes in io.BytesIO"
            )
        return _decode(source, max_pixels)
    with open(source, "rb") as file:
        try:
            return _decode(file, max_pixels)
        except (FormatError, LimitError) as error:
            raise type(error)(f"{os.fspath(source)}: {error}") from error.__cause__


def _decode(file: IO[bytes], max_pixels: int) -> Photo:
    head = file.read(SIGNATURE_BYTES)
    format = format_of_contents(head)
    if format is None:
        raise FormatError("not a JPEG, PNG, WebP or TIFF image" if head else "the file is empty")
    data = head + file.read()
    try:
        photo = _DECODERS[format](data, max_pixels)
    except (FormatError, LimitError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise LimitError(f"past Pillow's limit for {format.name}: {error}") from error
    except Exception as error:  # On damaged input, decoders raise almost every built-in type.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise FormatError(f"damaged or unsupported {format.name} file: {cause}") from error
    pixels = np.require(photo.pixels, photo.pixels.dtype.newbyteorder("="), ["C", "W"])
    return Photo(pixels, photo.warnings, photo.metadata)
