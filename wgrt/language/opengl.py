"""Makes up for wgpu's OpenGL back end, which lays buffers out by GLSL's rules and not WGSL's.

It drops `@size` and `@align`, and spaces a uniform matrix's columns 16 bytes apart. So uniforms are
packed as GLSL reads them, and the structs in storage buffers get their gaps as members.
"""

from collections.abc import Iterator
from dataclasses import replace

from wgrt.errors import LimitError
from wgrt.language import layout
from wgrt.language.expressions import parse
from wgrt.language.layout import Sequence, Struct, Type
from wgrt.language.reflection import Reflection
from wgrt.language.tokens import Edit
from wgrt.spec import round_up

_MAX_PADDING = 4096


def std140(kind: Type) -> Type:
    if isinstance(kind, Struct):
        members = [(member.name, std140(member.type)) for member in kind.members]
        plain = layout.struct(kind.name, [(n, each, each.align, each.size) for n, each in members])
        align = max(plain.align, 16)
        return replace(plain, align=align, size=round_up(plain.size, align))
    if isinstance(kind, Sequence) and not kind.name.startswith("vec"):
        element = std140(kind.element)
        stride = round_up(element.size, 16)
        return replace(
            kind, element=element, stride=stride, size=stride * (kind.count or 1), align=16
        )
    return kind


def padding(reflection: Reflection, prefix: str) -> Iterator[Edit]:
    module, tokens = reflection.module, reflection.module.tokens
    in_storage: dict[str, Struct] = {}
    in_uniforms: dict[str, Struct] = {}
    for _, binding, kind, is_used in reflection.resources:
        structs = in_uniforms if binding.access == "uniform" else in_storage
        structs.update((each.name, each) for each in layout.structs_in(kind) if is_used)
    gaps_of = {}
    for name, struct in in_storage.items():
        inner = (module.declarations[each.name] for each in layout.structs_in(struct))
        if not any(member.attributes for each in inner for member in each.members):
            continue
        declaration, gaps = module.declarations[name], _gaps(struct)
        if name in in_uniforms or sum(gaps) > _MAX_PADDING // 4:
            problem = f"OpenGL ignores @size and @align; give {name} members for padding instead"
            raise tokens.error(declaration.at, problem, LimitError)
        gaps_of[name] = gaps
        for member, gap in zip(declaration.members, gaps, strict=True):
            yield from (tokens.blank(each.first, each.stop) for each in member.attributes.values())
            end = tokens.end(member.stop - 1)
            yield end, end, "".join(f", {prefix}{member.name}_{n}: u32" for n in range(gap))
    for declaration in module.declarations.values():
        for at in declaration.mentions:
            made = module.struct(tokens.texts[at]) if tokens.texts[at + 1] == "(" else None
            index = at + 2
            for gap in gaps_of.get(made.name, ()) if made else ():
                if index < tokens.partners[at + 1]:
                    index = parse(tokens, index)[1] + 1
                    yield tokens.end(index - 2), tokens.end(index - 2), ", 0u" * gap


def _gaps(struct: Struct) -> list[int]:
    """The unused words after each member."""
    stops = [*(member.offset for member in struct.members[1:]), struct.size]
    return [
        0 if layout.runtime_array(kind) else (stop - offset - kind.size) // 4
        for (_, kind, offset), stop in zip(struct.members, stops, strict=True)
    ]
