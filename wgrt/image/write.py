"""`write_image`: fits pixels and metadata to the format, and replaces the file in one step."""

import os
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from wgrt.dtypes import DType
from wgrt.errors import DTypeError, LimitError, ShapeError
from wgrt.image.codecs import codec_of
from wgrt.image.colour import is_srgb_profile, states_srgb
from wgrt.image.files import naming, replacing
from wgrt.image.formats import (
    GIF,
    HEIC,
    MAX_PIXELS,
    Format,
    check_installed,
    check_size,
    format_of_name,
)
from wgrt.image.gif import reduce_to_palette
from wgrt.image.metadata import listed
from wgrt.image.photo import Metadata, Pixels
from wgrt.image.pixels import over_white, rescale
from wgrt.spec import Shape

_FIELD_NAMES = {
    "exif": "EXIF data",
    "xmp": "XMP data",
    "iptc": "IPTC data",
    "dpi": "the resolution",
}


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
    metadata = _fit_colour_space(metadata, format, fitted.shape[2] < 3, warnings)
    too_large = codec_of(format).encode(file, fitted, metadata, quality)
    if left_out := _not_held(metadata, format) + too_large:
        warnings.append(f"metadata dropped, as {format.name} cannot hold it: {listed(left_out)}")
    return warnings


def check_layout(shape: Shape, dtype: DType, format: Format) -> None:
    check_installed(format)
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
    # The encoder's small blocks are not allowed in a large picture.
    if format is HEIC and min(width, height) < 32 and max(width, height) > 4096:
        raise LimitError(
            f"{width}x{height} pixels is past HEIC's limit of 4,096 a side for an image that is "
            "thinner than 32; use AVIF or PNG"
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
        pixels = rescale(pixels, np.uint8 if format.max_bits == 8 else np.uint16)
    if pixels.shape[2] in (2, 4) and not format.holds_alpha:
        if pixels[..., -1].min() == 255:
            return pixels[..., :-1]
        warnings.append(f"{format.name} has no transparency, so the image was blended over white")
        return over_white(pixels)
    if pixels.shape[2] < 3 and not format.holds_grey:
        return pixels[..., [0, 0, *range(pixels.shape[2])]]
    return reduce_to_palette(pixels, warnings) if format is GIF else pixels


def _not_held(metadata: Metadata, format: Format) -> list[str]:
    names = [
        name
        for field, name in _FIELD_NAMES.items()
        if getattr(metadata, field) and field not in format.holds
    ]
    for keyword in metadata.text:
        if ("comment" if keyword == "Comment" else "text") not in format.holds:
            names.append(f"text {keyword!r}")
    return names


def _fit_colour_space(
    metadata: Metadata, format: Format, is_grey: bool, warnings: list[str]
) -> Metadata:
    # Viewers take an image that states no colour space as sRGB, so to drop that loses nothing.
    profile = metadata.icc_profile
    is_held = "icc_profile" in format.holds
    if profile and not (is_held and profile[16:20] == (b"GRAY" if is_grey else b"RGB ")):
        metadata = replace(metadata, icc_profile=b"")
        if not is_srgb_profile(profile):
            misfit = f"it does not describe {'a grey' if is_grey else 'an RGB'} image"
            cause = misfit if is_held else f"{format.name} is written without one"
            warnings.append(f"the colour profile was dropped, since {cause}")
    if not ("png_colour" in format.holds or profile or states_srgb(metadata.png_colour)):
        warnings.append(
            f"the gamma and primaries were dropped, since {format.name} is written without them"
        )
    return metadata
