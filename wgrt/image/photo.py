"""What reading an image gives, and what writing one takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wgrt.core.pictures import Picture

Pixels: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Metadata:
    """What a file says about its picture, in a form that fits any format. Empty means absent."""

    icc_profile: bytes = field(default=b"", repr=False)
    exif: bytes = field(default=b"", repr=False)
    xmp: bytes = field(default=b"", repr=False)
    iptc: bytes = field(default=b"", repr=False)
    dpi: tuple[float, float] | None = None
    text: Mapping[str, str] = field(default_factory=dict)
    """PNG's text chunks by keyword. A JPEG's comment is under `"Comment"`."""
    png_colour: Mapping[bytes, bytes] = field(default_factory=dict, repr=False)
    """A colour space that is stated without a profile, as PNG's chunks."""


@dataclass(frozen=True, eq=False)
class Photo(Picture):
    """A decoded image, upright. Kernels, `wgrt.array` and NumPy take it as its pixels."""

    pixels: Pixels
    """C-contiguous uint8, uint16 or float32: `(H, W)`, or `(H, W, C)` for LA, RGB and RGBA."""
    warnings: tuple[str, ...] = ()
    """One line for each way in which the pixels or the metadata are less than the file."""
    metadata: Metadata = field(default_factory=Metadata)
    format: str = ""
    """The file's, such as `"JPEG"`. `save` takes it as its `format`."""
    full_size: tuple[int, int] = (0, 0)
    """The file's upright `(height, width)`, which `pixels` has unless `fit` made it smaller."""
    frames: int = 1
    """How many frames or pages the file has, previews aside. `pixels` is the first."""

    def __post_init__(self) -> None:
        if self.full_size == (0, 0):
            object.__setattr__(self, "full_size", np.shape(self.pixels)[:2])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # Version 0.1.0 pickled no size.


@dataclass(frozen=True)
class Request:
    """What a decoder is asked for."""

    max_pixels: int
    fit: tuple[int, int] | None = None
