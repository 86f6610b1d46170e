"""The bind groups that shaders have been run with."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from wgrt.gpu import native
from wgrt.gpu.pool import Storage
from wgrt.gpu.programs import Program
from wgrt.gpu.uniforms import Place
from wgrt.plan import Dispatch

_MAX_BOUND = 4096


class Bound(NamedTuple):
    """With the offset of its first uniform, all that recording one dispatch needs."""

    program: Program
    # Each group's index, its handle, and how many dynamic offsets it takes.
    groups: tuple[tuple[int, int, int], ...]
    storages: tuple[Storage, ...]
    uniforms: tuple[Place, ...]

    def users(self) -> Iterable[Program | Storage]:
        """What it keeps alive, and so must be forgotten with."""
        return self.program, *self.storages, *[place.page for place in self.uniforms]

    def release(self) -> None:
        for _, group, _ in self.groups:
            native.release_bind_group(group)


def bind(
    device: int,
    program: Program,
    step: Dispatch,
    slots: Sequence[Storage],
    uniforms: tuple[Place, ...],
) -> Bound:
    regions, places = iter(step.regions), iter(uniforms)
    entries: list[list[native.Entry]] = [[] for _ in program.layouts]
    for group, binding, access in step.shader.bindings:
        if access == "uniform":
            page, offset, nbytes = next(places)
            entries[group].append((binding, page.handle, offset, nbytes, 0, 0))
        else:
            slot, start, stop = next(regions)
            entries[group].append((binding, slots[slot].handle, start, stop - start, 0, 0))
    for texture in step.shader.textures:
        view = slots[next(regions).slot].handle
        entries[texture.group].append((texture.binding, 0, 0, 0, 0, view))
    for sampler, handle in program.samplers.items():
        entries[sampler.group].append((sampler.binding, 0, 0, 0, handle, 0))
    groups = []
    try:
        for index, layout in enumerate(program.layouts):
            handle = native.create_bind_group(device, layout, entries[index])
            groups.append((index, handle, int(index == program.dynamic_group)))
    except native.GPUError:
        Bound(program, tuple(groups), (), ()).release()
        raise
    storages = tuple([slots[region.slot] for region in step.regions])
    return Bound(program, tuple(groups), storages, uniforms)


class Bindings:
    def __init__(self) -> None:
        self.bound: dict[Any, Bound] = {}
        # It changes whenever a bind group is released, and so ends the use of kept handles.
        self.epoch = 0

    def keep(self, key: Any, bound: Bound) -> None:
        self.bound[key] = bound
        for user in bound.users():
            user.bindings.add(key)

    def forget(self, keys: Iterable[Any]) -> None:
        for key in list(keys):
            self.epoch += 1
            bound = self.bound.pop(key)
            for user in bound.users():
                user.bindings.discard(key)
            bound.release()

    def forget_surplus(self) -> None:
        if len(self.bound) > _MAX_BOUND:
            self.forget(islice(self.bound, len(self.bound) - _MAX_BOUND * 7 // 8))
