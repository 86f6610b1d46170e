"""PNG files. Pillow has no mode for 16-bit colour, so that depth takes some extra steps."""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO

import numpy as np
from PIL import PngImagePlugin

from wgrt.image.formats import check_size
from wgrt.image.metadata import frames_warning, read_metadata, upright
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import add_low_bytes, decode_as, from_pillow, to_pillow, white_level

_COMPRESSION_LEVEL = 2
_BAND_BYTES = 1 << 20
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By the number of channels.
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_SRGB_CODE_POINTS = bytes([1, 13, 0, 1])
_SRGB_VALUES = {
    b"gAMA": [45455],
    b"cHRM": [31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000],
}
_XMP_KEYWORD = "XML:com.adobe.xmp"
# Copies of XMP and EXIF would bring back the old orientation, and the dates are the old file's.
_STALE_TEXT = (_XMP_KEYWORD, "Raw profile type exif", "Raw profile type APP1", "exif:", "date:")
_UP_FILTER = 2


def decode(data: bytes, request: Request) -> Photo:
    # Not `Image.open`, whose own limit on pixels is lower and can only be changed globally.
    image = PngImagePlugin.PngImageFile(io.BytesIO(data))
    check_size(*image.size, request.max_pixels)
    warnings = frames_warning(image.n_frames)
    # Pillow's decoder skips the checksums of the pixel data; `_chunks` does not.
    chunks = {
        kind: bytes(body) for kind, body in _chunks(data) if kind in (b"IHDR", *_COLOUR_CHUNKS)
    }
    depth, colour_type = chunks.pop(b"IHDR")[8:10]

    if depth == 16 and colour_type == _COLOUR_TYPES[2]:
        pixels = decode_as(image, lambda _: "RGBA").view(">u2")  # The four bytes, untouched.
    else:
        pixels, _ = from_pillow(image, Metadata(), warnings)
        if depth == 16 and pixels.ndim == 3:
            pixels = add_low_bytes(pixels, PngImagePlugin.PngImageFile(io.BytesIO(data)))
    if "transparency" in image.info and colour_type in (_COLOUR_TYPES[1], _COLOUR_TYPES[3]):
        pixels = _add_alpha(pixels, np.array(image.info["transparency"]), depth)

    # After the pixels, because metadata may follow them in the file.
    metadata, orientation = read_metadata(image.getexif, image.info, warnings)
    text = {key: str(value) for key, value in image.text.items() if not key.startswith(_STALE_TEXT)}
    metadata = replace(metadata, text=text, png_colour=chunks)
    return Photo(upright(pixels, orientation), tuple(warnings), metadata)


def _add_alpha(pixels: Pixels, transparent: Pixels, depth: int) -> Pixels:
    """Make the one colour that a tRNS chunk names transparent."""
    if depth < 8 and transparent < 2**depth:
        transparent = transparent * (255 // (2**depth - 1))  # As the pixels were scaled.
    alpha = (np.atleast_3d(pixels) != transparent).any(axis=2).astype(pixels.dtype)
    alpha *= white_level(pixels.dtype)
    return np.dstack([pixels, alpha])


def is_srgb(colour_chunks: Mapping[bytes, bytes]) -> bool:
    """Whether these chunks say nothing, or what a viewer assumes without them."""
    if b"cICP" in colour_chunks:
        return colour_chunks[b"cICP"] == _SRGB_CODE_POINTS
    return b"sRGB" in colour_chunks or all(
        len(body) == 4 * len(_SRGB_VALUES[kind])
        and np.allclose(np.frombuffer(body, ">u4"), _SRGB_VALUES[kind], rtol=0.01)
        for kind, body in colour_chunks.items()
    )


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    """Write the image, and return the names of the metadata left out."""
    if pixels.dtype == np.uint8:
        _save(file, pixels, metadata)
    else:
        # Pillow writes the metadata around a one-pixel picture, which is then replaced.
        height, width, channels = pixels.shape
        template = io.BytesIO()
        _save(template, np.zeros((1, 1, channels), np.uint8), metadata)
        file.write(_SIGNATURE)
        header = struct.pack(">IIBB3x", width, height, 16, _COLOUR_TYPES[channels])
        _write_chunk(file, b"IHDR", header)
        for kind, body in _chunks(template.getvalue()):
            if kind not in (b"IHDR", b"IDAT"):
                _write_chunk(file, kind, bytes(body))
        for compressed in _compress_16_bit(pixels):
            _write_chunk(file, b"IDAT", compressed)
        _write_chunk(file, b"IEND", b"")
    return ["IPTC data"] if metadata.iptc else []


def _save(file: IO[bytes], pixels: Pixels, metadata: Metadata) -> None:
    chunks = PngImagePlugin.PngInfo()
    for kind, body in metadata.png_colour.items():
        chunks.add(kind, body)
    for keyword, text in metadata.text.items():
        chunks.add_text(keyword, text)
    if metadata.xmp:
        chunks.add_itxt(_XMP_KEYWORD, metadata.xmp)
    to_pillow(pixels).save(
        file,
        "PNG",
        compress_level=_COMPRESSION_LEVEL,
        pnginfo=chunks,
        icc_profile=metadata.icc_profile,
        exif=metadata.exif,
        dpi=metadata.dpi,
    )


def _compress_16_bit(pixels: Pixels) -> Iterator[bytes]:
    compressor = zlib.compressobj(_COMPRESSION_LEVEL)
    above = np.zeros((1, pixels[0].nbytes), np.uint8)
    band_rows = max(1, _BAND_BYTES // above.size)
    for top in range(0, len(pixels), band_rows):
        band = np.ascontiguousarray(pixels[top : top + band_rows], ">u2")
        rows = band.reshape(len(band), -1).view(np.uint8)
        filtered = np.insert(np.diff(rows, axis=0, prepend=above), 0, _UP_FILTER, axis=1)
        above = rows[-1:]
        if compressed := compressor.compress(filtered.tobytes()):
            yield compressed
    yield compressor.flush()


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and body of each chunk before IEND."""
    view = memoryview(data)
    start = len(_SIGNATURE)
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IEND":
            return
        end = start + 8 + length
        if end + 4 > len(data):
            raise ValueError("the file is truncated")
        if kind == b"IDAT" and zlib.crc32(view[start + 4 : end]) != int.from_bytes(
            view[end : end + 4]
        ):
            raise ValueError("the pixel data fails its checksum")
        yield kind, view[start + 8 : end]
        start = end + 4


def _write_chunk(file: IO[bytes], kind: bytes, body: bytes) -> None:
    file.write(len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4))
