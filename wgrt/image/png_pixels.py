"""The pixels of a PNG file, and the chunks that they are stored in."""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import cast

import imagecodecs
import numpy as np
from PIL import Image, PngImagePlugin

from wgrt.core.pictures import samples_of
from wgrt.image.photo import Pixels
from wgrt.image.pixels import white_level

SIGNATURE = b"\x89PNG\r\n\x1a\n"
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_GREY, _RGB, _PALETTE, _GREY_ALPHA, _RGBA = 0, 2, 3, 4, 6
_CHANNELS = {_GREY: 1, _GREY_ALPHA: 2, _RGB: 3, _RGBA: 4}
_HEADER = struct.Struct(">IIBB2xB")
_UP_FILTER = 2
_CHUNK_BYTES = 1 << 20


def chunk(kind: bytes, body: bytes | memoryview) -> bytes:
    checksum = zlib.crc32(body, zlib.crc32(kind))
    return b"".join([len(body).to_bytes(4), kind, body, checksum.to_bytes(4)])


def read_pixels(chunks: Mapping[bytes, list[memoryview]]) -> Pixels:
    """Takes the whole chunks of each kind in `PIXEL_CHUNKS`."""
    header, palette, clear = (
        bytes(chunks[kind][0][8:-4]) if chunks[kind] else b"" for kind in PIXEL_CHUNKS[:3]
    )
    colour_type = _HEADER.unpack(header)[3]
    if colour_type == _PALETTE and not palette:
        raise ValueError("its palette is missing")
    # libpng ignores transparency that is out of order or too long, and the picture turns opaque.
    clear = clear[: {_GREY: 2, _RGB: 6, _PALETTE: len(palette) // 3}.get(colour_type, 0)]
    bodies = {b"IHDR": header, b"PLTE": palette, b"tRNS": clear}
    start = SIGNATURE + b"".join(chunk(kind, body) for kind, body in bodies.items() if body)
    try:
        return imagecodecs.png_decode(b"".join([start, *chunks[b"IDAT"], chunk(b"IEND", b"")]))
    except imagecodecs.PngError:
        stream = b"".join(each[8:-4] for each in chunks[b"IDAT"])
        return _read_with_pillow(start, header, clear, stream)


def _read_with_pillow(start: bytes, header: bytes, clear: bytes, stream: bytes) -> Pixels:
    """For whole pixels that libpng refuses: a side past 1,000,000, or a badly wrapped stream."""
    width, height, depth, colour_type, interlace = _HEADER.unpack(header)
    most = (width * depth // 2 + 4) * height + 16  # Four channels, interlaced.
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    rows = inflater.decompress(stream[2:], most)
    if not zlib.adler32(rows).to_bytes(4).startswith(inflater.unused_data[:4]):
        raise ValueError("the pixel data fails its checksum")
    # It is left without an end, after which Pillow would take missing rows for black.
    wrapper = zlib.compressobj(0)
    stream = wrapper.compress(rows) + wrapper.flush(zlib.Z_SYNC_FLUSH)

    def read_as(mode: str, layout: str) -> Pixels:
        return np.asarray(Image.frombytes(mode, (width, height), stream, "zip", layout, interlace))

    if depth < 16 or colour_type == _GREY:
        image = PngImagePlugin.PngImageFile(io.BytesIO(b"".join([start, *_in_chunks(stream)])))
        if colour_type != _PALETTE:
            image.info.pop("transparency", None)
        pixels = samples_of(image)
    elif colour_type == _GREY_ALPHA:
        pixels = read_as("RGBA", "RGBA").view(">u2").astype(np.uint16)
    else:
        # Pillow keeps the high bytes, which in the other byte order are the low ones.
        mode = "RGBA"[: _CHANNELS[colour_type]]
        high, low = (read_as(mode, f"{mode};16{order}") for order in "BL")
        pixels = high.astype(np.uint16) << 8 | low
    if colour_type == _PALETTE or not clear:
        return pixels
    white, largest = white_level(pixels.dtype), 2**depth - 1
    colour = (np.frombuffer(clear, ">u2") & largest) * (white // largest)
    is_shown = (np.atleast_3d(pixels) != colour).any(axis=2)
    return np.dstack([pixels, is_shown.astype(pixels.dtype) * white])


def deep_chunks(pixels: Pixels, level: int) -> Iterator[bytes]:
    """The header and then the data of 16-bit pixels, at any size, unlike libpng."""
    height, width, channels = pixels.shape
    (colour_type,) = (type for type, count in _CHANNELS.items() if count == channels)
    yield chunk(b"IHDR", _HEADER.pack(width, height, 16, colour_type, 0))
    rows = pixels.astype(">u2", order="C").reshape(height, -1).view(np.uint8)
    filtered = np.insert(rows, 0, _UP_FILTER, axis=1)
    filtered[1:, 1:] -= rows[:-1]
    yield from _in_chunks(imagecodecs.deflate_encode(cast(bytes, filtered.ravel()), level))


def _in_chunks(stream: bytes | bytearray) -> Iterator[bytes]:
    for at in range(0, len(stream), _CHUNK_BYTES):
        yield chunk(b"IDAT", memoryview(stream)[at : at + _CHUNK_BYTES])
