"""Which of a file's metadata still holds once its pixels are upright and filtered.

Each thing in a file is kept, or only says how the pixels were stored, or is named as dropped.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from PIL import Image, TiffTags
from PIL.ExifTags import IFD, Base

from wgrt.image.exif import RATIONAL, SHORT, Directory, Tags, read_tags
from wgrt.image.photo import Metadata, Photo, Pixels
from wgrt.image.xmp import lasting_xmp, orientation_in

SIDEWAYS = (5, 6, 7, 8)
_DESCRIPTIVE_TAGS = {
    *(Base.DocumentName, Base.PageName, Base.ImageDescription, Base.ImageID, Base.Copyright),
    *(Base.Make, Base.Model, Base.Software, Base.ProcessingSoftware, Base.HostComputer),
    *(Base.DateTime, Base.Artist, Base.Rating, Base.RatingPercent, Base.PrintImageMatching),
    *(Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords, Base.XPSubject),
    *(Base.WhitePoint, Base.PrimaryChromaticities, IFD.Exif, IFD.GPSInfo),
}
# Layout, compression and thumbnails, which the next file decides afresh, and what `Metadata` has
# a field of its own for.
_STORAGE_TAGS = {
    *range(254, 267),
    *(273, 274, *range(277, 285), *range(288, 298), 317, *range(320, 335), *range(336, 342), 347),
    *range(512, 533),
    *(0x0303, *range(0x1000, 0x1003), *range(0x5000, 0x5113), 0xEA1C),  # Windows' own.
    *range(32995, 32999),  # SGI's forerunners of later tags.
    *(Base.XMLPacket, Base.IPTCNAA, Base.InterColorProfile),
}
_TAG_FAMILIES = {
    "GeoTIFF tags": {33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113},
    "ImageJ's metadata": {50838, 50839},
    "Photoshop's resources": {34377},
    "Photoshop's layers": {37724},
    "raw camera data": range(50706, 52600),
}
_SIZE_TAGS = (Base.ExifImageWidth, Base.ExifImageHeight)
# Descriptions from which readers take the shape of the pixels, whatever the tags say.
_BARE_SHAPE = re.compile(rb'(\{"shape": \[[\d, ]*\](, "axes": "\w*")?\}|shape=\([\d, ]*\))\0*')
_LAYOUT = re.compile(rb'\A(ImageJ=|SCIFIO=|Aperio |<MetaData>|\{.*"shape":)|<(\w+:)?OME\b')
_INCH, _CENTIMETRE = 2, 3
_MAX_NAMES = 12


@dataclass
class Losses:
    """The ways in which a photo is less than its file."""

    changes: list[str] = field(default_factory=list)
    """Whole sentences."""
    dropped: list[str] = field(default_factory=list)
    """The names of things."""
    frames: int = 1

    def count_frames(self, count: int) -> None:
        if count > 1:
            self.frames = count
            self.changes.append(f"only the first of {count} frames was read")

    def name_trailer(self, trailer: bytes) -> None:
        """What follows the picture's end, unless it is padding."""
        if trailer.strip(b"\0\xff\r\n "):
            self.dropped.append(f"{len(trailer):,} bytes that follow the picture")

    def photo(self, pixels: Pixels, metadata: Metadata, orientation: int = 1) -> Photo:
        dropped = [f"not carried over: {listed(self.dropped)}"] if self.dropped else []
        warnings = (*self.changes, *dropped)
        return Photo(upright(pixels, orientation), warnings, metadata, frames=self.frames)


def listed(names: list[str]) -> str:
    """Each once, and no more than fit a message."""
    unique = list(dict.fromkeys(names))
    more = len(unique) - _MAX_NAMES
    return ", ".join(unique[:_MAX_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def stated_info(image: Image.Image) -> dict[Any, Any]:
    """Its `info`, less the resolution that Pillow guesses for a JPEG."""
    info = dict(image.info)
    if image.format in ("JPEG", "MPO") and info.get("jfif_unit") not in (1, 2):
        info.pop("dpi", None)
    return info


def read_metadata(
    info: Mapping[Any, Any], losses: Losses, tags: Tags | None = None
) -> tuple[Metadata, int]:
    """Return metadata for the upright picture, and the EXIF orientation that makes it upright.

    `info` has the keys of Pillow's `Image.info`, and `tags` stands in for its EXIF block.
    """
    tags = tags or read_tags(_as_bytes(info.get("exif")))
    if tags.is_damaged:
        losses.changes.append(
            "damaged EXIF fields were dropped"
            if tags.fields
            else "the EXIF data is damaged and was dropped"
        )
    xmp = _as_bytes(info.get("xmp"))
    stated = tags.number(Base.Orientation)
    orientation = int(stated) if stated and stated in range(1, 9) else orientation_in(xmp)
    comment = _as_bytes(info.get("comment")).rstrip(b"\0").decode(errors="backslashreplace")
    sideways = orientation in SIDEWAYS
    metadata = Metadata(
        icc_profile=_as_bytes(info.get("icc_profile")),
        exif=Tags(_lasting_fields(tags, losses.dropped), tags.order).to_exif(),
        xmp=lasting_xmp(xmp, losses.dropped),
        dpi=_upright_dpi(info.get("dpi"), sideways) or _upright_dpi(_dpi_in(tags), sideways),
        text={"Comment": comment} if comment else {},
    )
    return metadata, orientation


def tags_to_write(metadata: Metadata) -> Tags:
    """The EXIF tags, with the resolution among them."""
    tags = read_tags(metadata.exif)
    tags.fields = _lasting_fields(tags, [])
    if metadata.dpi:
        tags.put(Base.XResolution, RATIONAL, metadata.dpi[0])
        tags.put(Base.YResolution, RATIONAL, metadata.dpi[1])
        tags.put(Base.ResolutionUnit, SHORT, _INCH)
    return tags


def _lasting_fields(tags: Tags, dropped: list[str]) -> Directory:
    kept = {tag: entry for tag, entry in tags.fields.items() if tag in _DESCRIPTIVE_TAGS}
    dropped += map(_name_of_tag, sorted(tags.fields.keys() - _DESCRIPTIVE_TAGS - _STORAGE_TAGS))
    if isinstance(camera := kept.get(IFD.Exif), dict):
        kept[IFD.Exif] = {tag: entry for tag, entry in camera.items() if tag not in _SIZE_TAGS}
    description = tags.data(Base.ImageDescription)
    if _BARE_SHAPE.fullmatch(description):
        del kept[Base.ImageDescription]
    elif _LAYOUT.search(description):
        del kept[Base.ImageDescription]
        dropped.append("a description of the old file's layout, as ImageJ and OME write")
    return {tag: entry for tag, entry in kept.items() if entry}


def _name_of_tag(tag: int) -> str:
    families = (name for name, members in _TAG_FAMILIES.items() if tag in members)
    return next(families, f"tag {TiffTags.TAGS.get(tag, tag)}")


def _dpi_in(tags: Tags) -> tuple[float, float] | None:
    unit = tags.number(Base.ResolutionUnit) or _INCH
    across, down = tags.number(Base.XResolution), tags.number(Base.YResolution)
    if unit not in (_INCH, _CENTIMETRE) or across is None or down is None:
        return None
    return (across, down) if unit == _INCH else (across * 2.54, down * 2.54)


def upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation in SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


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
