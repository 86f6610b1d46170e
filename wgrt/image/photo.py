"""What reading an image gives, and what writing one takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import NDArray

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
    """The chunks by which a PNG can state its colour space without a profile."""


@dataclass(frozen=True, eq=False)
class Photo:
    """A decoded image, upright."""

    pixels: Pixels
    """C-contiguous uint8, uint16 or float32: `(H, W)`, or `(H, W, C)` for LA, RGB and RGBA."""
    warnings: tuple[str, ...] = ()
    """One line for each way in which the pixels or the metadata are less than the file."""
    metadata: Metadata = field(default_factory=Metadata)
