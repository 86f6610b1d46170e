"""Conversions between Pillow's modes, sample types and channel layouts."""

import io
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image

from wgrt.core.pictures import samples_of
from wgrt.image.metadata import Losses, read_metadata, stated_info
from wgrt.image.photo import Metadata, Photo, Pixels

# What makes each EXIF orientation upright.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def white_level(dtype: DTypeLike) -> int:
    sample = np.dtype(dtype)
    return 1 if sample.kind == "f" else int(np.iinfo(sample.name).max)


def photo_from_pillow(image: Image.Image, losses: Losses) -> Photo:
    metadata, orientation = read_metadata(stated_info(image), losses)
    return losses.photo(*from_pillow(turn_upright(image, orientation), metadata, losses))


def turn_upright(image: Image.Image, orientation: int) -> Image.Image:
    """Ten times as fast as NumPy, which moves one sample at a time."""
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def from_pillow(image: Image.Image, metadata: Metadata, losses: Losses) -> tuple[Pixels, Metadata]:
    """Decode to grey or RGB, with or without alpha. The metadata returned describes the result."""
    # NumPy would take a failure to decode for a lack of the array interface.
    image.load()
    if image.mode in ("CMYK", "LAB"):
        image = _to_srgb(image, metadata.icc_profile, losses.changes)
        metadata = replace(metadata, icc_profile=b"")
    return samples_of(image), metadata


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


def widen(samples: Pixels, bits: int) -> Pixels:
    """Scale samples of 1 to 16 bits to the whole range of uint8 or uint16."""
    if bits in (8, 16):
        return samples
    dtype = np.uint8 if bits < 8 else np.uint16
    levels = np.rint(np.linspace(0, white_level(dtype), 2**bits)).astype(dtype)
    wide: Pixels = levels[samples]
    return wide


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
