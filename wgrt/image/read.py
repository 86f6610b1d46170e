"""`read_image`: picks the decoder, and turns whatever it raises into one line."""

import logging
import os
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from wgrt.errors import FormatError, LimitError
from wgrt.image.codecs import codec_of
from wgrt.image.files import check_binary_file, naming, read_up_to
from wgrt.image.formats import FORMAT_NAMES, MAX_PIXELS, SIGNATURE_BYTES, format_of_contents
from wgrt.image.photo import Photo, Request

# These log about sound files, as libpng does of each interlaced one. What matters of a file is in
# its warnings or its error, so they are silenced, but only for the decoding done here.
_is_decoding = ContextVar("wgrt_is_decoding", default=False)
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addFilter(lambda record: not _is_decoding.get())


def read_image(
    source: str | os.PathLike[str] | IO[bytes], *, max_pixels: int = MAX_PIXELS
) -> Photo:
    """Decode an image, whatever its name, on this thread.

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
        raise FormatError(f"not a {FORMAT_NAMES} image" if head else "the file is empty")
    # Unlike `+`, `join` lets go of the GIL.
    codec, data = codec_of(format), b"".join([head, file.read()])
    token = _is_decoding.set(True)
    try:
        photo = codec.decode(data, request)
    except (FormatError, LimitError, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise LimitError(f"past Pillow's limit for {format.name}: {error}") from error
    except Exception as error:  # On damaged input, decoders raise almost every built-in type.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise FormatError(f"damaged or unsupported {format.name} file: {cause}") from error
    finally:
        _is_decoding.reset(token)
    pixels = np.require(photo.pixels, photo.pixels.dtype.newbyteorder("="), ["C", "W"])
    return replace(photo, pixels=pixels, format=format.name)
