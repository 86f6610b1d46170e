"""Makes a user's shader fit to run. Every line of theirs keeps its number."""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from wgrt.errors import ShaderError, ShapeError
from wgrt.language import entry, opengl
from wgrt.language.aliases import without_aliases
from wgrt.language.declarations import Module
from wgrt.language.reflection import Reflection
from wgrt.language.tokens import LOOPS, Edit, unused_prefix
from wgrt.plan import Binding, Grid, Shader


class Version(NamedTuple):
    """All that a shader's text depends on, besides its source."""

    name: str
    # By name, those that are used and differ from their defaults.
    overrides: tuple[tuple[str, np.generic], ...]
    size: Grid
    # Whether to add a last uniform, which holds the origin and then the size of the whole grid.
    is_split: bool
    is_opengl: bool
    # Arrays of f16 with an odd length. A binding is whole words, so each looks one too long.
    odd: tuple[str, ...]


@lru_cache(256)
def shader(reflection: Reflection, version: Version) -> Shader:
    tokens = reflection.module.tokens
    prefix = unused_prefix(tokens.listing.text)
    bindings = [r.binding for r in reflection.resources if r.is_used]
    edits = [*_without_subgroups(reflection.module), *_length_edits(reflection, version.odd)]
    edits += zeroed_in_loops(reflection.module)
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
    return Shader(
        version.name, source, (*bindings,), entry_point, constants, listing=tokens.listing
    )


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
