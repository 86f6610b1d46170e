"""Runs a dispatch that binds textures.

Plans know only buffers. A texture is taken from the pool for one dispatch: it is filled from its
buffer before the first workgroup, and if it is written it is emptied there after the last.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import wgpu

from wgrt.gpu import faults, native, pacing
from wgrt.gpu.backend import Observer
from wgrt.gpu.batch import Batch
from wgrt.gpu.dispatching import Dispatcher
from wgrt.gpu.pool import Pool, Storage
from wgrt.plan import Dispatch, Region, Texture
from wgrt.spec import ceil_div, round_up

_USAGE = wgpu.TextureUsage
# A longer copy is recorded in pieces, between which a command buffer may end.
_PIECE_BYTES = 16 * 2**20


class TextureStorage(Storage):
    """Its `buffer` and `handle` are the view that shaders bind."""

    __slots__ = ("texture",)

    def __init__(self, device: Any, spec: Texture) -> None:
        usage = (
            _USAGE.STORAGE_BINDING | _USAGE.COPY_SRC if spec.is_storage else _USAGE.TEXTURE_BINDING
        )
        self.texture = device.create_texture(
            size=spec.size,
            dimension=spec.dimension.removesuffix("-array"),
            format=spec.format,
            usage=usage | _USAGE.COPY_DST,
        )
        view = self.texture.create_view(dimension=spec.dimension)
        super().__init__(view, native.handle(view), spec.nbytes, mappable=False)
        self.kind = spec


class _Run:
    """One dispatch, from its first copy to its last."""

    def __init__(self, step: Dispatch, slots: list[Storage], textures: list[Storage]) -> None:
        self.textures = textures
        first = len(step.regions) - len(textures)
        # For the dispatcher, the textures have slots of their own, in place of their buffers.
        self._slots = slots + textures
        own = (Region(slot, 0, 0) for slot in range(len(slots), len(self._slots)))
        self._step = replace(step, regions=(*step.regions[:first], *own), textures=())
        self._workgroups_done, self._is_dispatched = 0, False
        self._buffers = [slots[region.slot] for region in step.regions[first:]]
        self._fills: list[native.TexelCopy] = []
        self._drains: list[native.TexelCopy] = []
        for binding, spec, region, texture in zip(
            step.shader.textures, step.textures, step.regions[first:], textures, strict=True
        ):
            assert isinstance(texture, TextureStorage)
            pieces = list(_pieces(spec, slots[region.slot], region.start, texture))
            self._fills += pieces
            self._drains += pieces if binding.is_written else ()

    def record(
        self, dispatcher: Dispatcher, batch: Batch, limit: float, observer: Observer | None
    ) -> bool:
        """Goes on until the batch holds `limit` seconds. Returns whether all is in."""
        for buffer in self._buffers:
            buffer.batch = batch.number
        while self._fills or not self._is_dispatched or self._drains:
            if self._fills:
                _record_copy(batch, self._fills.pop(), to_texture=True)
            elif not self._is_dispatched:
                self._workgroups_done = dispatcher.record(
                    batch, self._step, self._slots, self._workgroups_done, observer
                )
                if self._workgroups_done:
                    return False
                self._is_dispatched = True
            else:
                _record_copy(batch, self._drains.pop(), to_texture=False)
            if batch.seconds >= limit:
                break
        return self._is_dispatched and not self._drains


class TextureRuns:
    def __init__(self, device: Any, dispatcher: Dispatcher, pool: Pool, is_software: bool) -> None:
        self._device, self._dispatcher, self._pool = device, dispatcher, pool
        self._is_software = is_software
        # Those that are under way, each by the identity of its job's slots.
        self._runs: dict[int, _Run] = {}

    def record(
        self,
        batch: Batch,
        step: Dispatch,
        slots: list[Storage],
        is_started: bool,
        observer: Observer | None,
    ) -> bool:
        """Returns whether all of `step` is now in."""
        if is_started:
            run = self._runs.pop(id(slots))
        else:
            run = _Run(step, slots, self._acquire(step.textures))
        is_over, limit = True, pacing.BATCH_SECONDS if is_started else pacing.CUT_SECONDS
        try:
            is_over = run.record(self._dispatcher, batch, limit, observer)
        finally:
            if is_over:
                self._give_back(run.textures)
            else:
                self._runs[id(slots)] = run
        return is_over

    def stand_in(self, spec: Texture) -> Storage:
        """The smallest of its kind, outside the pool. On OpenGL, one layer is not an array."""
        return self._create(spec._replace(size=(1, 1, min(spec.size[2], 2))))

    def _create(self, spec: Texture) -> Storage:
        if self._is_software:
            faults.check_host_memory(spec.nbytes)
        try:
            return TextureStorage(self._device, spec)
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None

    def _acquire(self, specs: Sequence[Texture]) -> list[Storage]:
        textures: list[Storage] = []
        try:
            for spec in specs:
                create = partial(self._create, spec)
                textures.append(self._pool.acquire_kind(spec, spec.nbytes, create))
        except BaseException:
            self._give_back(textures)
            raise
        return textures

    def _give_back(self, textures: Sequence[Storage]) -> None:
        # The next run then gets each in the same place, and needs no new bind group.
        for texture in reversed(textures):
            self._pool.give_back(texture)


def _pieces(
    spec: Texture, buffer: Storage, start: int, texture: TextureStorage
) -> Iterator[native.TexelCopy]:
    """Whole layers, or where one is too long, bands of its rows."""
    (width, height, depth), pitch = spec.size, spec.pitch
    # Two rows are a multiple of `TEXEL_COPY_ALIGNMENT`.
    rows = min(round_up(ceil_div(_PIECE_BYTES, pitch), 2), height)
    layers = max(_PIECE_BYTES // (pitch * height), 1)
    for z, y in product(range(0, depth, layers), range(0, height, rows)):
        size = width, min(rows, height - y), min(layers, depth - z)
        offset = start + (z * height + y) * pitch
        yield native.TexelCopy(
            buffer.handle, offset, pitch, native.handle(texture.texture), (0, y, z), size
        )


def _record_copy(batch: Batch, copy: native.TexelCopy, to_texture: bool) -> None:
    batch.encoder.copy_texels(copy, to_texture)
    batch.seconds += copy.pitch * copy.size[1] * copy.size[2] * pacing.SECONDS_PER_BYTE
