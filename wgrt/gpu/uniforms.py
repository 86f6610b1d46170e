"""The uniforms' bytes on the device: each distinct value once, packed into a few pages."""

import struct
from collections.abc import Callable, Hashable
from typing import NamedTuple

from wgrt.gpu import native
from wgrt.gpu.pool import Storage
from wgrt.plan import Grid
from wgrt.spec import round_up

_PAGE_BYTES = 256 * 2**10
_MAX_PAGES = 8
# No device needs more, and so a page holds no more values on one than on another.
_LEAST_ALIGNMENT = 256


class Place(NamedTuple):
    page: Storage
    offset: int
    nbytes: int


class Placed(NamedTuple):
    """Where the uniforms of one dispatch are."""

    # The first one's dynamic offset, as wgpu takes it.
    offset: bytes
    # What a bind group refers to, in which one with a dynamic offset starts at zero.
    places: tuple[Place, ...]


class Uniforms:
    def __init__(
        self,
        create: Callable[[int], Storage],
        queue: int,
        alignment: int,
        largest: int,
        is_dynamic: bool,
    ) -> None:
        self._create, self._queue, self._is_dynamic = create, queue, is_dynamic
        self._alignment = max(alignment, _LEAST_ALIGNMENT)
        self._page_bytes = min(_PAGE_BYTES, largest // 4 * 4)
        self._pages: list[Storage] = []
        # How much of the last page has been written, and what is to follow that.
        self._written, self._pending = 0, bytearray()
        self._places: dict[bytes, Place] = {}
        self._placed: dict[Hashable, Placed] = {}

    @property
    def is_full(self) -> bool:
        return len(self._pages) > _MAX_PAGES or len(self._placed) > 4 * len(self._places) + 1024

    def place(self, uniforms: tuple[bytes, ...], origin: Grid | None) -> Placed:
        """The arguments are a `Dispatch`'s. Call `flush` before it is submitted."""
        placed = self._placed.get((uniforms, origin))
        if placed is None:
            contents = list(uniforms)
            if origin is not None:
                contents[-1] = struct.pack("<4I", *origin, 0) + contents[-1]
            places = [self._places.get(data) or self._append(data) for data in contents]
            offset = 0
            if places and self._is_dynamic:
                page, offset, nbytes = places[0]
                places[0] = Place(page, 0, nbytes)
            placed = Placed(struct.pack("I", offset), tuple(places))
            self._placed[uniforms, origin] = placed
        return placed

    def flush(self) -> None:
        if self._pending:
            data, page = bytes(self._pending), self._pages[-1]
            native.write_buffer(self._queue, page.handle, self._written, data, len(data))
            self._written += len(data)
            self._pending.clear()

    def take_pages(self) -> list[Storage]:
        """Forgets every value. No dispatch may be waiting to be submitted."""
        pages, self._pages = self._pages, []
        self._pending.clear()
        self._places.clear()
        self._placed.clear()
        return pages

    def _append(self, data: bytes) -> Place:
        used = self._written + len(self._pending)
        offset = round_up(used, self._alignment)
        if not self._pages or offset + len(data) > self._pages[-1].capacity:
            self.flush()
            self._pages.append(self._create(max(self._page_bytes, len(data))))
            self._written = used = offset = 0
        self._pending += bytes(offset - used) + data
        place = self._places[data] = Place(self._pages[-1], offset, len(data))
        return place
