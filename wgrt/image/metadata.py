"""Which of a file's metadata still holds once its pixels are upright and filtered."""

import re
from collections.abc import Callable
from numbers import Real
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from wgrt.image.photo import Metadata, Pixels

# The first directory also describes how pixels are stored, which the next file decides afresh.
_DESCRIPTIVE_TAGS = (
    Base.DocumentName,
    Base.ImageDescription,
    Base.Make,
    Base.Model,
    Base.Software,
    Base.DateTime,
    Base.Artist,
    Base.HostComputer,
    Base.Rating,
    Base.RatingPercent,
    Base.Copyright,
    Base.XPTitle,
    Base.XPComment,
    Base.XPAuthor,
    Base.XPKeywords,
    Base.XPSubject,
)
_SIZE_TAGS = (Base.ExifImageWidth, Base.ExifImageHeight)
SIDEWAYS = (5, 6, 7, 8)
_INCH, _CENTIMETRE = 2, 3
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:\s*=\s*["']|>)\s*)([1-8])""")


def read_metadata(
    parse_exif: Callable[[], Image.Exif], info: dict[Any, Any], warnings: list[str]
) -> tuple[Metadata, int]:
    """Return metadata for the upright picture, and the EXIF orientation that makes it upright.

    `info` has the keys of Pillow's `Image.info`.
    """
    xmp = _as_bytes(info.get("xmp"))
    in_xmp = _XMP_ORIENTATION.search(xmp)
    orientation = int(in_xmp[2]) if in_xmp else 1
    exif, dpi = b"", info.get("dpi")
    try:
        tags = parse_exif()
        orientation = tags.get(Base.Orientation, orientation)
        dpi = dpi or _dpi_in(tags)
        exif = exif_block(tags)
    except Exception:  # Pillow's parser raises many types, and the picture is still good.
        warnings.append("the EXIF data is damaged and was dropped")
    metadata = Metadata(
        icc_profile=_as_bytes(info.get("icc_profile")),
        exif=exif,
        xmp=_XMP_ORIENTATION.sub(rb"\g<1>1", xmp),
        dpi=_upright_dpi(dpi, sideways=orientation in SIDEWAYS),
    )
    return metadata, orientation


def parse_exif(data: bytes) -> Image.Exif:
    tags = Image.Exif()
    tags.load(data)
    return tags


def lasting_tags(tags: Image.Exif) -> dict[int, Any]:
    """The tags other than orientation, size, storage and thumbnail. Directories are dicts."""
    kept: dict[int, Any] = {tag: tags[tag] for tag in _DESCRIPTIVE_TAGS if tag in tags}
    camera = {tag: value for tag, value in tags.get_ifd(IFD.Exif).items() if tag not in _SIZE_TAGS}
    if IFD.Interop in camera:
        camera[IFD.Interop] = tags.get_ifd(IFD.Interop)
    directories = {IFD.Exif: camera, IFD.GPSInfo: tags.get_ifd(IFD.GPSInfo)}
    kept |= {tag: directory for tag, directory in directories.items() if directory}
    return {tag: _text_as_bytes(value) for tag, value in kept.items()}


def exif_block(tags: Image.Exif, dpi: tuple[float, float] | None = None) -> bytes:
    """The lasting tags and the resolution, as files store them."""
    kept = Image.Exif()
    kept.endian = tags.endian  # Maker notes and UTF-16 comments are in the file's byte order.
    kept.update(lasting_tags(tags) | dpi_tags(dpi))
    return kept.tobytes() if kept else b""


def _text_as_bytes(value: Any) -> Any:
    # Pillow reads text as Latin-1 but writes it as ASCII; bytes pass through unchanged.
    if isinstance(value, dict):
        return {tag: _text_as_bytes(entry) for tag, entry in value.items()}
    return value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value


def dpi_tags(dpi: tuple[float, float] | None) -> dict[int, float]:
    if dpi is None:
        return {}
    return {Base.XResolution: dpi[0], Base.YResolution: dpi[1], Base.ResolutionUnit: _INCH}


def _dpi_in(tags: Image.Exif) -> tuple[float, float] | None:
    units_per_inch = {_INCH: 1, _CENTIMETRE: 2.54}.get(tags.get(Base.ResolutionUnit, _INCH))
    across, down = tags.get(Base.XResolution), tags.get(Base.YResolution)
    if units_per_inch and isinstance(across, Real) and isinstance(down, Real):
        return float(across) * units_per_inch, float(down) * units_per_inch
    return None


def upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation in SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def frames_warning(count: int) -> list[str]:
    return [f"only the first of {count} frames was read"] if count > 1 else []


def _as_bytes(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode()
    return value if isinstance(value, bytes) else b""


def _upright_dpi(value: tuple[float, float] | None, sideways: bool) -> tuple[float, float] | None:
    if value is None:
        return None
    across, down = map(float, value)
    # Files carry zeros and NaNs here, and JPEG has only 16 bits for it.
    if not (1 <= across < 65_535 and 1 <= down < 65_535):
        return None
    return (down, across) if sideways else (across, down)
