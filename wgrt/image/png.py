"""PNG files. libpng sees only the chunks of the pixels, so no metadata can cost the picture."""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import PngImagePlugin

from wgrt.errors import LimitError
from wgrt.image.formats import PNG, check_size
from wgrt.image.metadata import Losses, read_metadata
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import to_pillow

_COMPRESSION_LEVEL = 2
_MAX_METADATA_BYTES = 64 << 20
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
# Hints for showing the old pixels, their date, and the frames of an animation, which are counted.
_STORAGE_CHUNKS = (b"sBIT", b"bKGD", b"hIST", b"sPLT", b"tIME", b"iDOT", b"fcTL", b"fdAT")
_XMP_KEYWORD = "XML:com.adobe.xmp"
_EXIF_KEYWORDS = ("Raw profile type exif", "Raw profile type APP1")
# Copies of EXIF fields would bring back the old orientation, and the dates are the old file's.
_STALE_TEXT = ("exif:", "date:")
_INCHES_PER_METRE = 1 / 0.0254


def decode(data: bytes, request: Request) -> Photo:
    width, height = struct.unpack_from(">II", data, 16)
    check_size(width, height, request.max_pixels)
    if max(width, height) > PNG.max_side:
        raise LimitError(f"{width}x{height} pixels is past PNG's limit of {PNG.max_side:,} a side")
    picture: list[bytes | memoryview] = [_SIGNATURE]
    others = _Ancillary()
    for kind, chunk in _chunks(data):
        is_intact = zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
        if kind not in _PIXEL_CHUNKS:
            others.read(kind, bytes(chunk[8:-4]), is_intact)
        elif is_intact:
            picture.append(chunk)
        else:
            raise ValueError("the pixel data is truncated, or fails its checksum")
    pixels = imagecodecs.png_decode(b"".join([*picture, _chunk(b"IEND", b"")]))
    metadata, orientation = read_metadata(others.info, others.losses)
    metadata = replace(metadata, text=others.text, png_colour=others.colour)
    return others.losses.photo(pixels, metadata, orientation)


class _Ancillary:
    """What the chunks other than the pixels' say."""

    def __init__(self) -> None:
        self.info: dict[str, Any] = {}
        self.text: dict[str, str] = {}
        self.colour: dict[bytes, bytes] = {}
        self.losses = Losses()
        self._allowance = _MAX_METADATA_BYTES

    def read(self, kind: bytes, body: bytes, is_intact: bool) -> None:
        name = f"{kind.decode() if kind.isalpha() else 'unknown'} chunk"
        try:
            if not is_intact:
                raise ValueError
            if not self._take(kind, body):
                self.losses.dropped.append(f"the {name}")
        except LimitError:
            self.losses.dropped.append(f"the {name}, past {_MAX_METADATA_BYTES >> 20} MiB")
        except (ValueError, IndexError, struct.error, zlib.error):
            self.losses.dropped.append(f"a damaged {name}")

    def _take(self, kind: bytes, body: bytes) -> bool:
        keyword, _, rest = body.partition(b"\0")
        match kind:
            case b"iCCP":
                self.info["icc_profile"] = self._inflate(rest[1:])
            case b"eXIf":
                self.info["exif"] = body
            case b"pHYs":
                *density, is_metric = struct.unpack(">IIB", body)
                if is_metric:
                    self.info["dpi"] = tuple(each / _INCHES_PER_METRE for each in density)
            case b"acTL":
                self.losses.count_frames(int.from_bytes(body[:4]))
            case b"tEXt":
                self._take_text(keyword, rest, "latin-1")
            case b"zTXt":
                self._take_text(keyword, self._inflate(rest[1:]), "latin-1")
            case b"iTXt":
                _, _, text = rest[2:].split(b"\0", 2)
                self._take_text(keyword, self._inflate(text) if rest[0] else text, "utf-8")
            case _ if kind in _COLOUR_CHUNKS:
                self.colour[kind] = body
            case _:
                return kind in _STORAGE_CHUNKS
        return True

    def _take_text(self, name: bytes, text: bytes, encoding: str) -> None:
        keyword = name.decode("latin-1")
        if keyword == _XMP_KEYWORD:
            self.info["xmp"] = text
        elif keyword in _EXIF_KEYWORDS:  # ImageMagick's: a name, a length, then hexadecimal.
            self.info.setdefault("exif", bytes.fromhex(text.split(maxsplit=2)[2].decode()))
        elif keyword and not keyword.startswith(_STALE_TEXT):
            self.text[keyword] = text.decode(encoding)

    def _inflate(self, compressed: bytes) -> bytes:
        inflater = zlib.decompressobj()
        contents = inflater.decompress(compressed, max(self._allowance, 0) + 1)
        self._allowance -= len(contents)
        if not inflater.eof:
            raise LimitError if self._allowance < 0 else ValueError
        return contents


def encode(file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int) -> list[str]:
    if pixels.dtype == np.uint8:
        _save(file, pixels, metadata)
        return []
    # Pillow has no 16-bit colour, so it writes the metadata around one pixel, and libpng the rest.
    _save(template := io.BytesIO(), np.zeros_like(pixels[:1, :1], np.uint8), metadata)
    # imagecodecs wants the usual stride even for an axis of length 1, which NumPy leaves free.
    dense = pixels.ravel().reshape(pixels.shape)
    picture = imagecodecs.png_encode(dense, _COMPRESSION_LEVEL, filter=imagecodecs.PNG.FILTER.UP)
    header, *rows = (chunk for _, chunk in _chunks(bytes(picture)))
    extras = (chunk for kind, chunk in _chunks(template.getvalue()) if kind not in _PIXEL_CHUNKS)
    file.writelines([_SIGNATURE, header, *extras, *rows, _chunk(b"IEND", b"")])
    return []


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


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The kind of each chunk before IEND, and as much of the whole chunk as the file has."""
    start = len(_SIGNATURE)
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IEND":
            return
        yield kind, memoryview(data)[start : start + length + 12]
        start += length + 12


def _chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)
