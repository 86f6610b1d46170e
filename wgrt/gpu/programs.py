"""Compiled shaders."""

import heapq
import re
import threading
from collections.abc import Hashable
from typing import Any

from wgrt.errors import ShaderError
from wgrt.gpu import faults, native
from wgrt.gpu.pacing import Rate
from wgrt.language import diagnostics
from wgrt.plan import Binding, Sampler, Shader, TextureBinding
from wgrt.weakmap import WeakKeyMap

_MAX_PROGRAMS = 512
_MAX_LOOP_RATES = 512
# Not the shader's doing. Lines with a bar quote its source, which may say anything.
_DEVICE_FAULT = re.compile(r"(?im)^[^│\n]*(device (is |was |has been )?lost|not enough memory)")
_BUFFER_TYPES = {"read": "read-only-storage", "read_write": "storage", "uniform": "uniform"}
_TEXTURE_ACCESSES = {"read": "read-only", "write": "write-only", "read_write": "read-write"}


class Program:
    def __init__(self, device: Any, shader: Shader, rate: Rate, is_dynamic: bool = True) -> None:
        """With `is_dynamic`, its first uniform has a dynamic offset."""
        self.rate = rate
        # For a user's loops: the time of a workgroup, under each `Loops.key` that has been timed.
        self.loop_rates: dict[Hashable, Rate] = {}
        # The layouts of bindings that wgpu has accepted in a dispatch of this.
        self.tried: set[Hashable] = set()
        # The keys of the cached bind groups that were made for it.
        self.bindings: set[Any] = set()
        uniforms = [each for each in shader.bindings if each.access == "uniform"]
        dynamic = uniforms[0] if uniforms and is_dynamic else None
        self.dynamic_group = None if dynamic is None else dynamic.group
        entries = _layout_entries(shader, dynamic)
        module = native.create_shader_module(device, shader.source, shader.trusted)
        # Explicit, because an automatic layout drops the bindings that a shader does not use.
        self._layouts = [device.create_bind_group_layout(entries=group) for group in entries]
        self.layouts = [native.handle(each) for each in self._layouts]
        layout = device.create_pipeline_layout(bind_group_layouts=self._layouts)
        stage = {
            "module": module,
            "entry_point": shader.entry_point,
            "constants": dict(shader.overrides),
        }
        self.pipeline = device.create_compute_pipeline(layout=layout, compute=stage)
        self.handle = native.handle(self.pipeline)
        self._samplers = {each: _create_sampler(device, each) for each in shader.samplers}
        self.samplers = {state: native.handle(each) for state, each in self._samplers.items()}

    def keep_loop_rate(self, key: Hashable, rate: Rate) -> None:
        self.loop_rates[key] = rate
        if len(self.loop_rates) > _MAX_LOOP_RATES:
            del self.loop_rates[next(iter(self.loop_rates))]


def _layout_entries(shader: Shader, dynamic: Binding | None) -> list[list[dict[str, Any]]]:
    """Those of each group."""
    layouts: dict[tuple[int, int], dict[str, Any]] = {}
    for each in shader.bindings:
        buffer = {"type": _BUFFER_TYPES[each.access], "has_dynamic_offset": each is dynamic}
        layouts[each.group, each.binding] = {"buffer": buffer}
    for texture in shader.textures:
        layouts[texture.group, texture.binding] = _texture_layout(texture)
    for sampler in shader.samplers:
        kind = "filtering" if sampler.filter == "linear" else "non-filtering"
        layouts[sampler.group, sampler.binding] = {"sampler": {"type": kind}}
    groups = max((group + 1 for group, _ in layouts), default=0)
    entries: list[list[dict[str, Any]]] = [[] for _ in range(groups)]
    for (group, binding), layout in layouts.items():
        entries[group].append({"binding": binding, "visibility": "COMPUTE", **layout})
    return entries


def _texture_layout(texture: TextureBinding) -> dict[str, Any]:
    layout = {"view_dimension": texture.dimension}
    if texture.access == "sampled":
        return {"texture": {**layout, "sample_type": texture.holds}}
    access = _TEXTURE_ACCESSES[texture.access]
    return {"storage_texture": {**layout, "access": access, "format": texture.holds}}


def _create_sampler(device: Any, sampler: Sampler) -> Any:
    x, y, z = sampler.edges
    return device.create_sampler(
        address_mode_u=x,
        address_mode_v=y,
        address_mode_w=z,
        mag_filter=sampler.filter,
        min_filter=sampler.filter,
    )


class Programs:
    def __init__(self, device: Any, first_guess: float, is_dynamic: bool) -> None:
        self._device, self._first_guess, self._is_dynamic = device, first_guess, is_dynamic
        self.ready: dict[Shader, Program] = {}
        self._rejected: WeakKeyMap[Shader, str] = WeakKeyMap()

    def compile(self, shader: Shader) -> Program:
        """Any thread may call this, unless the device is OpenGL's."""
        if shader in self._rejected:
            raise ShaderError(self._rejected[shader])
        native.compiling.add(threading.get_ident())
        try:
            return Program(self._device, shader, Rate(self._first_guess), self._is_dynamic)
        except native.GPUError as error:
            if isinstance(error, MemoryError) or _DEVICE_FAULT.search(str(error)):
                raise faults.as_wgrt_error(error) from None
            self._rejected[shader] = diagnostics.explain(str(error), shader)
            raise ShaderError(self._rejected[shader]) from None
        finally:
            native.compiling.discard(threading.get_ident())

    def take_surplus(self) -> list[Program]:
        """Removes those that have gone longest without running."""
        if (surplus := len(self.ready) - _MAX_PROGRAMS) <= 0:
            return []
        oldest = heapq.nsmallest(surplus, self.ready, key=lambda each: self.ready[each].rate.used)
        return [self.ready.pop(shader) for shader in oldest]
