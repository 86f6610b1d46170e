// Division and square root of F64 for software drivers, where they are the processor's, and exact.
//
// The driver may have it read subnormals as zero, so those are lifted first.

#import math/f64_bits

// x * 2^54. A subnormal's bits are put under the exponent that it is to have, and the leading one
// that comes with that is taken away.
fn lifted_F64(x: F64) -> F64 {
    let unit = sign_bit_F64(x) | (55u << 20u);
    let subnormal = F64_from_words(words_of_F64(x) | Words(0u, unit)) - F64_from_high_word(unit);
    return select(shifted_F64(x, 54), subnormal, biased_exponent_F64(x) == 0u);
}

fn div_F64(a: F64, b: F64) -> F64 {
    let exponents = vec2(biased_exponent_F64(a), biased_exponent_F64(b));
    var sides = vec2(a, b);
    // Beside a subnormal, an operand that is too large to lift gives zero or infinity anyway.
    if any(exponents == vec2(0u)) && all(exponents < vec2(1900u)) {
        sides = vec2(lifted_F64(a), lifted_F64(b));
    }
    return special_quotient_F64(a, b, sides.x / sides.y);
}

fn sqrt_F64(x: F64) -> F64 {
    let is_subnormal = biased_exponent_F64(x) == 0u;
    let root = sqrt(select(x, lifted_F64(x), is_subnormal));
    return special_root_F64(x, shifted_F64(root, select(0, -27, is_subnormal)));
}
