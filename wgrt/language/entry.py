"""The entry point that wgrt puts in front of a user's.

It moves a part of the grid to its place, and zeroes workgroup memory: WGSL promises that, and
wgpu-native turns it off.
"""

import math
import re
from collections.abc import Iterator, Mapping

from wgrt.language.layout import Sequence, Struct, Type
from wgrt.language.reflection import Reflection
from wgrt.language.tokens import Edit
from wgrt.plan import Grid


def demote(reflection: Reflection) -> Iterator[Edit]:
    """Makes the user's entry point a plain function."""
    entry = reflection.entry
    attributes = [entry.attributes["compute"], entry.attributes["workgroup_size"]]
    attributes += (attribute for each in entry.members for attribute in each.attributes.values())
    return (reflection.module.tokens.blank(each.first, each.stop) for each in attributes)


def wrapper(
    reflection: Reflection,
    prefix: str,
    size: Grid,
    shared: Mapping[str, Type],
    grid_binding: int | None,
) -> str:
    """Declares `{prefix}main`. At `grid_binding` are the origin and the whole grid's size."""
    tokens, entry = reflection.module.tokens, reflection.entry
    grid, sizes = f"{prefix}grid", ", ".join(f"{length}u" for length in size)
    parameters, statements = [], []
    for each in entry.members:
        marks = "".join(f"{tokens.text(a.first, a.stop)} " for a in each.attributes.values())
        parameters.append(f"{marks}{prefix}in_{each.name}: {tokens.text(each.at + 2, each.stop)}")
        statements.append(f"var {prefix}id_{each.name} = {prefix}in_{each.name};")
    places = {
        builtin: f"{prefix}id_{each.name}" + (f".{member.name}" if member else "")
        for builtin, each, member in reflection.builtins()
    }
    uniform = ""
    if grid_binding is not None:
        uniform = f"@group(0) @binding({grid_binding}) var<uniform> {grid}: array<vec4<u32>, 2>;"
        changes = {
            "global_invocation_id": f"+= {grid}[0].xyz * vec3({sizes})",
            "workgroup_id": f"+= {grid}[0].xyz",
            "num_workgroups": f"= {grid}[1].xyz",
        }
        statements += (f"{places[name]} {changes[name]};" for name in changes if name in places)
    if shared:
        thread = places.get("local_invocation_index", f"{prefix}thread")
        if "local_invocation_index" not in places:
            parameters.append(f"@builtin(local_invocation_index) {thread}: u32")
        at = f"{prefix}at"
        for name, kind in shared.items():
            statements += (
                f"for (var {at} = {thread}; {at} < {count}u; {at} += {math.prod(size)}u) "
                f"{{ {store} }}"
                for count, store in _zero_stores(name, kind, at, 1)
            )
        statements.append("workgroupBarrier();")
    arguments = ", ".join(f"{prefix}id_{each.name}" for each in entry.members)
    return (
        f"\n{uniform}\n"
        f"@compute @workgroup_size({sizes}) fn {prefix}main({', '.join(parameters)}) {{\n"
        f"  {' '.join(statements)} {entry.name}({arguments});\n}}\n"
    )


def _zero_stores(place: str, kind: Type, at: str, count: int) -> Iterator[tuple[int, str]]:
    """Statements that zero `place`, each with how many values of the index `at` it takes.

    `count` is the product of the lengths of the arrays that `place` lies in.
    """
    # In HLSL, a store to a struct's matrix of two rows has no effect. One to the struct has.
    is_whole = isinstance(kind, Struct) and not kind.is_atomic and _has_two_row_matrix(kind)
    if isinstance(kind, Struct) and not is_whole:
        for member in kind.members:
            yield from _zero_stores(f"{place}.{member.name}", member.type, at, count)
    elif isinstance(kind, Sequence) and kind.is_array:
        length = kind.count or 1
        element = f"{place}[{at} / {count}u % {length}u]"
        yield from _zero_stores(element, kind.element, at, count * length)
    elif kind.is_atomic:
        (scalar,) = kind.scalars
        yield count, f"atomicStore(&{place}, {scalar}());"
    else:
        # `vec2f`, because a user may well have an alias named `vec2`.
        name = re.sub("<([fiu])32>", r"\1", kind.name)
        yield count, f"{place} = {name}();"


def _has_two_row_matrix(struct: Struct) -> bool:
    return any(re.search(r"\bmat\dx2<", member.type.name) for member in struct.members)
