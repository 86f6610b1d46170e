"""Each shader can be read alone: its header names all that it takes from elsewhere."""

import re
from collections import Counter
from pathlib import Path

import pytest

from wgrt.planning.library import ALL_IN_SOFTWARE
from wgrt.wgsl import loader

FOLDER = Path(loader.__file__).parent
FILES = sorted(
    name
    for path in FOLDER.rglob("*.wgsl")
    if not (name := path.relative_to(FOLDER).with_suffix("").as_posix()).startswith("math/")
)
BUILT_IN = """
    atomicAdd atomicLoad atomicStore
    abs all any array bitcast bool builtin ceil clamp dot exp exp2 f32 firstLeadingBit floor fma
    fract i32 log2 max min mix round saturate select sqrt subgroupBroadcast subgroupShuffleXor
    u32 vec2 vec2f vec2i
    vec2u vec3 vec3f vec3i vec3u vec4 vec4f vec4i vec4u workgroupBarrier workgroup_size
    binding countOneBits firstTrailingBit group for if while storageBarrier
    length workgroupUniformLoad
""".split()  # noqa: SIM905


def code_of(*names):
    return loader.without_comments(loader.load(*names))


def declared_in(*names):
    return set(re.findall(r"\b(?:fn|const|struct|alias|var<\w+>) (\w+)", code_of(*names)))


def undeclared(text, files):
    """What `text` uses that is in neither `files`, their headers nor the library."""

    def listed(directive):
        return {item.partition(":")[0] for item in loader.header(directive, *files)}

    library = declared_in("quotient", "image/pixel", *ALL_IN_SOFTWARE) | {"opaque_zero"}
    known = {*BUILT_IN, *library, *declared_in(*files), *listed("const"), *listed("needs")}
    known |= listed("type") | {"main"}
    for letter in listed("type") & {"T", "R", "C"}:
        known |= {re.sub("f32|F64|C64", letter, name) for name in library}
    if {"T", "R"} <= listed("type"):
        known |= {"f32_from_R", "R_from_f32"}
    for name, calls in loader.calls(text).items():
        for call in calls:
            if name in listed("output" if call.startswith(("store", "atomic")) else "input"):
                known.add(f"{call}_{name}")
    used = {*re.findall(r"(\w+)\(", text), *re.findall(r"(?<![.\w])[A-Z]\w*", text)}
    return (used - known) | (set(re.findall(r"params\.(\w+)", text)) - listed("param") - {"origin"})


def own_code(name):
    return loader.without_comments(re.sub(r"(?m)^#.*", "", loader.read(name)))


@pytest.mark.parametrize("name", FILES)
def test_a_file_opens_with_what_it_does_and_declares_what_it_uses(name):
    assert loader.read(name).startswith("// ")
    assert undeclared(own_code(name), loader.with_imports(name)) == set()


@pytest.mark.parametrize("name", FILES)
def test_a_header_lists_nothing_that_is_unused(name):
    text = code_of(name)
    for directive in ("type", "const", "param", "input", "output", "needs"):
        for item in loader.header(directive, name):
            assert re.search(rf"(\b|_){item.partition(':')[0]}(\b|_)", text), (directive, item)


def test_the_check_finds_each_kind_of_omission():
    text = "store4_z(params.count, helper(WIDTH, load_x(params.quads)))"
    assert undeclared(text, ("elementwise",)) == {"store4_z", "count", "helper", "WIDTH"}


def test_no_name_is_declared_twice_in_the_library():
    names = re.findall(r"(?m)^(?:fn|const|struct|alias) (\w+)", code_of(*ALL_IN_SOFTWARE))
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_the_folder_holds_only_shaders_and_their_loader():
    assert sorted(path.name for path in FOLDER.rglob("*.py")) == ["__init__.py", "loader.py"]
