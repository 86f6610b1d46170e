// Casts between f32 and the bits of an f16, which are the low half of a u32.
//
// They need no device feature. pack2x16float and unpack2x16float would not do: they may flush
// subnormals, and are indeterminate out of range.

#import math/bits32

// Exact. The high half of `bits` is ignored.
fn f32_from_f16_bits(bits: u32) -> f32 {
    let magnitude = bits & 0x7fffu;
    let rebias = select(112u << 23u, 224u << 23u, magnitude >= 0x7c00u);
    let subnormal = bitcast<u32>(f32(magnitude) * 0x1p-24f);
    let wide = select((magnitude << 13u) + rebias, subnormal, magnitude < 0x400u);
    return f32_from_bits(wide | ((bits & 0x8000u) << 16u));
}

// Rounds to nearest even, and overflows to infinity.
fn f16_bits_from_f32(x: f32) -> u32 {
    let bits = bits_of_f32(x);
    let magnitude = bits & 0x7fffffffu;
    // Under 2^-14 the result is subnormal, and loses one more bit for each step of the exponent.
    let exponent = clamp(magnitude >> 23u, 100u, 113u);
    let subnormal = (magnitude & 0x7fffffu) | 0x800000u;
    let wide = select(magnitude - (112u << 23u), subnormal, exponent < 113u);
    let dropped = 126u - exponent;
    // A carry out of the fraction raises the exponent, as it should.
    let rounded = (wide + (1u << (dropped - 1u)) - 1u + ((wide >> dropped) & 1u)) >> dropped;
    let narrow = select(min(rounded, 0x7c00u), 0x7e00u, magnitude > 0x7f800000u);
    return narrow | ((bits >> 16u) & 0x8000u);
}
