"""Makes a user's shader fit to run. Every line of theirs keeps its number."""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from wgrt.errors import ShaderError, ShapeError
from wgrt.language import entry, opengl, textures
from wgrt.language.aliases import without_aliases
from wgrt.language.declarations import Module
from wgrt.language.reflection import Reflection
from wgrt.language.tokens import LOOPS, Edit, Tokens, unused_prefix
from wgrt.plan import Binding, Grid, Listing, Sampler, Shader, TextureBinding


class Version(NamedTuple):
    """All that a shader depends on, besides its source."""

    name: str
    # By name, those that are used and differ from their defaults.
    overrides: tuple[tuple[str, np.generic], ...]
    size: Grid
    # Whether to add a last uniform, which holds the origin and then the size of the whole grid.
    is_split: bool
    is_opengl: bool
    # Arrays of f16 with an odd length. A binding is whole words, so each looks one too long.
    odd: tuple[str, ...]
    textures: tuple[TextureBinding, ...] = ()
    samplers: tuple[Sampler, ...] = ()
    # The layers of each array of textures, by its name, where the shader cannot ask for them.
    layers: tuple[tuple[str, int], ...] = ()


@lru_cache(256)
def shader(reflection: Reflection, version: Version) -> Shader:
    tokens = reflection.module.tokens
    prefix = unused_prefix(tokens.listing.text)
    bindings = [r.binding for r in reflection.resources if r.is_used and r.is_buffer]
    edits = [*_without_subgroups(reflection.module), *_length_edits(reflection, version.odd)]
    edits += zeroed_in_loops(reflection.module)
    edits += textures.layer_edits(reflection.module, reflection.used, dict(version.layers))
    if version.is_opengl:
        edits += opengl.padding(reflection, f"{prefix}gap_")
    entry_point, appendix, grid_binding = reflection.entry.name, "", None
    if version.is_split:
        taken = {resource.binding[:2] for resource in reflection.resources}
        grid_binding = next(n for n in count() if (0, n) not in taken)
        bindings.append(Binding(0, grid_binding, "uniform"))
    shared = reflection.workgroup_variables(dict(version.overrides))
    if version.is_split or shared:
        entry_point = f"{prefix}main"
        edits += entry.demote(reflection)
        appendix = entry.wrapper(reflection, prefix, version.size, shared, grid_binding)
    constants = tuple(
        (override.key, float(value))
        for override in reflection.overrides
        for name, value in version.overrides
        if name == override.name
    )
    source = without_aliases(tokens.apply_edits(edits) + appendix)
    source = _without_unused_samplers(source, entry_point)
    return Shader(
        version.name,
        source,
        (*bindings,),
        entry_point,
        constants,
        listing=tokens.listing,
        textures=version.textures,
        samplers=version.samplers,
    )


def _without_unused_samplers(source: str, entry_point: str) -> str:
    """Also drops the functions that use them. On DX12, one that is not bound aborts the process."""
    if "sampler" not in source:
        return source
    module = Module(Tokens(Listing("<source>", source), is_generated=True))
    tokens, used = module.tokens, module.reachable([entry_point])
    dropped: dict[str, Edit] = {}
    for name in module.order:
        each = module.declarations[name]
        words = tokens.texts[each.at + 1 : each.stop]
        is_handle = each.keyword == "var" and not each.space
        is_sampler = is_handle and ("sampler" in words or "sampler_comparison" in words)
        if name not in used and (is_sampler or not dropped.keys().isdisjoint(module.uses[name])):
            first = min((mark.first for mark in each.attributes.values()), default=each.at - 1)
            dropped[name] = tokens.blank(first, each.stop)
    return tokens.apply_edits(dropped.values())


def _without_subgroups(module: Module) -> Iterator[Edit]:
    """naga has subgroups, and rejects the directive that browsers need for them."""
    at, texts = module.enables.get("subgroups"), module.tokens.texts
    if at is not None:
        first, stop = at, at + (2 if texts[at + 1] == "," else 1)
        if texts[first - 1] == "enable" and texts[stop] == ";":
            first, stop = first - 1, stop + 1
        yield module.tokens.blank(first, stop)


def zeroed_in_loops(module: Module) -> Iterator[Edit]:
    """In a loop, naga lets `var x: T;` keep its value from the last turn. WGSL says it is zero."""
    tokens, texts = module.tokens, module.tokens.texts
    for function in module.declarations.values():
        indexes = range(function.at, function.stop)
        first_loop = next((at for at in indexes if texts[at] in LOOPS), function.stop)
        for at in function.locals:
            if at > first_loop and texts[at] == "var":
                # A declaration that cannot be read is the compiler's to report.
                with contextlib.suppress(ShaderError):
                    variable = module.variable(at)
                    if variable.type is not None and variable.value is None:
                        written = tokens.text(variable.type.at, variable.stop - 1)
                        if "\n" in written:
                            written = " ".join(texts[variable.type.at : variable.stop - 1])
                        end = tokens.starts[variable.stop - 1]
                        yield end, end, f" = {written}()"


def _length_edits(reflection: Reflection, odd: tuple[str, ...]) -> Iterator[Edit]:
    module, tokens = reflection.module, reflection.module.tokens
    for function in map(module.declarations.__getitem__, reflection.used if odd else ()):
        for at in range(function.at, function.stop):
            if tokens.texts[at : at + 2] != ["arrayLength", "("]:
                continue
            if tokens.texts[at + 2] != "&" or at + 3 not in function.mentions:
                problem = f"{odd[0]} has an odd number of f16s, and needs arrayLength(&{odd[0]})"
                raise tokens.error(at, problem, ShapeError)
            if tokens.texts[at + 3] in odd:
                end = tokens.end(tokens.partners[at + 1])
                yield from [(tokens.starts[at], tokens.starts[at], "("), (end, end, " - 1u)")]
