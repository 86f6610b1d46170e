"""The container that AVIF and HEIC share: what their decoders do not report of it."""

import struct
from collections.abc import Iterator
from dataclasses import replace

from wgrt.image.metadata import Losses
from wgrt.image.photo import Metadata

# As ITU-T H.273 numbers them. 2 is "unspecified", and viewers show video's curves as sRGB's.
_SRGB_PRIMARIES, _SRGB_CURVES = (0, 1, 2), (0, 1, 2, 6, 13)
_STORAGE_BOXES = (b"ftyp", b"etyp", b"meta", b"mini", b"moov", b"mdat", b"free", b"skip", bytes(4))


def properties_of(data: bytes) -> list[tuple[bytes, memoryview]]:
    """The kind and body of the images' properties. Writers put the main image's first."""
    boxes = list(_boxes(memoryview(data)))
    for container, header_bytes in ((b"meta", 4), (b"iprp", 0), (b"ipco", 0)):
        boxes = [
            box for kind, body in boxes if kind == container for box in _boxes(body[header_bytes:])
        ]
    return boxes


def name_losses(data: bytes, losses: Losses) -> None:
    boxes = dict(_boxes(memoryview(data)))
    for kind in boxes:
        if kind == b"mpvd":
            losses.dropped.append("the video of a motion photo")
        elif kind not in _STORAGE_BOXES:
            losses.dropped.append(f"the {kind.decode() if kind.isalnum() else 'unknown'} box")
    if b"tmap" in bytes(boxes[b"ftyp"]):
        losses.dropped.append("the HDR gain map")
    for kind, body in properties_of(data):
        purpose = bytes(body[4:]).partition(b"\0")[0]
        if kind == b"auxC" and not purpose.endswith((b":alpha", b":auxid:1")):
            is_gain_map = b"gainmap" in purpose
            losses.dropped.append("the HDR gain map" if is_gain_map else "depth maps or masks")


def with_colour_space(metadata: Metadata, data: bytes) -> Metadata:
    """Adds primaries and a curve other than sRGB's, which PNG states with the same numbers."""
    for kind, body in properties_of(data):
        if kind == b"colr" and bytes(body[:4]) == b"nclx" and not metadata.icc_profile:
            primaries, curve = struct.unpack_from(">xBxB", body, 4)
            if primaries in _SRGB_PRIMARIES and curve in _SRGB_CURVES:
                break
            return replace(metadata, png_colour={b"cICP": bytes([primaries, curve, 0, 1])})
    return metadata


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        size, kind = struct.unpack_from(">I4s", data)
        start, end = (16, int.from_bytes(data[8:16])) if size == 1 else (8, size or len(data))
        yield kind, data[start:end]
        data = data[max(start, end) :]
