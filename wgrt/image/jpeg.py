"""JPEG files."""

import io
import struct
from dataclasses import replace
from typing import IO

from PIL import JpegImagePlugin

from wgrt.image.formats import check_size
from wgrt.image.metadata import SIDEWAYS, frames_warning, parse_exif, read_metadata, upright
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import from_pillow, to_pillow
from wgrt.spec import Shape, fit_inside

_FULL_CHROMA_QUALITY = 90
_IPTC_RESOURCE = 0x0404
# A segment holds 65,533 bytes, less the label of what is in it.
_MAX_SEGMENT_BYTES = 65_500


def decode(data: bytes, request: Request) -> Photo:
    # Not `Image.open`, whose own limit on pixels is lower and can only be changed globally.
    image = JpegImagePlugin.jpeg_factory(io.BytesIO(data))
    check_size(*image.size, request.max_pixels)
    info = dict(image.info)
    # Cameras store their previews as further frames.
    frames = getattr(image, "mpinfo", {}).get(0xB002, [])
    warnings = frames_warning(sum("Thumbnail" not in f["Attribute"]["MPType"] for f in frames))
    if b"hdrgm:Version" in info.get("xmp", b""):
        del info["xmp"]
        warnings = ["the HDR gain map and the XMP data that describes it were dropped"]
    if info.get("jfif_unit") not in (1, 2):
        info.pop("dpi", None)  # Pillow's guess, not the file's.

    metadata, orientation = read_metadata(lambda: parse_exif(info.get("exif", b"")), info, warnings)
    comment = info.get("comment", b"").rstrip(b"\0").decode(errors="backslashreplace")
    metadata = replace(
        metadata,
        iptc=info.get("photoshop", {}).get(_IPTC_RESOURCE, b""),
        text={"Comment": comment} if comment else {},
    )
    width, height = image.size
    is_sideways = orientation in SIDEWAYS
    full_size = (width, height) if is_sideways else (height, width)
    if request.fit and (divisor := _divisor(full_size, request.fit)) > 1:
        image.draft(None, (width // divisor, height // divisor))
    pixels, metadata = from_pillow(image, metadata, warnings)
    return Photo(upright(pixels, orientation), tuple(warnings), metadata, full_size=full_size)


def _divisor(size: Shape, box: Shape) -> int:
    """By how much libjpeg may shrink the picture, for one that is then fitted inside `box`."""
    fitted = fit_inside(size, box)
    for divisor in (8, 4, 2):
        # Its shrinking is a box filter, which shows unless a better one halves the result again.
        is_sharp = all(side >= 2 * divisor * end for side, end in zip(size, fitted, strict=True))
        # It rounds the sides up, which can move the fitted shape by a pixel.
        if is_sharp and fit_inside(tuple(-(-side // divisor) for side in size), box) == fitted:
            return divisor
    return 1


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    """Write the image, and return the names of the metadata left out."""
    left_out = [f"text {keyword!r}" for keyword in metadata.text if keyword != "Comment"]

    def if_it_fits(name: str, segment: bytes) -> bytes:
        if len(segment) <= _MAX_SEGMENT_BYTES:
            return segment
        left_out.append(f"{name} of {len(segment):,} bytes")
        return b""

    to_pillow(pixels).save(
        file,
        "JPEG",
        quality=quality,
        subsampling="4:4:4" if quality >= _FULL_CHROMA_QUALITY else "4:2:0",
        icc_profile=metadata.icc_profile,
        dpi=metadata.dpi or (0, 0),
        exif=if_it_fits("EXIF data", metadata.exif),
        xmp=if_it_fits("XMP data", metadata.xmp),
        comment=if_it_fits("a comment", metadata.text.get("Comment", "").encode()),
        extra=_iptc_segment(if_it_fits("IPTC data", metadata.iptc)),
    )
    return left_out


def _iptc_segment(iptc: bytes) -> bytes:
    if not iptc:
        return b""
    resource = b"8BIM" + struct.pack(">HHI", _IPTC_RESOURCE, 0, len(iptc)) + iptc
    body = b"Photoshop 3.0\0" + resource + bytes(len(iptc) % 2)
    return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body
