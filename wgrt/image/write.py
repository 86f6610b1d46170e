"""`write_image`: fits pixels and metadata to the format, and replaces the file in one step."""

import os
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from wgrt.dtypes import DType
from wgrt.errors import DTypeError, LimitError, ShapeError
from wgrt.image import jpeg, png, tiff, webp
from wgrt.image.files import naming, replacing
from wgrt.image.formats import JPEG, MAX_PIXELS, PNG, TIFF, WEBP, Format, check_size, format_of_name
from wgrt.image.photo import Metadata, Pixels
from wgrt.image.pixels import over_white, rescale
from wgrt.spec import Shape

_ENCODERS = {JPEG: jpeg.encode, PNG: png.encode, WEBP: webp.encode, TIFF: tiff.encode}


def write_image(
    path: str | os.PathLike[str], pixels: ArrayLike, metadata: Metadata | None = None
) -> list[str]:
    """Write `(H, W)` or `(H, W, C)` pixels of uint8, uint16 or float32, in the suffix's format.

    Returns one line for each thing that the format could not hold. The file is written whole or
    not at all: if this raises, whatever was at `path` is untouched.
    """
    name = os.fsdecode(path)
    format, array = format_of_name(name), np.asarray(pixels)
    with naming(name):
        check_layout(array.shape, array.dtype, format)
        with replacing(Path(name)) as file:
            return encode(file, array, metadata or Metadata(), format, format.quality)


def encode(
    file: IO[bytes], pixels: Pixels, metadata: Metadata, format: Format, quality: int
) -> list[str]:
    """Write pixels that have passed `check_layout`, and return the warnings."""
    warnings: list[str] = []
    fitted = _fit_pixels(np.atleast_3d(pixels), format, warnings)
    is_grey = fitted.shape[2] < 3 and format.holds_grey
    metadata = _fit_colour_space(metadata, format, is_grey, warnings)
    if left_out := _ENCODERS[format](file, fitted, metadata, quality):
        warnings.append(f"metadata dropped, as {format.name} cannot hold it: {', '.join(left_out)}")
    return warnings


def check_layout(shape: Shape, dtype: DType, format: Format) -> None:
    if dtype not in (np.uint8, np.uint16, np.float32):
        raise DTypeError(f"pixels must be uint8, uint16 or float32, not {dtype}")
    if len(shape) not in (2, 3) or 0 in shape or shape[2:] > (4,):
        raise ShapeError(f"pixels must be (H, W) or (H, W, 1 to 4), not empty; got {shape}")
    height, width = shape[:2]
    check_size(width, height, MAX_PIXELS)
    if max(width, height) > format.max_side:
        raise LimitError(
            f"{width}x{height} pixels is past {format.name}'s limit of {format.max_side:,} a side; "
            "use PNG or TIFF"
        )


def _fit_pixels(pixels: Pixels, format: Format, warnings: list[str]) -> Pixels:
    if 8 * pixels.itemsize > format.max_bits:
        is_float = pixels.dtype.kind == "f"
        warnings.append(
            f"{'float' if is_float else '16-bit'} samples were reduced to {format.max_bits} bits, "
            f"the most that {format.name} holds"
        )
        if is_float and not (pixels.min() >= 0 and pixels.max() <= 1):
            warnings.append("samples outside 0 to 1 were clamped")
        pixels = rescale(pixels, f"uint{format.max_bits}")
    if pixels.shape[2] in (2, 4) and not format.holds_alpha:
        if pixels[..., -1].min() == 255:
            return pixels[..., :-1]
        warnings.append(f"{format.name} has no transparency, so the image was blended over white")
        return over_white(pixels)
    return pixels


def _fit_colour_space(
    metadata: Metadata, format: Format, is_grey: bool, warnings: list[str]
) -> Metadata:
    # Viewers take an image that states no colour space as sRGB, so to drop that loses nothing.
    profile = metadata.icc_profile
    if profile and profile[16:20] != (b"GRAY" if is_grey else b"RGB "):
        metadata = replace(metadata, icc_profile=b"")
        if not _is_srgb(profile):
            warnings.append(
                "the colour profile was dropped, since it does not describe "
                f"{'a grey' if is_grey else 'an RGB'} image"
            )
    if format is not PNG and not profile and not png.is_srgb(metadata.png_colour):
        warnings.append(
            f"PNG's gamma and primaries were dropped, as {format.name} has no such tags"
        )
    return metadata


def _is_srgb(profile: bytes) -> bool:
    """Whether an ICC profile calls itself sRGB."""
    tag_count = int.from_bytes(profile[128:132])
    for entry in range(132, min(132 + 12 * tag_count, len(profile)), 12):
        if profile[entry : entry + 4] == b"desc":
            start = int.from_bytes(profile[entry + 4 : entry + 8])
            size = int.from_bytes(profile[entry + 8 : entry + 12])
            # Version 2 describes itself in ASCII, version 4 in UTF-16.
            description = profile[start : start + size].replace(b"\0", b"").lower()
            return b"srgb" in description and b"linear" not in description
    return False
