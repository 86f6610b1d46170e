"""Photos and Pillow's images as arrays. Pillow is never imported for this."""

import sys
from typing import Any

import numpy as np
import numpy.typing as npt

from wgrt.errors import ArgumentError
from wgrt.spec import Array

_GREY_MODES = ("1", "L", "LA", "La")


class Picture:
    """The base of `wgrt.image.Photo`, by which the layers below it know one."""

    pixels: Array

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype, copy=copy)


def types() -> tuple[type, ...]:
    """The classes of pictures. No Pillow image exists until something has imported Pillow."""
    image = getattr(sys.modules.get("PIL.Image"), "Image", None)
    return (Picture,) if image is None else (Picture, image)


def is_pillow_image(value: Any) -> bool:
    return isinstance(value, types()[1:])


def samples_of(image: Any) -> Array:
    """The picture that a Pillow image shows: grey or RGB, with or without straight alpha."""
    if image.mode in ("CMYK", "LAB"):
        raise ArgumentError(
            f"a {image.mode} image would pass for RGB; pass its .convert('RGB'), open the file "
            "with wgrt.image.load, or for the samples as they are pass np.asarray(image)"
        )
    # NumPy would take a failure to decode for a lack of the array interface.
    image.load()
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        return samples.astype(samples.dtype.newbyteorder("="), copy=False)
    mode = ("L" if image.mode in _GREY_MODES else "RGB") + "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))
