"""Tells the formats of LUT files apart, and calls the reader of each."""

import io
import json
import os
import re
from typing import Any

from wgrt.errors import FormatError
from wgrt.image import looks_like_image
from wgrt.image.formats import KNOWN_SUFFIXES
from wgrt.lut.contents import Contents, Layout
from wgrt.lut.cube_file import read_cube
from wgrt.lut.picture_file import read_picture

HEAD_BYTES = 1 << 16
"""The buffer of a file that is given to `read_lut`, which recognises it by that much."""

# A line that only the format has. The first one that is found decides.
_SIGNATURES = {
    ".cube": r"LUT_[13]D_SIZE",
    ".clf": r"(<[?!][^<>]*>\s*)*<(\w+:)?ProcessList\b",
    ".csp": r"CSPLUTV100",
    ".spi3d": r"SPILUT",
    ".3dl": r"3DMESH|\d+(\s+\d+){3,}$",
}


def looks_like_path(source: bytes) -> bool:
    """The disk is not asked, so that an upload cannot name just any file and have it quoted."""
    suffixes = tuple(suffix.encode() for suffix in (*_SIGNATURES, *KNOWN_SUFFIXES))
    return source[-8:].lower().endswith(suffixes) and not re.search(rb"[\0\r\n]", source)


def read_lut(
    file: "io.BufferedReader[Any]", name: str, layout: Layout | None
) -> tuple[Contents, list[str]]:
    """Return the file's tables, and a warning for each way in which they are less than the file."""
    head = file.peek()
    if looks_like_image(head):
        return read_picture(file, layout)
    if layout is not None:
        raise FormatError(f"the layout {layout!r} is one of pictures, and this is no picture")
    # JSON's rule for telling UTF-8, -16 and -32 apart fits any text that starts in ASCII.
    encoding = json.detect_encoding(head[:4])
    suffix = _format_of(head.decode(encoding, "replace"), name)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with io.TextIOWrapper(file, encoding, errors) as text:
        return read_cube(text) if suffix == ".cube" else _read_with_ocio(text, suffix)


def _format_of(head: str, name: str) -> str:
    lines = [line.strip() for line in head.splitlines()]
    for suffix, signature in _SIGNATURES.items():
        if any(map(re.compile(signature, re.IGNORECASE).match, lines)):
            return suffix
    # A .3dl may be nothing but rows, and a damaged file is best explained by its own reader.
    suffix = os.path.splitext(name)[1].lower()
    return suffix if suffix in _SIGNATURES else ".cube"


def _read_with_ocio(text: io.TextIOWrapper, suffix: str) -> tuple[Contents, list[str]]:
    try:
        from wgrt.lut.ocio_file import read_with_ocio
    except ModuleNotFoundError as error:
        if error.name != "PyOpenColorIO":
            raise
        raise FormatError(
            f"a {suffix} LUT is read through OpenColorIO, which is not installed: "
            "pip install opencolorio, or install wgrt with its ocio extra"
        ) from None
    return read_with_ocio(text, suffix)
