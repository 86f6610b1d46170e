"""What one entry point of a user's shader takes: its buffers, textures, uniforms and overrides."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from wgrt.errors import ArgumentError, ShaderError
from wgrt.language import complexity, layout, loops, textures
from wgrt.language.constants import Scope, scalar_name
from wgrt.language.declarations import Declaration, Module
from wgrt.language.expressions import Node
from wgrt.language.layout import SCALARS, Type
from wgrt.language.tokens import LOOPS, Tokens
from wgrt.plan import Binding, Grid, Listing

_ACCESS: dict[tuple[str, ...], Literal["read", "read_write", "uniform"]] = {
    ("storage",): "read",
    ("storage", "read"): "read",
    ("storage", "read_write"): "read_write",
    ("uniform",): "uniform",
}
_BUILTINS = {
    "global_invocation_id": "vec3<u32>",
    "local_invocation_id": "vec3<u32>",
    "workgroup_id": "vec3<u32>",
    "num_workgroups": "vec3<u32>",
    "local_invocation_index": "u32",
    "subgroup_invocation_id": "u32",
    "subgroup_id": "u32",
    "subgroup_size": "u32",
    "num_subgroups": "u32",
}
_STAGES = {"compute", "vertex", "fragment"}
_SAMPLER = Type("sampler", 0, 1, frozenset(), False)


class Resource(NamedTuple):
    name: str
    binding: Binding
    type: Type
    is_used: bool

    @property
    def is_buffer(self) -> bool:
        """Whether it is a storage binding or a uniform."""
        return self.binding.access != "sampler" and not isinstance(self.type, textures.TextureType)


class Override(NamedTuple):
    name: str
    # What a pipeline calls it: its `@id` if it has one.
    key: str
    scalar: str
    is_required: bool
    # None where it depends on other overrides, or only the compiler can evaluate it.
    default: Any


class Reflection:
    """A declaration that only other entry points use is left out."""

    def __init__(self, module: Module, entry_point: str | None) -> None:
        complexity.check_module(module)
        self.module, self._scope = module, Scope(module)
        self.entry = self._entry(entry_point)
        self.used = module.reachable([self.entry.name])
        declarations = module.declarations.values()
        others = module.reachable(d.name for d in declarations if d.attributes.keys() & _STAGES)
        own = [d for d in declarations if d.name in self.used or d.name not in others]
        self.resources = self._resources([d for d in own if d.keyword == "var"])
        self.overrides = tuple(self._override(d) for d in own if d.keyword == "override")
        complexity.check_values(module, self.used)
        if not all(resource.is_buffer for resource in self.resources):
            textures.check_uses(module, self.used)
        functions = [d for d in own if d.keyword == "fn" and d.name in self.used]
        texts = module.tokens.texts
        code = [text for each in functions for text in texts[each.at : each.stop]]
        # The words of the functions that run, and how many tokens those have.
        self.words, self.length = frozenset(code), len(code)
        self.has_loop = not self.words.isdisjoint(LOOPS)
        if not any(module.declarations[name].keyword == "override" for name in self.used):
            self.workgroup({})

    def workgroup(self, overrides: Mapping[str, Any]) -> tuple[Grid, int]:
        """The size of a workgroup, and the bytes of its shared memory."""
        scope, tokens = Scope(self.module, overrides), self.module.tokens
        attribute = self.entry.attributes["workgroup_size"]
        if not 1 <= len(attribute.arguments) <= 3:
            raise tokens.error(attribute.first, "@workgroup_size takes one to three sizes")
        sizes = [scope.integer(node, "a workgroup's size", 1) for node in attribute.arguments]
        x, y, z = [*sizes, 1, 1][:3]
        shared = self.workgroup_variables(overrides).values()
        return (x, y, z), sum(-(-kind.size // 16) * 16 for kind in shared)

    def workgroup_variables(self, overrides: Mapping[str, Any]) -> dict[str, Type]:
        """The variables in workgroup memory."""
        scope = Scope(self.module, overrides)
        return {
            name: scope.type(each.type)
            for name, each in self.module.declarations.items()
            if name in self.used and each.type and each.space == ("workgroup",)
        }

    @cached_property
    def steering(self) -> frozenset[str]:
        """The variables and members that can change how long it loops."""
        return loops.steering_names(self.module, self.used)

    @cached_property
    def sampled_pairs(self) -> frozenset[tuple[str, str]]:
        """The names of each texture and sampler that it is seen to use together."""
        return textures.sampled_pairs(self.module, self.used)

    def builtins(self) -> Iterator[tuple[str, Declaration, Declaration | None]]:
        """Each built-in value that it takes, with its parameter and its member of that, if any."""
        for parameter in self.entry.members:
            struct = self.module.struct(parameter.type.text) if parameter.type else None
            for member in struct.members if struct else [None]:
                holder = member or parameter
                attribute = holder.attributes.get("builtin")
                if attribute is None or len(attribute.arguments) != 1:
                    raise self.module.tokens.error(holder.at, f"{holder.name} needs a @builtin")
                yield attribute.arguments[0].text, parameter, member

    def dimensions(self, size: Grid, likely: int = 1) -> int:
        """How many axes of the grid the shader tells apart, or if that is unclear, `likely`."""
        ids = ("global_invocation_id", "workgroup_id")
        names = {(member or each).name for kind, each, member in self.builtins() if kind in ids}
        by_size = max(axis + 1 for axis in range(3) if size[axis] > 1 or axis < likely)
        texts, last = self.module.tokens.texts, self.entry.stop - 1
        counts = [1 if names & self.words else by_size]
        holders = {each.name for _, each, member in self.builtins() if member}
        for index in range(self.module.tokens.partners[last], last):
            after = texts[index + 1 : index + 3]
            if texts[index] in names and after[0] == "." and re.fullmatch("[xyzrgb]+", after[1]):
                counts += ("xyzrgb".index(letter) % 3 + 1 for letter in after[1])
            elif texts[index] in names or (texts[index] in holders and after[0] != "."):
                # The whole id goes somewhere else, so the workgroup's shape has to tell.
                counts.append(by_size)
        return max(counts)

    def _entry(self, name: str | None) -> Declaration:
        tokens, declarations = self.module.tokens, self.module.declarations.values()
        entries = {
            d.name: d for d in declarations if d.keyword == "fn" and "compute" in d.attributes
        }
        if not entries:
            raise ShaderError(f"{tokens.listing.file}: there is no @compute function")
        if name is None:
            name = next(iter(entries)) if len(entries) == 1 else "main"
        if name not in entries:
            raise ArgumentError(
                f"{tokens.listing.file}: entry_point must be {' or '.join(map(repr, entries))}"
            )
        entry = self.entry = entries[name]
        if "workgroup_size" not in entry.attributes:
            raise tokens.error(entry.at, "a @compute function needs a @workgroup_size")
        if entry.type is not None:
            raise tokens.error(entry.type.at, "a @compute function returns nothing")
        seen = set()
        for builtin, parameter, member in self.builtins():
            holder = member or parameter
            assert holder.type is not None
            if builtin not in _BUILTINS:
                problem = f"unknown @builtin({builtin}); there are {', '.join(_BUILTINS)}"
                raise tokens.error(holder.at, problem)
            if builtin in seen:
                raise tokens.error(holder.at, f"@builtin({builtin}) is taken twice")
            if self._scope.type(holder.type).name != _BUILTINS[builtin]:
                raise tokens.error(holder.type.at, f"{builtin} is a {_BUILTINS[builtin]}")
            seen.add(builtin)
        return entry

    def _resources(self, variables: list[Declaration]) -> tuple[Resource, ...]:
        found: dict[tuple[int, int], Resource] = {}
        for variable in sorted(variables, key=lambda each: each.name not in self.used):
            resource = self._resource(variable)
            if resource is not None:
                first = found.setdefault(resource.binding[:2], resource)
                if first is not resource and resource.is_used:
                    problem = f"{variable.name} has the @group and @binding of {first.name}"
                    raise self.module.tokens.error(variable.at, problem)
        return tuple(found[place] for place in sorted(found))

    def _resource(self, variable: Declaration) -> Resource | None:
        error, is_used = self.module.tokens.error, variable.name in self.used
        if variable.space in (("private",), ("workgroup",)):
            return None
        if variable.space not in _ACCESS or variable.type is None:
            if not is_used:
                return None
            written = variable.type and textures.without_alias(self.module, variable.type)
            if written and textures.is_handle(written) and not variable.space:
                return self._handle(variable, written)
            spaces = "<storage, read>, <storage, read_write>, <uniform>, <workgroup> or <private>"
            raise error(variable.at, f"a variable here needs a type, and is {spaces}")
        kind, access = self._scope.type(variable.type), _ACCESS[variable.space]
        group, number = self._place(variable)
        if "bool" in kind.scalars:
            raise error(variable.type.at, "a buffer cannot hold a bool; use u32")
        if access == "uniform" and (layout.runtime_array(kind) or kind.is_atomic):
            raise error(variable.type.at, "a uniform cannot hold atomics or a runtime-sized array")
        return Resource(variable.name, Binding(group, number, access), kind, is_used)

    def _handle(self, variable: Declaration, written: Node) -> Resource:
        """A texture or a sampler that is used."""
        group, number = self._place(variable)
        if written.text == "sampler":
            return Resource(variable.name, Binding(group, number, "sampler"), _SAMPLER, True)
        kind = textures.texture_type(self.module, self._scope, written)
        binding = Binding(group, number, "read_write" if "write" in kind.access else "read")
        return Resource(variable.name, binding, kind, True)

    def _place(self, variable: Declaration) -> tuple[int, int]:
        group, number = (self._scope.attribute(variable, name, 0) for name in ("group", "binding"))
        if group is None or number is None:
            problem = f"{variable.name} needs a @group and a @binding"
            raise self.module.tokens.error(variable.at, problem)
        return group, number

    def _override(self, declaration: Declaration) -> Override:
        name, scope = declaration.name, self._scope
        try:
            default = scope.constant(declaration) if declaration.value else None
        except ShaderError:
            default = None
        if declaration.type is not None:
            scalar = scope.type(declaration.type).name
        else:
            scalar = self._infer_type(declaration) if default is None else scalar_name(default)
        if scalar not in SCALARS or isinstance(default, np.ndarray | dict):
            raise self.module.tokens.error(declaration.at, "an override is a scalar")
        sources = self.module.reachable(self.module.uses[name])
        is_fixed = all(self.module.declarations[each].keyword != "override" for each in sources)
        number = scope.attribute(declaration, "id", 0)
        return Override(
            name,
            name if number is None else str(number),
            scalar,
            declaration.value is None and name in self.used,
            default.item() if default is not None and is_fixed else None,
        )

    def _infer_type(self, override: Declaration) -> str:
        """The type of an override whose default needs those that have none."""
        unset = {
            each.name: SCALARS.get(self._scope.type(each.type).name, SCALARS["f32"]).type(1)
            for each in map(
                self.module.declarations.__getitem__, self.module.reachable([override.name])
            )
            if each.keyword == "override" and each.type and each.value is None
        }
        try:
            return scalar_name(Scope(self.module, unset).constant(override))
        except ShaderError:
            return "f32"


@lru_cache(64)
def reflect(listing: Listing, entry_point: str | None) -> Reflection:
    return Reflection(Module(Tokens(listing)), entry_point)
