"""PNG files. The decoder sees only the pixels' chunks, so no metadata can cost the picture."""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import PngImagePlugin

from wgrt.errors import LimitError
from wgrt.image.formats import check_size
from wgrt.image.metadata import Losses, read_metadata
from wgrt.image.photo import Metadata, Photo, Pixels, Request
from wgrt.image.pixels import to_pillow
from wgrt.image.png_pixels import PIXEL_CHUNKS, SIGNATURE, chunk, deep_chunks, read_pixels

_COMPRESSION_LEVEL = 2
_MAX_METADATA_BYTES = 64 << 20
_END = chunk(b"IEND", b"")
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
# Hints for showing the old pixels, their date, and the frames of an animation, which are counted.
_STORAGE_CHUNKS = (b"sBIT", b"bKGD", b"hIST", b"sPLT", b"vpAg", b"iDOT", b"tIME", b"fcTL", b"fdAT")
_XMP_KEYWORD = "XML:com.adobe.xmp"
_EXIF_KEYWORDS = ("Raw profile type exif", "Raw profile type APP1")
# Copies of EXIF fields would bring back the old orientation, and the dates are the old file's.
_STALE_TEXT = ("exif:", "date:")
_INCHES_PER_METRE = 1 / 0.0254


def decode(data: bytes, request: Request) -> Photo:
    kind, width, height = struct.unpack_from(">4sII", data, 12)
    if kind != b"IHDR":  # As in the variant that iOS keeps inside apps.
        raise ValueError("it does not start with its header")
    check_size(width, height, request.max_pixels)
    picture: dict[bytes, list[memoryview]] = {kind: [] for kind in PIXEL_CHUNKS}
    others, end = _Ancillary(), len(SIGNATURE)
    for kind, whole in _chunks(data):
        end += len(whole)
        is_intact = zlib.crc32(whole[4:-4]) == int.from_bytes(whole[-4:])
        if kind not in picture:
            others.read(kind, bytes(whole[8:-4]), is_intact)
        elif is_intact:
            picture[kind].append(whole)
        else:
            raise ValueError("the pixel data is truncated, or fails its checksum")
    others.losses.name_trailer(data[end + len(_END) :])
    pixels = read_pixels(picture)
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
    # Pillow has no 16-bit colour, so it only writes the metadata, around one pixel.
    _save(template := io.BytesIO(), np.zeros_like(pixels[:1, :1], np.uint8), metadata)
    header, *rows = deep_chunks(pixels, _COMPRESSION_LEVEL)
    extras = (whole for kind, whole in _chunks(template.getvalue()) if kind not in PIXEL_CHUNKS)
    file.writelines([SIGNATURE, header, *extras, *rows, _END])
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
    start = len(SIGNATURE)
    while start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        if kind == b"IEND":
            return
        yield kind, memoryview(data)[start : start + length + 12]
        start += length + 12
