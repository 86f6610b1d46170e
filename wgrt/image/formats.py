"""The file formats, how each is recognised, and what each can hold."""

import importlib.util
import os
import re
from dataclasses import dataclass
from pathlib import PurePath

from wgrt.errors import ArgumentError, FormatError, LimitError

MAX_PIXELS = 400_000_000
SIGNATURE_BYTES = 64


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    """A regular expression for the first bytes."""
    holds: tuple[str, ...]
    """Fields of `Metadata`, and "comment" for that one entry of its text."""
    max_bits: int = 8
    max_side: int = MAX_PIXELS
    holds_alpha: bool = True
    holds_grey: bool = True
    quality: int = 100
    """The default of a lossy format."""


_USUAL = ("icc_profile", "exif", "xmp", "dpi")
JPEG = Format(
    "JPEG",
    (".jpg", ".jpeg", ".jfif"),
    rb"\xff\xd8\xff",
    (*_USUAL, "iptc", "comment"),
    max_side=65_500,
    holds_alpha=False,
    quality=95,
)
PNG = Format(
    "PNG", (".png",), rb"\x89PNG\r\n\x1a\n", (*_USUAL, "comment", "text", "png_colour"), max_bits=16
)
WEBP = Format(
    "WebP", (".webp",), rb"RIFF....WEBP", _USUAL, max_side=16_383, holds_grey=False, quality=90
)
TIFF = Format("TIFF", (".tif", ".tiff"), rb"II[*+]\0|MM\0[*+]", (*_USUAL, "iptc"), max_bits=32)
AVIF = Format(
    "AVIF",
    (".avif",),
    rb"....ftyp(m[is]f1....(....)*)?avi[fs]",
    _USUAL,
    max_side=16_384,
    holds_grey=False,
    quality=80,
)
HEIC = Format(
    "HEIC",
    (".heic", ".heif", ".hif"),
    rb"....ftyp(he[iv][cxms]|m[is]f1)",
    _USUAL,
    max_bits=10,
    max_side=16_384,
    holds_grey=False,
    quality=80,
)
GIF = Format("GIF", (".gif",), rb"GIF8[79]a", ("comment",), max_side=65_535)
# Text may start with "BM" too, so this goes on to the reserved zeros or the header's size.
BMP = Format("BMP", (".bmp",), rb"BM....(\0{4}|.{8}[\x0c-\x7c]\0{3})", ("dpi",))

# AVIF is before HEIC, whose container it shares.
_FORMATS = (JPEG, PNG, WEBP, TIFF, AVIF, HEIC, GIF, BMP)
FORMAT_NAMES = f"{', '.join(format.name for format in _FORMATS[:-1])} or {_FORMATS[-1].name}"
_BY_SUFFIX = {suffix: format for format in _FORMATS for suffix in format.suffixes}


def _is_installed(format: Format) -> bool:
    return format is not HEIC or importlib.util.find_spec("pillow_heif") is not None


KNOWN_SUFFIXES = tuple(_BY_SUFFIX)
"""Also those of a format whose extra is missing."""
IMAGE_SUFFIXES = tuple(suffix for suffix, format in _BY_SUFFIX.items() if _is_installed(format))
"""The suffixes of the formats that are read and written: lower case, with the dot."""


def format_of_contents(head: bytes) -> Format | None:
    return next((f for f in _FORMATS if re.match(f.signature, head, re.DOTALL)), None)


def looks_like_image(head: bytes) -> bool:
    """Whether a file that starts with these bytes (12 or more) is for `read_image`."""
    return format_of_contents(head) is not None


def format_of_name(path: str | os.PathLike[str]) -> Format:
    suffix = PurePath(path).suffix
    if suffix.lower() not in _BY_SUFFIX:
        subject = f"{suffix} files" if suffix else "a file without a suffix"
        raise FormatError(
            f"{os.fspath(path)}: cannot write {subject}; use one of {', '.join(IMAGE_SUFFIXES)}"
        )
    return _BY_SUFFIX[suffix.lower()]


def format_called(name: object) -> Format:
    """The format of this name or suffix, in any case and with or without a dot."""
    suffix = "." + name.lower().removeprefix(".") if isinstance(name, str) else ""
    if suffix not in _BY_SUFFIX:
        names = ", ".join(format.name.lower() for format in _FORMATS)
        raise ArgumentError(f"unknown format {name!r}; use one of {names}")
    return _BY_SUFFIX[suffix]


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise `FormatError` unless the suffix names a format that `write_image` writes."""
    check_installed(format_of_name(path))


def check_installed(format: Format) -> None:
    if not _is_installed(format):
        raise FormatError("HEIC files need pillow-heif: pip install 'wgrt[heic]'")


def check_size(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise LimitError(
            f"{width}x{height} pixels is past the limit of {max_pixels / 1e6:.4g} megapixels"
        )
    if width * height == 0:
        raise FormatError(f"the image is empty ({width}x{height} pixels)")
