// From an f32 to the bits of an f16, which are the low half of a u32. `math/f16_native` or
// `math/f16_soft` has the way back.
//
// A device's own narrowing would not do. Its rounding is left to the driver, and AMD's
// pack2x16float goes towards zero. It may also flush subnormals, and is indeterminate out of range.
// Mending all that takes as many instructions as this, where the f32 adder does the rounding.

#import math/bits32

// Rounds to nearest even, and overflows to infinity.
fn f16_bits_from_f32(x: f32) -> u32 {
    let bits = bits_of_f32(x);
    let magnitude = bits & ~F32_SIGN;
    // 2^16 comes out as infinity. Subnormals share the last place of 2^-14.
    let capped = min(magnitude, 143u << 23u);
    let exponent = max(capped & F32_INFINITY, 113u << 23u);
    // This power of two has the f16's last place, so a sum with it ends in the rounded significand.
    let anchor = exponent + (13u << 23u);
    let significand = bitcast<u32>(bitcast<f32>(capped) + bitcast<f32>(anchor)) - anchor;
    // Its leading one adds to the exponent, as does a carry out of the fraction.
    let rounded = significand + (exponent >> 13u) - (113u << 10u);
    return select(rounded, 0x7e00u, magnitude > F32_INFINITY) | ((bits >> 16u) & 0x8000u);
}
