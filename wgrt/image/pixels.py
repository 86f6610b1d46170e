"""Conversions between Pillow's modes, sample types and channel layouts."""

import io
import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image, ImageFile

from wgrt.image.photo import Metadata, Pixels

_MODES_KEPT = ("L", "LA", "RGB", "RGBA", "I;16", "I;16B", "F")


def white_level(dtype: DTypeLike) -> int:
    sample = np.dtype(dtype)
    return 1 if sample.kind == "f" else int(np.iinfo(sample.name).max)


def from_pillow(
    image: Image.Image, metadata: Metadata, warnings: list[str]
) -> tuple[Pixels, Metadata]:
    """Decode to grey or RGB, with or without alpha. The metadata returned describes the result."""
    image.load()
    if image.mode in ("CMYK", "LAB"):
        image = _to_srgb(image, metadata.icc_profile, warnings)
        metadata = replace(metadata, icc_profile=b"")
    elif image.mode == "1":
        # A transparent colour is the caller's business, as it is for the modes that are kept.
        return np.asarray(image).astype(np.uint8) * np.uint8(255), metadata
    elif image.mode not in _MODES_KEPT:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image), metadata


def _to_srgb(image: Image.Image, profile: bytes, warnings: list[str]) -> Image.Image:
    if image.mode == "LAB":
        warnings.append("Lab was converted to sRGB")
        return image.convert("RGB")
    if profile:
        from PIL import ImageCms  # Slow to import, and seldom needed.

        try:
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
        except ImageCms.PyCMSError:
            converted = None
        if converted is not None:
            warnings.append("CMYK was converted to sRGB through its colour profile")
            return converted
    warnings.append("CMYK was converted to RGB without a usable profile: colours are approximate")
    return image.convert("RGB")


def decode_as(image: ImageFile.ImageFile, change: Callable[[str], str]) -> Pixels:
    """Decode an unloaded image with another raw mode: Pillow's name for the stored layout."""
    for index, tile in enumerate(image.tile):
        if isinstance(tile.args, tuple):
            image.tile[index] = tile._replace(args=(change(tile.args[0]), *tile.args[1:]))
        else:
            image.tile[index] = tile._replace(args=change(str(tile.args)))
    image.load()
    return np.asarray(image)


def add_low_bytes(high_bytes: Pixels, unloaded: ImageFile.ImageFile) -> Pixels:
    """Complete 16-bit colour samples, of which Pillow keeps the high bytes.

    Told the opposite byte order, it decodes the low bytes from a second copy of the image.
    """
    opposite = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
    pixels = high_bytes.astype(np.uint16)
    pixels <<= 8
    pixels |= decode_as(unloaded, lambda mode: mode[:-1].upper() + opposite[mode[-1]])
    return pixels


def rescale(pixels: Pixels, dtype: DTypeLike) -> Pixels:
    """Convert to an integer type, white to white: rounded and clamped, with NaN as black."""
    white = white_level(dtype)
    scaled = np.nan_to_num(pixels.astype(np.float32), copy=False)
    np.clip(scaled, 0, white_level(pixels.dtype), out=scaled)
    scaled *= white / white_level(pixels.dtype)
    result: Pixels = np.rint(scaled, out=scaled).astype(dtype)
    return result


def over_white(pixels: Pixels) -> Pixels:
    """Blend 8-bit pixels with straight alpha over a white background."""
    colour, alpha = pixels[..., :-1], pixels[..., -1:].astype(np.uint16)
    blended: Pixels = 255 - ((255 - colour) * alpha + 127) // 255
    return blended.astype(np.uint8)


def unpremultiply(pixels: Pixels) -> Pixels:
    white = white_level(pixels.dtype)
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    straight = np.zeros(colour.shape, np.float32)
    np.divide(colour, alpha, out=straight, where=alpha > 0, dtype=np.float32)
    return np.dstack([straight if white == 1 else rescale(straight, pixels.dtype), alpha])


def to_pillow(pixels: Pixels) -> Image.Image:
    """Wrap `(H, W, C)` pixels that one of Pillow's modes holds."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
