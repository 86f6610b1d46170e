"""How a buffer's shape and dtype meet the WGSL type that it is bound to."""

import math

from wgrt.dtypes import C64, C128, DTYPES, I64, U8, U32, U64, DType, dtype_name
from wgrt.errors import DTypeError, ShapeError
from wgrt.language import layout
from wgrt.language.layout import Sequence, Struct, Type
from wgrt.language.reflection import Resource
from wgrt.spec import Shape, Spec, ceil_div, round_up

# WGSL has no narrow or complex types, so shaders unpack the one from words and pair floats.
_ALSO_TAKEN = {
    "u32": [d for d in DTYPES if d.itemsize < 4],
    "u64": [U64],
    "f32": [C64],
    "f64": [C128],
}


def elements(resource: Resource, spec: Spec) -> Shape:
    """The shape of the WGSL elements in a buffer, which must fit the binding."""
    kind = resource.type
    problem = f"{resource.name} is {kind.name}, and the buffer is {spec.shape}"
    if spec.dtype not in _dtypes_for(kind):
        wanted = dtype_name(_dtype(kind))
        raise DTypeError(
            f"{resource.name} is {kind.name}, and the buffer holds {dtype_name(spec.dtype)}; "
            f"convert it with .astype({wanted!r}), or reinterpret it with .view({wanted!r})"
        )
    is_packed = kind.scalars == {"u32"} and spec.dtype != U32
    nbytes = round_up(spec.nbytes, 4) if is_packed else spec.nbytes
    tail = layout.runtime_array(kind)
    if nbytes < kind.size and (nbytes or tail is None or tail[0]):
        raise ShapeError(f"{problem}, of {spec.nbytes:,} bytes; it needs at least {kind.size:,}")
    offset, array = tail or (0, kind)
    if not (isinstance(array, Sequence) and array.is_array):
        return ()
    shape = None if offset else _split(spec, array.stride)
    if shape is None and (offset or (is_packed and array.stride == 4)):
        shape = None if (nbytes - offset) % array.stride else ((nbytes - offset) // array.stride,)
    if shape is None:
        after = f" after the first {offset}" if offset else ""
        hint = "; a vec3 takes the room of four" if array.element.size < array.stride else ""
        raise ShapeError(
            f"{problem} of {dtype_name(spec.dtype)}, which does not divide into elements of "
            f"{array.stride} bytes{after}{hint}"
        )
    return shape if array.count in (None, math.prod(shape)) else (array.count or 0,)


def is_odd(resource: Resource, spec: Spec) -> bool:
    """Whether the buffer ends in an array of f16 that fills only half of its last word."""
    tail = layout.runtime_array(resource.type)
    return tail is not None and tail[1].stride == 2 and spec.nbytes % 4 != 0


def is_alike(resource: Resource, model: Resource, spec: Spec) -> bool:
    """Whether `spec`, which is that of the buffer for `model`, also serves for `resource`."""
    # A shader from pairs to single floats gives real numbers.
    is_other_shape = spec.dtype.kind == "c" and resource.type.name != model.type.name
    if resource.type.scalars != model.type.scalars or is_other_shape:
        return False
    try:
        elements(resource, spec)
    except (DTypeError, ShapeError):
        return False
    return layout.runtime_array(resource.type) is not None or spec.nbytes == resource.type.size


def holding(kind: Type, shape: Shape) -> Spec:
    """The buffer for `kind`, with `shape` for its runtime-sized array if it has one."""
    dtype, tail = _dtype(kind), layout.runtime_array(kind)
    if tail is None:
        return Spec(_shape(kind, kind.size, dtype), dtype)
    offset, array = tail
    if offset:
        nbytes = offset + array.stride * max(
            math.prod(shape), ceil_div(kind.size - offset, array.stride)
        )
        return Spec(nbytes // dtype.itemsize, dtype)
    return Spec((*shape, *_shape(array.element, array.stride, dtype)), dtype)


def _split(spec: Spec, stride: int) -> Shape | None:
    """The shape in elements, where the last axes make up one or the last axis holds several."""
    for axis in range(spec.ndim, -1, -1):
        if math.prod(spec.shape[axis:]) * spec.dtype.itemsize == stride:
            return spec.shape[:axis]
    if spec.ndim and spec.shape[-1] * spec.dtype.itemsize % stride == 0:
        return (*spec.shape[:-1], spec.shape[-1] * spec.dtype.itemsize // stride)
    return None


def _shape(kind: Type, nbytes: int, dtype: DType) -> Shape:
    """The shape of one value that takes `nbytes` with its padding."""
    if isinstance(kind, Sequence):
        return (nbytes // kind.stride, *_shape(kind.element, kind.stride, dtype))
    return (nbytes // dtype.itemsize,) if isinstance(kind, Struct) else ()


def _dtype(kind: Type) -> DType:
    """The dtype of its scalars. A mixed struct has that of its trailing array, or else bytes."""
    tail = layout.runtime_array(kind)
    name, *others = (tail[1] if tail else kind).scalars
    return U8 if others else I64 if name == "u64" else layout.SCALARS[name]


def _dtypes_for(kind: Type) -> set[DType]:
    dtypes = {I64 if name == "u64" else layout.SCALARS[name] for name in kind.scalars}
    dtypes.update(*(_ALSO_TAKEN.get(name, ()) for name in kind.scalars))
    return dtypes | {U8} if any(layout.structs_in(kind)) else dtypes
