"""TIFF's directories of tags, which are also EXIF's.

A field stays the type and the bytes that it was stored as. Pillow guesses the type of a camera's
field afresh from its value, and strict readers then skip it.
"""

import struct
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from PIL.ExifTags import IFD

LABEL = b"Exif\0\0"
BYTE, SHORT, LONG, RATIONAL, UNDEFINED = 1, 3, 4, 5, 7
# What `struct` calls one value of each type. 16 to 18 are BigTIFF's, and 129 is EXIF 3's UTF-8.
_CODES = {1: "B", 2: "B", 3: "H", 4: "I", 5: "2I", 6: "b", 7: "B", 8: "h", 9: "i", 10: "2i"}
_CODES |= {11: "f", 12: "d", 13: "I", 16: "Q", 17: "q", 18: "Q", 129: "B"}
_SUBDIRECTORIES = {0: (IFD.Exif, IFD.GPSInfo), IFD.Exif: (IFD.Interop,)}


class Field(NamedTuple):
    type: int
    data: bytes | memoryview


Directory: TypeAlias = dict[int, "Field | Directory"]


@dataclass
class Tags:
    """A file's first directory, with the camera's and the GPS directory inside it."""

    fields: Directory = field(default_factory=dict)
    order: str = "<"
    """Maker notes and UTF-16 comments are in the file's byte order, so it never changes."""
    is_damaged: bool = False

    def number(self, tag: int) -> float | None:
        found = self.fields.get(tag)
        if not isinstance(found, Field) or not found.data:
            return None
        value, *divisor = struct.unpack_from(self.order + _CODES[found.type], found.data)
        return None if divisor == [0] else float(value / (divisor or [1])[0])

    def data(self, tag: int) -> bytes:
        found = self.fields.get(tag)
        return bytes(found.data) if isinstance(found, Field) else b""

    def put(self, tag: int, type: int, *values: float) -> None:
        if type == RATIONAL:
            ratios = (Fraction(float(value)).limit_denominator(10_000) for value in values)
            values = tuple(part for ratio in ratios for part in ratio.as_integer_ratio())
        code = f"{self.order}{len(values)}{_CODES[type][-1]}"
        self.fields[tag] = Field(type, struct.pack(code, *values))

    def to_bytes(self) -> bytes:
        """A TIFF file's header and tags."""
        header = (b"II*\0" if self.order == "<" else b"MM\0*") + struct.pack(f"{self.order}I", 8)
        return header + self._pack(self.fields, len(header))

    def to_exif(self) -> bytes:
        return LABEL + self.to_bytes() if self.fields else b""

    def _pack(self, directory: Directory, start: int) -> bytes:
        entries, values = [struct.pack(f"{self.order}H", len(directory))], bytearray()
        for tag, entry in sorted(directory.items()):
            place = start + 6 + 12 * len(directory) + len(values)
            pointer = struct.pack(f"{self.order}I", place)
            if isinstance(entry, dict):
                values += self._pack(entry, place)
                entry = Field(LONG, pointer)
            is_inline = len(entry.data) <= 4
            if not is_inline:
                values += bytes(entry.data) + bytes(len(entry.data) % 2)
            count, stored = len(entry.data) // _size(entry.type), bytes(entry.data[:4])
            layout = f"{self.order}HHI4s"
            entries += [
                struct.pack(layout, tag, entry.type, count, stored if is_inline else pointer)
            ]
        return b"".join([*entries, bytes(4), values])


def read_tags(data: bytes, start: int | None = None) -> Tags:
    """The tags of an EXIF block, or of the directory at `start` in a TIFF file. It never raises."""
    data = data.removeprefix(LABEL)
    if data[:2] not in (b"II", b"MM") or len(data) < 8:
        return Tags(is_damaged=bool(data))
    tags = Tags(order="<" if data[:2] == b"II" else ">")
    is_big = b"+" in data[2:4]
    count_code, pointer_code = ("Q", "Q") if is_big else ("H", "I")
    width, view = struct.calcsize(f"<{pointer_code}"), memoryview(data)
    # Fields may overlap, and so claim far more than the file has.
    allowance = 2 * len(data)

    def unpack(code: str, at: int) -> tuple[int, ...]:
        return struct.unpack_from(tags.order + code, data, at)

    def read_field(at: int) -> tuple[int, Field | None]:
        nonlocal allowance
        tag, type, count, pointer = unpack(f"HH2{pointer_code}", at)
        size = count * _size(type) if type in _CODES else len(data) + 1
        place = at + 4 + width if size <= width else pointer
        if place + size > len(data) or size > allowance:
            return tag, None
        allowance -= size
        return tag, Field(type, view[place : place + size])

    def read_directory(at: int | None, parent: int) -> Directory:
        found: Directory = {}
        try:
            at = unpack(pointer_code, width)[0] if at is None else at
            first = at + struct.calcsize(f"<{count_code}")
            for index in range(unpack(count_code, at)[0]):
                tag, entry = read_field(first + index * (4 + 2 * width))
                if entry is None:
                    tags.is_damaged = True
                elif tag in _SUBDIRECTORIES.get(parent, ()) and tag not in found:
                    place = int.from_bytes(entry.data[:8], "little" if tags.order == "<" else "big")
                    found[tag] = read_directory(place, tag) if place else {}
                else:
                    found.setdefault(tag, entry)
        except (struct.error, OverflowError):
            tags.is_damaged = True
        return found

    tags.fields = read_directory(start, parent=0)
    return tags


def _size(type: int) -> int:
    return struct.calcsize(f"<{_CODES[type]}")
