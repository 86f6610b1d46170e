"""Makes a user's shader fit to run. Every line of theirs keeps its number."""

from functools import lru_cache
from itertools import count

from wgrt.plan import Binding, Grid, Shader
from wgrt.wgsl.reflection import Reflection
from wgrt.wgsl.tokens import Edit


@lru_cache(256)
def shader(
    reflection: Reflection,
    name: str,
    overrides: tuple[tuple[str, float], ...],
    size: Grid,
    can_split: bool,
) -> Shader:
    """With `can_split`, a last uniform holds the origin and then the size of the whole grid."""
    tokens = reflection.module.tokens
    bindings = [r.binding for r in reflection.resources if r.is_used]
    edits: list[Edit] = []
    entry_point, appendix = reflection.entry.name, ""
    if can_split:
        prefix = next(f"wgrt{n}_" for n in count() if f"wgrt{n}_" not in tokens.listing.text)
        taken = {resource.binding[:2] for resource in reflection.resources}
        bindings.append(Binding(0, next(n for n in count() if (0, n) not in taken), "uniform"))
        entry_point = f"{prefix}main"
        appendix = _moved_entry(reflection, prefix, bindings[-1].binding, size, edits)
    source = tokens.edited(edits) + appendix
    return Shader(name, source, tuple(bindings), entry_point, overrides, listing=tokens.listing)


def _moved_entry(
    reflection: Reflection, prefix: str, binding: int, size: Grid, edits: list[Edit]
) -> str:
    """Makes the entry point a plain function, and returns a new one that calls it."""
    tokens, entry = reflection.module.tokens, reflection.entry
    attributes = [entry.attributes["compute"], entry.attributes["workgroup_size"]]
    attributes += (attribute for each in entry.members for attribute in each.attributes.values())
    edits += (tokens.blanked(attribute.first, attribute.stop) for attribute in attributes)
    grid, sizes = f"{prefix}grid", ", ".join(f"{length}u" for length in size)
    changes = {
        "global_invocation_id": f"+= {grid}[0].xyz * vec3({sizes})",
        "workgroup_id": f"+= {grid}[0].xyz",
        "num_workgroups": f"= {grid}[1].xyz",
    }
    parameters, statements = [], []
    for each in entry.members:
        marks = "".join(f"{tokens.text(a.first, a.stop)} " for a in each.attributes.values())
        parameters.append(f"{marks}{prefix}in_{each.name}: {tokens.text(each.at + 2, each.stop)}")
        statements.append(f"var {prefix}id_{each.name} = {prefix}in_{each.name};")
    for builtin, each, member in reflection.builtins():
        if builtin in changes:
            place = f"{each.name}.{member.name}" if member else each.name
            statements.append(f"{prefix}id_{place} {changes[builtin]};")
    arguments = ", ".join(f"{prefix}id_{each.name}" for each in entry.members)
    return (
        f"\n@group(0) @binding({binding}) var<uniform> {grid}: array<vec4<u32>, 2>;\n"
        f"@compute @workgroup_size({sizes}) fn {prefix}main({', '.join(parameters)}) {{\n"
        f"  {' '.join(statements)} {entry.name}({arguments});\n}}\n"
    )
