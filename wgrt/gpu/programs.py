"""Compiled shaders, and the bind groups that they have been run with."""

import re
import struct
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import wgpu

from wgrt.errors import ShaderError
from wgrt.gpu import native
from wgrt.gpu.pacing import Rate
from wgrt.gpu.pool import Storage
from wgrt.language import diagnostics
from wgrt.plan import Dispatch, Grid, Shader
from wgrt.weakmap import WeakKeyMap

_MAX_PROGRAMS = 512
_MAX_BOUND = 4096
_MAX_LOOP_RATES = 512
# Not the shader's doing. Lines with a bar quote its source, which may say anything.
_DEVICE_FAULT = re.compile(r"(?im)^[^│\n]*(device (is |was |has been )?lost|not enough memory)")
_BUFFER_TYPES = {"read": "read-only-storage", "read_write": "storage", "uniform": "uniform"}


class Program:
    def __init__(self, device: Any, shader: Shader, rate: Rate) -> None:
        self.rate = rate
        # For a user's loops: the time of a workgroup, under each `Loops.key` that has been timed.
        self.loop_rates: dict[Hashable, Rate] = {}
        # The layouts of bindings that wgpu has accepted in a dispatch of this.
        self.tried: set[Hashable] = set()
        groups = max((binding.group + 1 for binding in shader.bindings), default=0)
        entries: list[list[Any]] = [[] for _ in range(groups)]
        for group, binding, access in shader.bindings:
            buffer = {"type": _BUFFER_TYPES[access]}
            entries[group].append({"binding": binding, "visibility": "COMPUTE", "buffer": buffer})
        module = native.create_shader_module(device, shader.source, shader.trusted)
        # Explicit, because an automatic layout drops the bindings that a shader does not use.
        self.layouts = [device.create_bind_group_layout(entries=group) for group in entries]
        layout = device.create_pipeline_layout(bind_group_layouts=self.layouts)
        stage = {
            "module": module,
            "entry_point": shader.entry_point,
            "constants": dict(shader.overrides),
        }
        self.pipeline = device.create_compute_pipeline(layout=layout, compute=stage)
        self.handle = native.handle(self.pipeline)

    def keep_loop_rate(self, key: Hashable, rate: Rate) -> None:
        self.loop_rates[key] = rate
        if len(self.loop_rates) > _MAX_LOOP_RATES:
            del self.loop_rates[next(iter(self.loop_rates))]


class Bound(NamedTuple):
    """All that recording one dispatch needs."""

    program: Program
    groups: tuple[tuple[int, int], ...]
    storages: tuple[Storage, ...]
    uniforms: tuple[Any, ...]


class Programs:
    def __init__(self, device: Any) -> None:
        self._device = device
        self._device_handle = native.handle(device)
        self._queue = native.handle(device.queue)
        self._programs: OrderedDict[Shader, Program] = OrderedDict()
        self._rejected: WeakKeyMap[Shader, str] = WeakKeyMap()
        self._uniforms: dict[bytes, Any] = {}
        self.bound: dict[Any, Bound] = {}
        self._kept: dict[Any, Bound] = {}

    def find(self, shader: Shader) -> Program | None:
        program = self._programs.get(shader)
        if program is not None:
            self._programs.move_to_end(shader)
        return program

    def compile(self, shader: Shader, rate: Rate) -> Program:
        if shader in self._rejected:
            raise ShaderError(self._rejected[shader])
        try:
            program = self._programs[shader] = Program(self._device, shader, rate)
        except native.GPUError as error:
            if isinstance(error, MemoryError) or _DEVICE_FAULT.search(str(error)):
                raise
            self._rejected[shader] = diagnostics.explain(str(error), shader)
            raise ShaderError(self._rejected[shader]) from None
        if len(self._programs) > _MAX_PROGRAMS:
            _, evicted = self._programs.popitem(last=False)
            for key in [key for key, bound in self.bound.items() if bound.program is evicted]:
                self.forget(key)
        return program

    def bind(
        self, key: Any, program: Program, step: Dispatch, slots: Sequence[Storage], first: Grid
    ) -> Bound:
        """Binds `step` to run from its workgroup `first`, and remembers that under `key`."""
        if len(self.bound) >= _MAX_BOUND:
            for old in list(islice(self.bound, _MAX_BOUND // 8)):
                self.forget(old)
        if len(self._uniforms) >= _MAX_BOUND:
            self._uniforms.clear()
        contents = list(step.uniforms)
        if step.origin is not None:
            origin = (base + offset for base, offset in zip(step.origin, first, strict=True))
            contents[-1] = struct.pack("<4I", *origin, 0) + contents[-1]
        uniforms = tuple(map(self._uniform, contents))
        regions, buffers = iter(step.regions), iter(uniforms)
        entries: list[list[Any]] = [[] for _ in program.layouts]
        for group, binding, access in step.shader.bindings:
            if access == "uniform":
                buffer = next(buffers)
                entries[group].append((binding, buffer, 0, buffer.size))
            else:
                slot, start, stop = next(regions)
                entries[group].append((binding, slots[slot].buffer, start, stop - start))
        groups: list[int] = []
        try:
            for layout, group_entries in zip(program.layouts, entries, strict=True):
                groups.append(native.create_bind_group(self._device_handle, layout, group_entries))
        except native.GPUError:
            for created in groups:
                native.release_bind_group(created)
            raise
        storages = tuple(slots[region.slot] for region in step.regions)
        for storage in storages:
            storage.bindings.add(key)
        bound = self.bound[key] = Bound(program, tuple(enumerate(groups)), storages, uniforms)
        return bound

    def bind_for_good(self, step: Dispatch, slots: Sequence[Storage], rate: Rate) -> Bound:
        """Compiles and binds `step`, outside the caches, until `close`."""
        self.bind(step, Program(self._device, step.shader, rate), step, slots, (0, 0, 0))
        self._kept[step] = self.bound.pop(step)
        return self._kept[step]

    def forget(self, key: Any) -> None:
        bound = self.bound.pop(key)
        for storage in bound.storages:
            storage.bindings.discard(key)
        for _, group in bound.groups:
            native.release_bind_group(group)

    def close(self) -> None:
        self.bound |= self._kept
        self._kept.clear()
        for key in list(self.bound):
            self.forget(key)
        self._uniforms.clear()
        self._programs.clear()

    def _uniform(self, data: bytes) -> Any:
        buffer = self._uniforms.get(data)
        if buffer is None:
            usage = wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_DST
            buffer = self._device.create_buffer(size=len(data), usage=usage)
            native.write_buffer(self._queue, native.handle(buffer), 0, data, len(data))
            self._uniforms[data] = buffer
        return buffer
