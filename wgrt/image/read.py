"""`read_image`: picks the decoder, and turns whatever it raises into one line."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from wgrt.errors import FormatError, LimitError
from wgrt.image import jpeg, png, tiff, webp
from wgrt.image.files import check_binary_file, naming, read_up_to
from wgrt.image.formats import (
    JPEG,
    MAX_PIXELS,
    PNG,
    SIGNATURE_BYTES,
    TIFF,
    WEBP,
    format_of_contents,
)
from wgrt.image.photo import Photo, Request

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
        check_binary_file(source, "read", "read_image takes a path, or bytes in an io.BytesIO or")
    return reader_of(source, Request(max_pixels))()


def reader_of(source: str | os.PathLike[str] | IO[bytes], request: Request) -> Callable[[], Photo]:
    """What reads the image. A relative path is taken from the folder that is current now."""
    if not isinstance(source, str | os.PathLike):
        return lambda: _decode(source, request)
    name = os.fsdecode(source)
    path = Path(name).absolute()

    def read() -> Photo:
        with naming(name), open(path, "rb") as file:
            return _decode(file, request)

    return read


def _decode(file: IO[bytes], request: Request) -> Photo:
    head = read_up_to(file, SIGNATURE_BYTES)
    format = format_of_contents(head)
    if format is None:
        raise FormatError("not a JPEG, PNG, WebP or TIFF image" if head else "the file is empty")
    data = head + file.read()
    try:
        photo = _DECODERS[format](data, request)
    except (FormatError, LimitError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise LimitError(f"past Pillow's limit for {format.name}: {error}") from error
    except Exception as error:  # On damaged input, decoders raise almost every built-in type.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise FormatError(f"damaged or unsupported {format.name} file: {cause}") from error
    pixels = np.require(photo.pixels, photo.pixels.dtype.newbyteorder("="), ["C", "W"])
    return replace(photo, pixels=pixels, format=format.name)
