"""The struct `params` of a built-in shader, and its bytes."""

import struct
from collections.abc import Sequence
from typing import Any

from wgrt.spec import ceil_div


def as_divisor(value: int) -> tuple[int, int, int]:
    """`value` as `quotient.wgsl` takes it."""
    shift = (value - 1).bit_length()
    return value, ceil_div(2 ** (31 + shift), value), shift


def _pack(kind: str, value: Any) -> bytes:
    """Integers wrap around, and a vector that is short ends in zeros."""
    if kind == "f32":
        return struct.pack("<f", value)
    if kind == "u32":
        return struct.pack("<I", value % 2**32)
    lanes: Sequence[Any] = as_divisor(value) if kind == "Divisor" else value
    if kind == "vec4f":
        return struct.pack(f"<{len(lanes)}f", *lanes).ljust(16, b"\0")
    return struct.pack(f"<{len(lanes)}I", *[n % 2**32 for n in lanes]).ljust(16, b"\0")


class Uniform:
    """`data` lacks the origin and the zero that open the struct."""

    def __init__(self) -> None:
        # The zero is also padding, since wgpu's OpenGL back end ignores `@size`.
        self.fields = {"origin": "vec3<u32>", "zero": "u32"}
        self.data = b""

    def add(self, name: str, value: Any, kind: str = "u32") -> str:
        """`kind` is u32, f32, vec4u, vec4f or Divisor, or `array<>` of one of the last three."""
        if name in self.fields:
            return f"params.{name}"
        if not kind.startswith("array<"):
            return self.add_bytes(name, _pack(kind, value), "vec4u" if kind == "Divisor" else kind)
        element = kind.removeprefix("array<").removesuffix(">")
        wgsl = "vec4u" if element == "Divisor" else element
        data = b"".join(_pack(element, each) for each in value)
        return self.add_bytes(name, data, f"array<{wgsl}, {len(value)}>")

    def add_bytes(self, name: str, data: bytes, wgsl: str) -> str:
        if name not in self.fields:
            self.data += bytes(-len(self.data) % min(len(data), 16)) + data
            self.fields[name] = wgsl
        return f"params.{name}"
