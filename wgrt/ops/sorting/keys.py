"""Keys: unsigned integers in the order of the values that they stand for. See `sort/keys.wgsl`."""

from wgrt.dtypes import BOOL, C64, F16, F32, F64, U32, DType, bits_of, carrier_of, dtype_name
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, as_bits, scalar

_FILES = ("sort/keys",)
_BITS_OF_FLOATS = {
    F16: "f16_bits_from_f32({0})",
    F32: "bits_of_f32({0})",
    F64: "U64_from_words(words_of_F64({0}))",
    C64: "U64_from_words({0})",
}


def key_dtype(dtype: DType) -> DType:
    return bits_of(max(dtype.itemsize, U32.itemsize))


def is_reversible(dtype: DType) -> bool:
    """Whether a key tells its value. That of a zero or a NaN does not."""
    return dtype.kind in "biu"


def bits_in(values: Formula) -> Formula:
    """The bits of `values`, as wide as their keys."""
    narrow = bits_of(values.dtype.itemsize)
    if values.dtype == BOOL:
        return cast(values, U32)
    bits = as_bits(values)
    if bits is None and values.dtype in _BITS_OF_FLOATS:
        bits = Apply(Code(_BITS_OF_FLOATS[values.dtype]), (values,), narrow)
    return cast(bits or cast(values, narrow), key_dtype(values.dtype))


def key_of(bits: Formula, dtype: DType, descending: bool = False) -> Formula:
    """For the bits of values of `dtype`. Where it is reversible, it is its own inverse."""
    if is_reversible(dtype):
        width = 8 * dtype.itemsize
        flips = (dtype.kind == "i") << (width - 1) ^ descending * (2**width - 1)
        return Apply(Code("({0} ^ {1})"), (bits, scalar(flips, bits.dtype)), bits.dtype)
    flip = scalar(descending << (15 if dtype == F16 else 31), U32)
    return Apply(
        Code(f"key_of_{dtype_name(dtype)}({{0}}, {{1}})", _FILES), (bits, flip), bits.dtype
    )


def is_less(first: Formula, second: Formula) -> Formula:
    code = Code(f"u32(less_keys_{carrier_of(first.dtype)}({{0}}, {{1}}))", _FILES)
    return Apply(code, (first, second), BOOL)


def are_equal(first: Formula, second: Formula, dtype: DType) -> Formula:
    """Whether two keys stand for equal values of `dtype`, which those of NaNs never do."""
    test = "all({0} == {1})"
    if not is_reversible(dtype):
        test += f" & !is_nan_key_{carrier_of(first.dtype)}({{0}})"
    return Apply(Code(f"u32({test})", _FILES), (first, second), BOOL)
