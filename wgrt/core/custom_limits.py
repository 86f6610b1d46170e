"""Checks a user's shader against what a device can do, before the driver sees it."""

import math

from wgrt.errors import DTypeError, LimitError, ShapeError, warn
from wgrt.language.reflection import Reflection
from wgrt.language.textures import TextureType
from wgrt.plan import Grid
from wgrt.planning.target import Target
from wgrt.spec import format_bytes

_FEATURES = {
    "subgroups": "subgroup",
    "f16": "shader-f16",
    "f64": "shader-f64",
    "i64": "shader-int64",
    "u64": "shader-int64",
}


def check_device(reflection: Reflection, size: Grid, shared_bytes: int, target: Target) -> None:
    def check(needed: int, what: str, limit: str) -> None:
        if needed > target.limits[limit]:
            raise LimitError(
                f"it needs {needed:,} {what}, past the device's {limit} of {target.limits[limit]:,}"
            )

    for axis, length in zip("xyz", size, strict=True):
        check(
            length, f"invocations along a workgroup's {axis}", f"max-compute-workgroup-size-{axis}"
        )
    check(math.prod(size), "invocations in a workgroup", "max-compute-invocations-per-workgroup")
    check(shared_bytes, "bytes of workgroup memory", "max-compute-workgroup-storage-size")
    used = [resource for resource in reflection.resources if resource.is_used]
    buffers = [resource for resource in used if resource.is_buffer]
    uniforms = [resource for resource in used if resource.binding.access == "uniform"]
    check(len(uniforms), "uniforms", "max-uniform-buffers-per-shader-stage")
    check(len(buffers) - len(uniforms), "storage bindings", "max-storage-buffers-per-shader-stage")
    if target.max_buffers is not None and len(buffers) > target.max_buffers:
        raise LimitError(
            f"it needs {len(buffers)} storage bindings and uniforms together, past "
            f"{target.backend}'s {target.max_buffers}"
        )
    textures = [resource.type for resource in used if isinstance(resource.type, TextureType)]
    sampled = sum(kind.access == "sampled" for kind in textures)
    check(sampled, "sampled textures", "max-sampled-textures-per-shader-stage")
    check(len(textures) - sampled, "storage textures", "max-storage-textures-per-shader-stage")
    check(len(used) - len(buffers) - len(textures), "samplers", "max-samplers-per-shader-stage")
    for name, (group, binding, access), kind, _ in used:
        check(group + 1, f"groups for {name}", "max-bind-groups")
        check(binding + 1, f"binding numbers for {name}", "max-bindings-per-bind-group")
        space = "uniform" if access == "uniform" else "storage"
        check(kind.size, f"bytes for {name}", f"max-{space}-buffer-binding-size")
    scalars = reflection.words.union(reflection.module.enables, *(r.type.scalars for r in used))
    for scalar, feature in _FEATURES.items():
        if scalar in scalars and feature not in target.features:
            raise DTypeError(f"it uses {scalar}, and the device lacks the feature {feature}")


def can_split(reflection: Reflection, target: Target) -> bool:
    """Whether there is room for the uniform that moves a part of the grid to its place."""
    used = [each for each in reflection.resources if each.is_used and each.is_buffer]
    uniforms = sum(resource.binding.access == "uniform" for resource in used)
    has_slot = target.max_buffers is None or len(used) < target.max_buffers
    return has_slot and uniforms < target.limits["max-uniform-buffers-per-shader-stage"]


def check_grid(grid: Grid, size: Grid, is_split: bool, target: Target) -> None:
    longest = target.limits["max-compute-workgroups-per-dimension"]
    if max(grid) > longest and not is_split:
        raise LimitError(
            f"a grid of {grid} is past the device's max-compute-workgroups-per-dimension of "
            f"{longest:,}, and splitting it takes one more uniform than the device has"
        )
    if any(count * length >= 2**32 for count, length in zip(grid, size, strict=True)):
        raise LimitError(
            f"a grid of {grid} workgroups of {size} is past the limit of 2**32 ids along an axis"
        )


def check_not_empty(name: str, nbytes: int) -> None:
    if not nbytes:
        raise ShapeError(f"{name} is empty, and a shader that runs cannot be given that")


def check_binding(name: str, nbytes: int, target: Target) -> None:
    if nbytes > target.max_binding:
        raise LimitError(
            f"{name} has {format_bytes(nbytes)}, past the device's "
            f"max-storage-buffer-binding-size of {target.max_binding:,} bytes, and a "
            "custom kernel cannot be split; submit it on slices"
        )


class LoopWarning:
    """Tells a kernel's user, once, about a driver that ends loops early."""

    def __init__(self, name: str, has_loop: bool) -> None:
        self._name, self._is_due = name, has_loop

    def give(self, target: Target) -> None:
        if not (self._is_due and target.cuts_long_loops):
            return
        self._is_due = False
        warn(
            f"{self._name}: this kernel has a loop, and this driver silently ends an invocation's "
            "loops after 65,535 turns in all; Mesa 26 and GPUs do not"
        )
