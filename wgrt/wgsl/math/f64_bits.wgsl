// The part of F64 that works on its bits, and so is the same for native and software F64: signs,
// constants, comparisons, and taking a number apart and rounding it back together.

#import math/words

// Masks and values of the high word.
const F64_SIGN = 0x80000000u;
const F64_INFINITY = 0x7ff00000u;
const F64_NAN = 0x7ff80000u;
const F64_ONE = 0x3ff00000u;
const F64_HIDDEN_BIT = 0x00100000u;

fn F64_from_high_word(high: u32) -> F64 { return F64_from_words(Words(0u, high)); }
fn sign_bit_F64(x: F64) -> u32 { return words_of_F64(x).y & F64_SIGN; }
fn magnitude_words_F64(x: F64) -> Words { return words_of_F64(x) & Words(~0u, ~F64_SIGN); }
fn biased_exponent_F64(x: F64) -> u32 { return magnitude_words_F64(x).y >> 20u; }

fn one_F64() -> F64 { return F64_from_high_word(F64_ONE); }
fn lowest_F64() -> F64 { return F64_from_high_word(F64_SIGN | F64_INFINITY); }
fn highest_F64() -> F64 { return F64_from_high_word(F64_INFINITY); }
fn nan_F64() -> F64 { return F64_from_high_word(F64_NAN); }

fn highest_exponent_F64() -> i32 { return 1023; }
fn exponent_F64(x: F64) -> i32 { return i32(biased_exponent_F64(x)) - 1023; }
// x * 2^power, which must be finite. Subnormals count as zero, in and out.
fn shifted_F64(x: F64, power: i32) -> F64 {
    let words = words_of_F64(x) + Words(0u, bitcast<u32>(power) << 20u);
    return F64_from_words(select(words, Words(), exponent_F64(x) + min(power, 0) < -1022));
}

// For templates, since f32 has to choose among bits.
fn pick_F64(a: F64, b: F64, takes_b: bool) -> F64 { return select(a, b, takes_b); }

fn neg_F64(x: F64) -> F64 { return F64_from_words(words_of_F64(x) ^ Words(0u, F64_SIGN)); }
fn abs_F64(x: F64) -> F64 { return F64_from_words(magnitude_words_F64(x)); }
fn has_sign_F64(x: F64) -> bool { return sign_bit_F64(x) != 0u; }
fn copy_sign_F64(x: F64, model: F64) -> F64 {
    return F64_from_words(magnitude_words_F64(x) | Words(0u, sign_bit_F64(model)));
}

fn is_zero_F64(x: F64) -> bool { return is_zero_words(magnitude_words_F64(x)); }
fn is_finite_F64(x: F64) -> bool { return magnitude_words_F64(x).y < F64_INFINITY; }
fn is_infinite_F64(x: F64) -> bool {
    return all(magnitude_words_F64(x) == Words(0u, F64_INFINITY));
}
fn is_nan_F64(x: F64) -> bool {
    let magnitude = magnitude_words_F64(x);
    return (magnitude.y | u32(magnitude.x != 0u)) > F64_INFINITY;
}
fn either_nan_F64(a: F64, b: F64) -> bool { return is_nan_F64(a) | is_nan_F64(b); }

// An unsigned number that sorts as x does, and is the same for both zeros.
fn rank_F64(x: F64) -> Words {
    return neg_words_if(magnitude_words_F64(x), sign_bit_F64(x) != 0u) ^ Words(0u, F64_SIGN);
}
fn less_F64(a: F64, b: F64) -> bool {
    return less_words(rank_F64(a), rank_F64(b)) & !either_nan_F64(a, b);
}
fn less_magnitude_F64(a: F64, b: F64) -> bool {
    return less_words(magnitude_words_F64(a), magnitude_words_F64(b));
}
fn equal_F64(a: F64, b: F64) -> bool { return all(rank_F64(a) == rank_F64(b)) & !is_nan_F64(a); }
fn max_F64(a: F64, b: F64) -> F64 { return select(a, b, less_F64(a, b) | is_nan_F64(b)); }
fn min_F64(a: F64, b: F64) -> F64 { return select(a, b, less_F64(b, a) | is_nan_F64(b)); }
fn relu_F64(x: F64) -> F64 { return select(x, F64(), (sign_bit_F64(x) != 0u) & !is_nan_F64(x)); }

// The magnitude significand * 2^(exponent - 62). It is normalized when bit 62 is its leading one,
// which leaves ten bits to round with under the 53 that an F64 keeps.
struct Parts_F64 { significand: Words, exponent: i32 }

// Normalized, unless x is subnormal or zero.
fn raw_parts_F64(x: F64) -> Parts_F64 {
    let exponent = max(biased_exponent_F64(x), 1u);
    // This leaves the hidden bit in place of the exponent, if there is one.
    let significand = magnitude_words_F64(x) - Words(0u, (exponent - 1u) << 20u);
    return Parts_F64(shift_left_words(significand, 10u), i32(exponent) - 1023);
}

// The significand's top bit must be clear. Zero stays zero.
fn normalized_F64(parts: Parts_F64) -> Parts_F64 {
    let count = leading_zeros_words(parts.significand) - 1u;
    return Parts_F64(shift_left_words(parts.significand, count), parts.exponent - i32(count));
}

fn parts_F64(x: F64) -> Parts_F64 { return normalized_F64(raw_parts_F64(x)); }

// The nearest F64 to normalized parts whose exponent is known to give a normal number.
fn rounded_in_range_F64(sign_bit: u32, parts: Parts_F64) -> F64 {
    // The hidden bit adds the last 1 to the exponent, and a carry out of the rounding one more.
    let kept = shift_rounding_words(parts.significand, 10u);
    let exponent = select(bitcast<u32>(parts.exponent + 1022), 0u, is_zero_words(kept));
    return F64_from_words(Words(kept.x, (kept.y + (exponent << 20u)) | sign_bit));
}

// The nearest F64 to any normalized parts.
fn rounded_F64(sign_bit: u32, parts: Parts_F64) -> F64 {
    let exponent = max(parts.exponent, -1022);
    let significand = shift_sticky_words(parts.significand, u32(exponent - parts.exponent));
    let finite = rounded_in_range_F64(sign_bit, Parts_F64(significand, exponent));
    return select(finite, F64_from_high_word(sign_bit | F64_INFINITY), exponent > 1023);
}

// Replaces a / b by what IEEE 754 says, where an operand is zero, infinite or NaN.
fn special_quotient_F64(a: F64, b: F64, quotient: F64) -> F64 {
    let infinite = !is_finite_F64(a) | is_zero_F64(b);
    let zero = is_zero_F64(a) | !is_finite_F64(b);
    return special_product_F64(a, b, quotient, infinite, zero);
}

// Replaces a product or quotient where its operands make it infinite, or zero, or both: NaN.
fn special_product_F64(a: F64, b: F64, ordinary: F64, infinite: bool, zero: bool) -> F64 {
    let high = select(0u, F64_INFINITY, infinite) | (sign_bit_F64(a) ^ sign_bit_F64(b));
    let special = select(high, F64_NAN, (infinite & zero) | either_nan_F64(a, b));
    return select(ordinary, F64_from_high_word(special), infinite | zero);
}

// Replaces the square root of x, where x is not a positive finite number.
fn special_root_F64(x: F64, root: F64) -> F64 {
    let positive = select(x, root, is_finite_F64(x));
    return select(select(positive, nan_F64(), sign_bit_F64(x) != 0u), x, is_zero_F64(x));
}
