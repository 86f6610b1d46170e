"""The module that reads and writes each format. It is imported when the format is first met."""

import contextlib
import importlib
from typing import IO, Protocol, cast

from wgrt.image.formats import Format, check_installed
from wgrt.image.photo import Metadata, Photo, Pixels, Request

# tifffile needs this, and it cannot be imported once the main thread has ended, when a save may
# still be on its way.
with contextlib.suppress(RuntimeError):
    importlib.import_module("concurrent.futures.thread")


class Codec(Protocol):
    def decode(self, data: bytes, request: Request) -> Photo:
        """The pixels may be any view, in either byte order. A bad file may raise anything."""

    def encode(
        self, file: IO[bytes], pixels: Pixels, metadata: Metadata, quality: int
    ) -> list[str]:
        """Writes `(H, W, C)` pixels that the format holds, and names the metadata too large."""


def codec_of(format: Format) -> Codec:
    check_installed(format)
    return cast(Codec, importlib.import_module(f"wgrt.image.{format.name.lower()}"))
