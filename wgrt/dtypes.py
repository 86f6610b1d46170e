"""The table of dtypes: one record for each, with all that shaders need to know of it."""

import re
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from wgrt.errors import DTypeError

DType: TypeAlias = np.dtype[Any]


class Traits(NamedTuple):
    """The last three are WGSL, with `{}` for their argument."""

    name: str
    # The WGSL type that holds a value. It picks the arithmetic in `wgsl/math`.
    carrier: str
    # The dtype that sums and products are kept in between steps.
    accumulator: DType
    # Rounds or wraps a carrier as a trip through memory would, so that fusing changes no bit.
    settle: str
    # For a dtype under 32 bits: from a u32 with its bits lowest to the carrier, and back to only
    # those bits. Encoding settles too.
    decode: str
    encode: str


TRAITS: dict[DType, Traits] = {}


def _row(
    kind: type[np.generic],
    name: str,
    carrier: str,
    accumulator: DType | None = None,
    *,
    settle: str = "{}",
    decode: str = "{}",
    encode: str = "{}",
) -> DType:
    dtype = np.dtype(kind)
    if accumulator is None:
        accumulator = dtype
    else:
        settle = decode.format(encode)
    TRAITS[dtype] = Traits(name, carrier, accumulator, settle, decode, encode)
    return dtype


def _narrow_integer(kind: type[np.integer[Any]], name: str) -> DType:
    limits = np.iinfo(kind)
    mask, spare = f"{2**limits.bits - 1:#x}u", f"{32 - limits.bits}u"
    if limits.min == 0:
        return _row(kind, name, "u32", U32, decode=f"({{}} & {mask})", encode=f"({{}} & {mask})")
    decode = f"(bitcast<i32>({{}} << {spare}) >> {spare})"
    return _row(kind, name, "i32", I32, decode=decode, encode=f"(bitcast<u32>({{}}) & {mask})")


F32 = _row(np.float32, "f32", "f32", settle="fenced_f32({})")
F64 = _row(np.float64, "f64", "F64", settle="fenced_F64({})")
F16 = _row(
    np.float16, "f16", "f32", F32, decode="f32_from_f16_bits({})", encode="f16_bits_from_f32({})"
)
I32 = _row(np.int32, "i32", "i32")
I64 = _row(np.int64, "i64", "I64")
U32 = _row(np.uint32, "u32", "u32")
U64 = _row(np.uint64, "u64", "U64")
# Not "i8", which NumPy reads as eight bytes.
I8 = _narrow_integer(np.int8, "int8")
I16 = _narrow_integer(np.int16, "i16")
U8 = _narrow_integer(np.uint8, "u8")
U16 = _narrow_integer(np.uint16, "u16")
BOOL = _row(np.bool_, "bool", "u32", U32, decode="min({} & 0xffu, 1u)", encode="min({}, 1u)")
C64 = _row(np.complex64, "c64", "C64")
C128 = _row(np.complex128, "c128", "C128")

DTYPES = tuple(sorted(TRAITS, key=lambda dtype: ("fiubc".index(dtype.kind), dtype.itemsize)))
FLOATS = tuple(dtype for dtype in DTYPES if dtype.kind == "f")

_BY_NAME = {TRAITS[dtype].name: dtype for dtype in DTYPES}
_BY_NAME |= {f"s{8 * dtype.itemsize}": dtype for dtype in DTYPES if dtype.kind == "i"}
_BY_SIZE = {(dtype.kind, dtype.itemsize): dtype for dtype in DTYPES}


def carrier_of(dtype: DType) -> str:
    return TRAITS[dtype].carrier


def accumulator_of(dtype: DType) -> DType:
    return TRAITS[dtype].accumulator


def dtype_name(dtype: DType) -> str:
    """The name that counts bits: "u8" is one byte."""
    return TRAITS[dtype].name if dtype in TRAITS else str(dtype)


def with_numpy_names(message: str) -> str:
    """For `xp`'s users, to whom "u8" is eight bytes."""
    return re.sub(r"\b[cfiu]\d+\b", lambda name: str(_BY_NAME.get(name[0], name[0])), message)


def part_of(dtype: DType) -> DType:
    """The dtype of the real part."""
    return _BY_SIZE["f", dtype.itemsize // 2] if dtype.kind == "c" else dtype


def bits_of(itemsize: int) -> DType:
    """A dtype of that size whose carrier holds bits, which no driver flushes or quiets."""
    return C128 if itemsize == C128.itemsize else _BY_SIZE["u", itemsize]


def as_dtype(value: npt.DTypeLike) -> DType:
    """One of `DTYPES`, from a wgrt name or anything that NumPy takes for a dtype."""
    if isinstance(value, str) and value in _BY_NAME:
        return _BY_NAME[value]
    # NumPy reads "i8" as eight bytes. Here names count bits, so it must not mean i64.
    counts_bytes = isinstance(value, str) and value[:1] in "cfiu" and value[1:].isdigit()
    try:
        dtype = None if value is None or counts_bytes else np.dtype(value)
    except (TypeError, ValueError):
        dtype = None
    if dtype is not None and (dtype.kind, dtype.itemsize) in _BY_SIZE:
        return _BY_SIZE[dtype.kind, dtype.itemsize]
    hint = " (it could mean 'int8' or 'i64')" * (counts_bytes and value == "i8")
    raise DTypeError(
        f"dtype {repr(value) if dtype is None else dtype} is not supported{hint}; "
        f"use one of {', '.join(map(dtype_name, DTYPES))}"
    )


def is_big_endian(value: npt.DTypeLike) -> bool:
    """For a `value` that `as_dtype` takes, which drops the byte order."""
    return not (isinstance(value, str) and value in _BY_NAME) and np.dtype(value).byteorder == ">"
