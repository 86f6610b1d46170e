"""How a buffer meets the texture that it is bound to: its texels, its format and its rows.

A texture is filled from a buffer, and emptied into one, whose rows are padded to its pitch and
whose texels have one, two or four channels. Any other buffer goes through a copy that is so.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from wgrt.dtypes import F32, DType, dtype_name
from wgrt.errors import DTypeError, LimitError, ShapeError
from wgrt.language.reflection import Reflection
from wgrt.language.textures import AXES, FORMATS, TexelFormat, TextureType
from wgrt.plan import Sampler, Texture, TextureBinding
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, pad, scalar, view_of
from wgrt.planning.operations import Zero
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, Spec, format_bytes

_NORM_16 = "texture-format16bit-norm"
_FILTER_32 = "float32-filterable"
_ADAPTERS_OWN = "texture-adapter-specific-format-features"
# What every device can store to, and what it can also read in the same binding.
_CORE_READ_WRITE = {"r32float", "r32uint", "r32sint"}
_CORE_STORAGE = {
    *_CORE_READ_WRITE,
    *("rg32float", "rg32uint", "rg32sint", "rgba32float", "rgba32uint", "rgba32sint"),
    *("rgba16float", "rgba16uint", "rgba16sint"),
    *("rgba8unorm", "rgba8snorm", "rgba8uint", "rgba8sint"),
}


class Transit(NamedTuple):
    """The way of one buffer into its texture, and back."""

    binding: TextureBinding
    texture: Texture
    format: TexelFormat

    def rows_of(self, builder: Builder, tensor: Tensor) -> Tensor:
        """`tensor` as the texture is filled from it. Missing colours are 0, and alpha is 1."""
        if self._is_direct(tensor):
            return tensor
        height, width, channels = self._shape_of(tensor)
        values: Formula = tensor
        if channels < (colours := min(self.format.channels, 3)):
            view = _box((height * width, channels), (height * width, colours))
            values, channels = pad(values, view, scalar(0, tensor.dtype)), colours
        view = _box((height, width, channels), self._padded_shape)
        if channels < self.format.channels:
            is_fraction = tensor.dtype.kind != "f" and self.format.scalar == "f32"
            opaque = np.iinfo(tensor.dtype).max if is_fraction else 1
            values = pad(values, view, scalar(opaque, tensor.dtype))
        else:
            values = view_of(values, view)
        builder.begin("to_texture")
        if tensor.dtype != self.format.dtype:
            values = _as_fractions(values)
        return builder.evaluate(values, self._padded_shape)

    def zero_rows(self, builder: Builder, tensor: Tensor) -> Tensor:
        """As `rows_of`, for an output that starts at zero."""
        is_direct = self._is_direct(tensor)
        rows = tensor if is_direct else builder.new(self._padded_shape, tensor.dtype)
        builder.add(Zero(rows))
        return rows

    def deliver(self, builder: Builder, rows: Tensor, tensor: Tensor) -> None:
        """Puts in `tensor` what the texture has been emptied into."""
        if rows is not tensor:
            builder.begin("from_texture")
            builder.store(view_of(rows, _box(rows.shape, self._shape_of(tensor))), tensor)

    @property
    def _padded_shape(self) -> Shape:
        texture = self.texture
        return texture.rows, texture.pitch // texture.texel_bytes, self.format.channels

    def _shape_of(self, tensor: Tensor) -> Shape:
        rows, width = self.texture.rows, self.texture.size[0]
        return rows, width, tensor.size // (rows * width)

    def _is_direct(self, tensor: Tensor) -> bool:
        return (self._shape_of(tensor), tensor.dtype) == (self._padded_shape, self.format.dtype)


def _box(shape: Shape, wanted: Shape) -> View:
    """`wanted` from the first corner of `shape`. What lies past that is padding."""
    return View.of(shape).select([range(length) for length in wanted])


def _as_fractions(values: Formula) -> Formula:
    """What a normalized format would make of them. The product is exact at both ends."""
    step = 1 / np.iinfo(values.dtype).max
    return Apply(Code(f"max({{0}} * {step!r}, -1.0)"), (cast(values, F32),), F32)


def texels(name: str, kind: TextureType, spec: Spec) -> Shape:
    """The shape of the texels in a buffer, which must fit the binding."""
    formats = [kind.format] if kind.format else _formats_for(kind.scalar)
    dtypes = dict.fromkeys(dtype_name(each.dtype) for each in formats)
    if dtype_name(spec.dtype) not in dtypes:
        raise DTypeError(
            f"{name} is {kind.name}, and the buffer holds {dtype_name(spec.dtype)}; "
            f"it takes {', '.join(dtypes)}"
        )
    most = max(each.channels for each in formats)
    if spec.ndim - kind.rank not in (0, 1) or not 1 <= _channels(kind, spec) <= most:
        axes = ", ".join(AXES[kind.dimension])
        raise ShapeError(
            f"{name} is {kind.name}, and the buffer is {spec.shape}; it takes ({axes}), or "
            f"({axes}, C) with C up to {most}"
        )
    return spec.shape[: kind.rank]


def holding(kind: TextureType, shape: Shape) -> Spec:
    """The buffer for a storage texture with texels in `shape`."""
    assert kind.format is not None
    channels = kind.format.channels
    return Spec((*shape, channels) if channels > 1 else shape, kind.format.dtype)


def transits(
    reflection: Reflection,
    specs: Mapping[str, Spec],
    samplers: Mapping[str, Sampler],
    target: Target,
) -> dict[str, Transit]:
    """One for each texture, by name. It refuses what the device cannot do."""
    if target.backend == "OpenGL":
        _check_edges_on_opengl(reflection, samplers)
    found = {}
    for name, (group, number, _), kind, _ in reflection.resources:
        if not isinstance(kind, TextureType):
            continue
        spec = specs[name]
        texel = kind.format or _sampled_format(kind, spec, target)
        for feature in _features_needed(kind):
            if feature not in target.features:
                raise DTypeError(
                    f"{name} is {kind.name}, and the device lacks the feature {feature}"
                )
        can_filter = texel.scalar == "f32" and (texel.dtype != F32 or _FILTER_32 in target.features)
        for other, sampler in samplers.items():
            is_filtered = sampler.filter == "linear" and (name, other) in reflection.sampled_pairs
            if is_filtered and not can_filter:
                raise _cannot_filter(name, kind, spec.dtype)
        size = _checked_size(name, kind, spec.shape[: kind.rank], target)
        if target.backend == "OpenGL" and spec.size and (wrong := _wrong_on_opengl(kind, size)):
            raise LimitError(f"{name} is {kind.name}, and OpenGL cannot take {wrong}")
        binding = TextureBinding(
            group,
            number,
            kind.dimension.replace("_", "-"),
            kind.access,
            texel.name if kind.format else _sample_type(kind.scalar, can_filter),
        )
        texel_bytes, is_storage = texel.channels * texel.dtype.itemsize, kind.format is not None
        texture = Texture(texel.name, binding.dimension, size, texel_bytes, is_storage)
        if texture.nbytes > (largest := target.limits["max-buffer-size"]):
            raise LimitError(
                f"as {texel.name} in rows of {texture.pitch:,} bytes, {name} has "
                f"{format_bytes(texture.nbytes)}, past the device's max-buffer-size of "
                f"{largest:,} bytes"
            )
        found[name] = Transit(binding, texture, texel)
    return found


def layers_to_write_in(
    reflection: Reflection, transits: Mapping[str, Transit], target: Target
) -> tuple[tuple[str, int], ...]:
    """Those of each array, where naga gets `textureNumLayers` wrong.

    Its HLSL counts the mip levels. For a storage texture, its HLSL, GLSL and SPIR-V are invalid.
    """
    arrays = {name: t.texture for name, t in transits.items() if t.texture.dimension == "2d-array"}
    is_wrong = target.backend == "D3D12" or any(each.is_storage for each in arrays.values())
    if is_wrong and "textureNumLayers" in reflection.words:
        return tuple((name, each.size[2]) for name, each in arrays.items())
    return ()


def _channels(kind: TextureType, spec: Spec) -> int:
    return math.prod(spec.shape[kind.rank :])


def _formats_for(scalar: str) -> list[TexelFormat]:
    return [each for each in FORMATS.values() if each.scalar == scalar]


def _is_norm_16(texel: TexelFormat) -> bool:
    return texel.is_normalized and texel.dtype.itemsize == 2


def _sampled_format(kind: TextureType, spec: Spec, target: Target) -> TexelFormat:
    def holding_channels(dtype: DType) -> TexelFormat:
        alike = (each for each in _formats_for(kind.scalar) if each.dtype == dtype)
        return next(each for each in alike if each.channels >= _channels(kind, spec))

    texel = holding_channels(spec.dtype)
    is_missing = _is_norm_16(texel) and _NORM_16 not in target.features
    return holding_channels(F32) if is_missing else texel


def _sample_type(scalar: str, can_filter: bool) -> str:
    if scalar == "f32":
        return "float" if can_filter else "unfilterable-float"
    return "uint" if scalar == "u32" else "sint"


def _features_needed(kind: TextureType) -> Iterator[str]:
    if kind.format is None:
        return
    name = kind.format.name
    if name == "bgra8unorm":
        yield "bgra8unorm-storage"
    elif _is_norm_16(kind.format):
        yield _NORM_16
    elif name not in _CORE_STORAGE:
        yield _ADAPTERS_OWN
    if kind.access == "read_write" and name not in _CORE_READ_WRITE:
        yield _ADAPTERS_OWN


def _cannot_filter(name: str, kind: TextureType, dtype: DType) -> DTypeError:
    if kind.scalar != "f32":
        return DTypeError(
            f"{name} is {kind.name}, which cannot be filtered; pass sampler='nearest'"
        )
    return DTypeError(
        f"{name} holds {dtype_name(dtype)}, and to filter that the device lacks the feature "
        f"{_FILTER_32}; pass sampler='nearest', or an image of u8 or f16"
    )


def _checked_size(
    name: str, kind: TextureType, shape: Shape, target: Target
) -> tuple[int, int, int]:
    """Its width, its height, and its depth or layers."""
    side = f"max-texture-dimension-{kind.dimension.removesuffix('_array')}"
    is_array = kind.dimension == "2d_array"
    for axis, length in enumerate(shape):
        limit = "max-texture-array-layers" if is_array and axis == 0 else side
        if length > target.limits[limit]:
            raise LimitError(
                f"{name} has texels in {shape}, past the device's {limit} of "
                f"{target.limits[limit]:,}"
            )
    width, height, depth = (*shape[::-1], 1, 1)[:3]
    return width, height, depth


def _check_edges_on_opengl(reflection: Reflection, samplers: Mapping[str, Sampler]) -> None:
    """naga's GLSL leaves the clamping to the sampler."""
    function = "textureSampleBaseClampToEdge"
    wraps = any(edge != "clamp-to-edge" for each in samplers.values() for edge in each.edges)
    if wraps and function in reflection.words:
        raise LimitError(
            f"on OpenGL, {function} needs sampler='clamp'; "
            "or clamp the place, and use textureSampleLevel"
        )


def _wrong_on_opengl(kind: TextureType, size: tuple[int, int, int]) -> str | None:
    """What wgpu accepts there, and then silently gets wrong."""
    width, height, depth = size
    if kind.dimension == "1d":
        return "a 1d texture; use a 2d one of one row"
    if kind.dimension == "3d" and kind.format:
        return "a 3d storage texture; use a buffer"
    if kind.format and kind.format.name.endswith("snorm") and kind.access != "read":
        return "an snorm output; use rgba8sint or rgba16float"
    # It guesses a texture's kind from its size.
    if kind.dimension == "2d_array" and (depth == 1 or (width == height and depth % 6 == 0)):
        return "an array of one layer, or of a multiple of six square ones; add a layer"
    return None
