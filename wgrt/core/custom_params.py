"""A custom kernel's keyword parameters: its uniforms' fields and its overrides."""

import difflib
import inspect
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from wgrt.core import arguments
from wgrt.errors import ArgumentError
from wgrt.language import layout, opengl
from wgrt.language.layout import Member, Struct, Type
from wgrt.language.reflection import Reflection, Resource
from wgrt.planning.tensor import Tensor
from wgrt.spec import round_up

REQUIRED = inspect.Parameter.empty
_PADDING = re.compile(r"(?i)_\w*|pad(ding)?[\d_]*")


def check_names(names: Collection[str], options: Collection[str]) -> None:
    for name in names:
        if name in options:
            raise ArgumentError(
                f"the parameter {name!r} clashes with the option {name}= of a call; rename it"
            )


def match_arguments(
    names: Sequence[str],
    defaults: Mapping[str, Any],
    inputs: Sequence[Any],
    params: Mapping[str, Any],
    hint: str = "",
) -> tuple[list[Any], dict[str, Any]]:
    """A call's inputs in the order of `names`, and its parameters with their defaults."""
    for name, value in params.items():
        if name in names[: len(inputs)]:
            raise ArgumentError(f"the input {name} is given twice")
        if name not in names and name not in defaults:
            near = difflib.get_close_matches(name, [*names, *defaults], 1)
            known = f"it takes {', '.join(defaults) or 'none'}"
            raise ArgumentError(
                f"unknown parameter {name!r}; {f'did you mean {near[0]!r}?' if near else known}"
            )
        if name in defaults and any(arguments.find_all(value, Tensor)):
            raise ArgumentError(f"{name} must be a plain value, not a buffer")
    given = [*inputs, *(params[name] for name in names[len(inputs) :] if name in params)]
    if len(given) != len(names):
        takes = f"{len(names)} input{'s' * (len(names) > 1)} ({', '.join(names)})"
        raise ArgumentError(f"it takes {takes if names else 'no inputs'}, not {len(given)}{hint}")
    values = {name: params.get(name, default) for name, default in defaults.items()}
    if missing := [name for name, value in values.items() if value is REQUIRED]:
        raise ArgumentError(f"missing parameter {', '.join(map(repr, missing))}")
    return given, values


class Parameters:
    def __init__(self, reflection: Reflection) -> None:
        self._overrides = reflection.overrides
        self.uniforms = [r for r in reflection.resources if r.binding.access == "uniform"]
        names = [r.name for r in reflection.resources if r.binding.access == "read"]
        names += (override.name for override in self._overrides)
        counts = Counter(names + [m.name for r in self.uniforms for m in _members(r, r.type)])
        # A struct with a field whose name is taken is one parameter, under the variable's name.
        self._whole: set[str] = set()
        self.defaults: dict[str, Any] = {}
        for uniform in self.uniforms:
            spare = {
                member.name
                for member in _members(uniform, uniform.type)
                if _PADDING.fullmatch(member.name) and member.name not in reflection.words
            }
            if any(counts[m.name] > 1 and m.name not in spare for m in self._fields(uniform)):
                self._whole.add(uniform.name)
            for name, _, _ in self._fields(uniform):
                self.defaults[name] = REQUIRED if uniform.is_used and name not in spare else None
        for override in self._overrides:
            self.defaults[override.name] = REQUIRED if override.is_required else override.default
        check_names(self.defaults, ("out", "threads", "workgroups"))

    def pack(self, uniform: Resource, values: Mapping[str, Any], is_opengl: bool) -> bytes:
        kind = opengl.std140(uniform.type) if is_opengl else uniform.type
        data = bytearray(round_up(max(kind.size, uniform.type.size), 16))
        for name, member, offset in self._fields(uniform, kind):
            if values[name] is not None or self.defaults[name] is REQUIRED:
                layout.pack(member, values[name], name, data, offset)
        return bytes(data)

    def pack_fields(
        self, uniform: Resource, values: Mapping[str, Any], names: Collection[str]
    ) -> list[bytes]:
        """The bytes of the uniform's members that are among `names`, or of all of a plain one."""
        if not uniform.is_used or uniform.name not in names:
            return []
        data = self.pack(uniform, values, is_opengl=False)
        if not isinstance(uniform.type, Struct):
            return [data]
        members = (member for member in uniform.type.members if f".{member.name}" in names)
        return [data[offset : offset + kind.size] for _, kind, offset in members]

    def changed_overrides(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The overrides that differ from their defaults."""
        changed = {}
        for name, _, scalar, is_required, default in self._overrides:
            if values[name] is not None or is_required:
                number = layout.as_number(values[name], scalar, name)
                if not math.isfinite(number.item()):
                    raise ArgumentError(f"{name} is an override and must be finite, not {number}")
                if repr(number.item()) != repr(default):
                    changed[name] = number
        return changed

    def _fields(self, uniform: Resource, kind: Type | None = None) -> tuple[Member, ...]:
        kind = kind or uniform.type
        if uniform.name in self._whole:
            return (Member(uniform.name, kind, 0),)
        return _members(uniform, kind)


def _members(uniform: Resource, kind: Type) -> tuple[Member, ...]:
    return kind.members if isinstance(kind, Struct) else (Member(uniform.name, kind, 0),)
