"""JPEG files."""

import io
import random
import re
import struct
from dataclasses import replace
from typing import IO

from PIL import JpegImagePlugin
from PIL.JpegImagePlugin import JpegImageFile

from wgrt.image.formats import check_size
from wgrt.image.metadata import SIDEWAYS, Losses, read_metadata, stated_info
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import from_pillow, to_pillow, turn_upright
from wgrt.spec import Shape, fit_inside

_FULL_CHROMA_QUALITY = 90
_IPTC_RESOURCE = 0x0404
# Also the resolution, the quality, two thumbnails and a digest of the IPTC data.
_KNOWN_RESOURCES = {_IPTC_RESOURCE, 0x03ED, 0x0406, 0x0409, 0x040C, 0x0425}
_KNOWN_SEGMENTS = (
    *(b"Exif\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0", b"Photoshop 3.0\0"),
    *(b"JFIF", b"JFXX", b"AVI1", b"Adobe", b"Ducky", b"MPF\0"),
)
_SEGMENT_NAMES = {
    b"http://ns.adobe.com/xmp/extension/": "extended XMP data",
    b"urn:iso:std:iso:ts:21496": "the HDR gain map",
    b"JP": "content credentials or other JUMBF data",
}
# A segment holds 65,533 bytes, less the label of what is in it.
_MAX_SEGMENT_BYTES = 65_500
_MAX_PROFILE_BYTES = 255 * _MAX_SEGMENT_BYTES
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
_SCAN, _END = b"\xff\xda", b"\xff\xd9"
# Tables, frames, scans, applications' data and comments.
_SEGMENT_CODES = {*range(0xC0, 0xC8), *range(0xC9, 0xD0), *range(0xDA, 0xF0), 0xFE}
_NOISE = bytes(random.Random(0).choices(range(255), k=256))
# What could follow where a scan was cut, also just before any restart marker.
_CONTINUATION = _NOISE + b"".join(bytes([0xFF, code]) + _NOISE for code in range(0xD0, 0xD8))


def decode(data: bytes, request: Request) -> Photo:
    image = _open(data)
    check_size(*image.size, request.max_pixels)
    end, scans = _find_scans(data)
    is_ended = data.startswith(_END, end)
    losses = Losses()
    _name_losses(image, data[end + len(_END) * is_ended :], losses)
    info = stated_info(image)
    info["comment"] = b"\n".join(body.rstrip(b"\0") for app, body in image.applist if app == "COM")
    metadata, orientation = read_metadata(info, losses)
    metadata = replace(metadata, iptc=info.get("photoshop", {}).get(_IPTC_RESOURCE, b""))

    width, height = image.size
    full_size = (width, height) if orientation in SIDEWAYS else (height, width)
    if not is_ended:
        image = _open_unended(data[:end], scans)
    elif request.fit and (divisor := _divisor(full_size, request.fit)) > 1:
        image.draft(None, (width // divisor, height // divisor))
    photo = losses.photo(*from_pillow(turn_upright(image, orientation), metadata, losses))
    return replace(photo, full_size=full_size)


def _open(data: bytes) -> JpegImageFile:
    # Not `Image.open`, whose own limit on pixels is lower and can only be changed globally.
    return JpegImagePlugin.jpeg_factory(io.BytesIO(data))


def _find_scans(data: bytes) -> tuple[int, list[bytes]]:
    """Where the first picture's data stops, and the header of each of its scans."""
    scans: list[bytes] = []
    at = 2
    while marker := _MARKER.search(data, at):
        at = marker.end()
        if marker[0][1] in _SEGMENT_CODES:
            length = int.from_bytes(data[at : at + 2])
            if marker[0] == _SCAN:
                scans.append(data[at + 2 : at + length])
            at += length
        elif scans:
            return marker.start(), scans
    return len(data), scans


def _open_unended(data: bytes, scans: list[bytes]) -> JpegImageFile:
    """A file with no end marker is whole if no scan is missing and no pixel depends on the rest."""
    image = _open(data + _END)
    finished = {
        (component, coefficient)
        for scan in scans
        if len(scan) > 3 and scan[-1] & 0x0F == 0  # It has the coefficients' lowest bits.
        for component in scan[1:-3:2]
        for coefficient in range(scan[-3], scan[-2] + 1)
    }
    has_all_scans = len(finished) >= 64 * len(image.getbands())
    if not (has_all_scans and image.tobytes() == _open(data + _CONTINUATION + _END).tobytes()):
        raise ValueError("the file is truncated")
    return image


def _name_losses(image: JpegImageFile, trailer: bytes, losses: Losses) -> None:
    # Cameras store their previews as further frames, and phones their gain maps.
    frames = getattr(image, "mpinfo", {}).get(0xB002, [])
    has_gain_map = b"hdrgm:Version" in image.info.get("xmp", b"") or b"gainmap" in trailer
    count = sum("Thumbnail" not in frame["Attribute"]["MPType"] for frame in frames)
    losses.count_frames(count - has_gain_map)
    if has_gain_map:
        losses.dropped.append("the HDR gain map")
    if re.search(rb"\0\0\0.ftyp", trailer, re.DOTALL):
        losses.dropped.append("the video of a motion photo")
    elif not (frames or has_gain_map):
        losses.name_trailer(trailer)
    if image.info.get("photoshop", {}).keys() - _KNOWN_RESOURCES:
        losses.dropped.append("Photoshop's resources")
    for app, body in image.applist:
        if app != "COM" and body.strip(b"\0") and not body.startswith(_KNOWN_SEGMENTS):
            names = (name for label, name in _SEGMENT_NAMES.items() if body.startswith(label))
            losses.dropped.append(next(names, f"an {app} segment"))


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
    left_out = []

    def if_it_fits(name: str, segment: bytes, most: int = _MAX_SEGMENT_BYTES) -> bytes:
        if len(segment) <= most:
            return segment
        left_out.append(f"{name} of {len(segment):,} bytes")
        return b""

    to_pillow(pixels).save(
        file,
        "JPEG",
        quality=quality,
        subsampling="4:4:4" if quality >= _FULL_CHROMA_QUALITY else "4:2:0",
        icc_profile=if_it_fits("a colour profile", metadata.icc_profile, _MAX_PROFILE_BYTES),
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
