"""WGSL's texture types and texel formats, and what a shader does with its textures."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wgrt.dtypes import DType
from wgrt.errors import LimitError
from wgrt.language.constants import Scope
from wgrt.language.declarations import Declaration, Module
from wgrt.language.expressions import Node
from wgrt.language.layout import Type
from wgrt.language.tokens import Edit

# The axes of each kind of texture that wgrt binds, as a buffer has them.
AXES = {"1d": ("W",), "2d": ("H", "W"), "2d_array": ("N", "H", "W"), "3d": ("D", "H", "W")}
_SCALARS = ("f32", "u32", "i32")
_ACCESSES = ("write", "read", "read_write")
# They choose a mip level from the pixels around, and so are for fragment shaders.
_IMPLICIT_LEVEL = ("textureSample", "textureSampleBias")


class TexelFormat(NamedTuple):
    name: str
    channels: int
    dtype: DType
    # What a shader sees.
    scalar: str

    @property
    def is_normalized(self) -> bool:
        """Whether a shader sees its integers as fractions of the largest."""
        return self.scalar == "f32" and self.dtype.kind != "f"


def _formats() -> Iterator[TexelFormat]:
    encodings = [
        ("unorm", "u", (8, 16), "f32"),
        ("snorm", "i", (8, 16), "f32"),
        ("float", "f", (16, 32), "f32"),
        ("uint", "u", (8, 16, 32), "u32"),
        ("sint", "i", (8, 16, 32), "i32"),
    ]
    for encoding, kind, widths, scalar in encodings:
        for bits in widths:
            dtype = np.dtype(f"{kind}{bits // 8}")
            for channels in ("r", "rg", "rgba"):
                yield TexelFormat(f"{channels}{bits}{encoding}", len(channels), dtype, scalar)
    yield TexelFormat("bgra8unorm", 4, np.dtype(np.uint8), "f32")


# Every format whose channels each have a dtype. Among equals, the first is in RGBA order.
FORMATS = {each.name: each for each in _formats()}


@dataclass(frozen=True, eq=False)
class TextureType(Type):
    dimension: str
    # "sampled", or a storage texture's access mode.
    access: str
    # A sampled texture has none of its own, and takes the one that suits its buffer.
    format: TexelFormat | None

    @property
    def rank(self) -> int:
        return len(AXES[self.dimension])

    @property
    def scalar(self) -> str:
        return min(self.scalars)


def without_alias(module: Module, node: Node) -> Node:
    while (named := module.declarations.get(node.text)) and named.keyword == "alias" and named.type:
        node = named.type
    return node


def is_handle(node: Node) -> bool:
    """Whether it names a type that is bound without an address space."""
    return node.text.startswith(("texture_", "sampler", "binding_array"))


def texture_type(module: Module, scope: Scope, node: Node) -> TextureType:
    error, template = module.tokens.error, node.template
    dimension = node.text.removeprefix("texture_").removeprefix("storage_")
    if dimension not in AXES:
        raise error(
            node.at,
            f"{node.text} is not supported; a kernel takes a sampler, and texture_ and "
            f"texture_storage_ types of {', '.join(AXES)}",
        )
    if node.text.startswith("texture_storage_"):
        if len(template) != 2 or template[1].text not in _ACCESSES:
            problem = f"{node.text} takes a format and then one of {', '.join(_ACCESSES)}"
            raise error(node.at, problem)
        texel, access = FORMATS.get(template[0].text), template[1].text
        if texel is None:
            raise error(
                template[0].at,
                f"the format {template[0].text} is not supported; use one whose channels each "
                "have 8, 16 or 32 bits, such as rgba8unorm, rgba16float or r32uint",
            )
        # WebGPU forbids it. naga does not, and its SPIR-V is then invalid.
        if texel.name == "bgra8unorm" and access != "write":
            raise error(template[1].at, "bgra8unorm can only be written; read it as rgba8unorm")
        name, scalar = f"{node.text}<{texel.name}, {access}>", texel.scalar
    else:
        scalar = scope.type(template[0]).name if len(template) == 1 else ""
        if scalar not in _SCALARS:
            problem = f"{node.text} takes one of {', '.join(_SCALARS)}, as in {node.text}<f32>"
            raise error(node.at, problem)
        name, texel, access = f"{node.text}<{scalar}>", None, "sampled"
    return TextureType(name, 0, 1, frozenset([scalar]), False, dimension, access, texel)


def check_uses(module: Module, used: Collection[str]) -> None:
    """Refuses what the compiler would, without saying where or why."""
    error = module.tokens.error
    for _, at in _calls(module, used):
        if (name := module.tokens.texts[at]) in _IMPLICIT_LEVEL:
            raise error(at, f"{name} is for fragment shaders; use textureSampleLevel with level 0")
    for function in _functions(module, used):
        for parameter in function.members:
            kind = without_alias(module, parameter.type).text if parameter.type else ""
            if kind.startswith("texture_storage_") and kind not in module.declarations:
                problem = "a storage texture cannot be passed to a function; name its binding there"
                raise error(parameter.at, problem)


def sampled_pairs(module: Module, used: Collection[str]) -> frozenset[tuple[str, str]]:
    """The top-level names that are neighbours in a call of `textureSample...` or `textureGather`.

    Each such call names a texture and then its sampler. One that gets them through a function's
    parameters is not found, and is left to the compiler to check.
    """
    texts, pairs = module.tokens.texts, set()
    for function, at in _calls(module, used):
        if texts[at].startswith(("textureSample", "textureGather")):
            mentions = set(function.mentions)
            arguments = module.tokens.outermost(at + 2, module.tokens.partners[at + 1])
            pairs |= {(texts[n], texts[n + 2]) for n in arguments if {n, n + 2} <= mentions}
    return frozenset(pairs)


def layer_edits(module: Module, used: Collection[str], layers: Mapping[str, int]) -> Iterator[Edit]:
    """Puts the `layers` of each array, by its name, in place of `textureNumLayers`."""
    tokens = module.tokens
    for function, at in _calls(module, used if layers else ()):
        if tokens.texts[at] != "textureNumLayers":
            continue
        name = tokens.texts[at + 2]
        is_named = name in layers and at + 2 in function.mentions
        count, *others = {layers[name]} if is_named else set(layers.values())
        if others:
            problem = "the arrays differ in their layers, so textureNumLayers must name a binding"
            raise tokens.error(at, problem, LimitError)
        # As a constant, it would make `1 / (count - 1)` an error in a branch that never runs.
        yield tokens.starts[at], tokens.end(at), f"({count}u + 0u * textureDimensions"
        end = tokens.end(tokens.partners[at + 1])
        yield end, end, ".x)"


def _functions(module: Module, used: Collection[str]) -> Iterator[Declaration]:
    return (d for d in module.declarations.values() if d.keyword == "fn" and d.name in used)


def _calls(module: Module, used: Collection[str]) -> Iterator[tuple[Declaration, int]]:
    """The token of each call of WGSL's own texture functions, after the function that it is in."""
    texts = module.tokens.texts
    for function in _functions(module, used):
        for at in range(function.at, function.stop):
            is_call = texts[at].startswith("texture") and texts[at + 1] == "("
            if is_call and texts[at] not in module.declarations:
                yield function, at
