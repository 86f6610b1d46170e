// Casts to and from F64, I64 and U64. They work on bits, so native and software types agree.
//
// To a float rounds to nearest even. From a float to an integer truncates and saturates, and NaN
// gives 0. Between integers wraps around.

#import math/bits32
#import math/f64_bits

fn F64_from_F64(x: F64) -> F64 { return x; }
fn I64_from_I64(x: I64) -> I64 { return x; }
fn U64_from_U64(x: U64) -> U64 { return x; }

// Between integers

fn I64_from_u32(x: u32) -> I64 { return I64_from_words(Words(x, 0u)); }
fn I64_from_i32(x: i32) -> I64 { return I64_from_words(bitcast<vec2<u32>>(vec2(x, x >> 31u))); }
fn u32_from_I64(x: I64) -> u32 { return words_of_I64(x).x; }
fn i32_from_I64(x: I64) -> i32 { return bitcast<i32>(words_of_I64(x).x); }

fn U64_from_I64(x: I64) -> U64 { return U64_from_words(words_of_I64(x)); }
fn I64_from_U64(x: U64) -> I64 { return I64_from_words(words_of_U64(x)); }
fn U64_from_u32(x: u32) -> U64 { return U64_from_I64(I64_from_u32(x)); }
fn U64_from_i32(x: i32) -> U64 { return U64_from_I64(I64_from_i32(x)); }
fn u32_from_U64(x: U64) -> u32 { return words_of_U64(x).x; }
fn i32_from_U64(x: U64) -> i32 { return bitcast<i32>(words_of_U64(x).x); }

// To F64

// magnitude * 2^power, which must be in F64's normal range, or zero.
fn F64_from_scaled_word(sign_bit: u32, magnitude: u32, power: i32) -> F64 {
    let count = countLeadingZeros(magnitude | 1u);
    let top = magnitude << count;
    let exponent = select(bitcast<u32>(power + 1053) - count, 0u, magnitude == 0u);
    return F64_from_words(Words(top << 21u, ((top >> 11u) + (exponent << 20u)) | sign_bit));
}

fn F64_from_u32(x: u32) -> F64 { return F64_from_scaled_word(0u, x, 0); }
fn F64_from_i32(x: i32) -> F64 {
    let bits = bitcast<u32>(x);
    return F64_from_scaled_word(bits & F64_SIGN, select(bits, 0u - bits, x < 0), 0);
}

fn F64_from_f32(x: f32) -> F64 {
    let bits = bits_of_f32(x);
    let magnitude = bits & ~F64_SIGN;
    let rebias = select(896u << 20u, 1792u << 20u, magnitude >= 0x7f800000u);
    let normal = Words(bits << 29u, ((magnitude >> 3u) + rebias) | (bits & F64_SIGN));
    let subnormal = F64_from_scaled_word(bits & F64_SIGN, magnitude, -149);
    return select(F64_from_words(normal), subnormal, magnitude < 0x800000u);
}

fn parts_U64(x: U64) -> Parts_F64 {
    let words = words_of_U64(x);
    // A significand has 63 bits. A bit that is dropped stays sticky.
    let halved = Words((words.x >> 1u) | (words.x & 1u) | (words.y << 31u), words.y >> 1u);
    let halve = words.y >= 0x80000000u;
    return normalized_F64(Parts_F64(select(words, halved, halve), 62 + i32(halve)));
}
fn parts_I64(x: I64) -> Parts_F64 { return parts_U64(U64_from_I64(abs_I64(x))); }

fn F64_from_U64(x: U64) -> F64 { return rounded_in_range_F64(0u, parts_U64(x)); }
fn F64_from_I64(x: I64) -> F64 {
    return rounded_in_range_F64(words_of_I64(x).y & F64_SIGN, parts_I64(x));
}

// To narrower floats

// The bits, without a sign, of the nearest float with this many bits of fraction and this bias.
fn narrowed_bits_F64(parts: Parts_F64, fraction_bits: u32, bias: i32) -> u32 {
    let exponent = max(parts.exponent, 1 - bias);
    let count = 60u - fraction_bits + u32(exponent - parts.exponent);
    let kept = shift_rounding_words(shift_sticky_words(parts.significand, count), 2u).x;
    let finite = select(kept + (u32(exponent + bias - 1) << fraction_bits), 0u, kept == 0u);
    return select(finite, u32(2 * bias + 1) << fraction_bits, exponent > bias);
}

fn f32_from_U64(x: U64) -> f32 { return f32_from_bits(narrowed_bits_F64(parts_U64(x), 23u, 127)); }
fn f32_from_I64(x: I64) -> f32 {
    let sign_bit = words_of_I64(x).y & F64_SIGN;
    return f32_from_bits(narrowed_bits_F64(parts_I64(x), 23u, 127) | sign_bit);
}

fn f32_from_F64(x: F64) -> f32 {
    let bits = select(narrowed_bits_F64(raw_parts_F64(x), 23u, 127), 0x7fc00000u, is_nan_F64(x));
    return f32_from_bits(bits | sign_bit_F64(x));
}

// Going through f32 would round twice.
fn f16_bits_from_F64(x: F64) -> u32 {
    let bits = select(narrowed_bits_F64(raw_parts_F64(x), 10u, 15), 0x7e00u, is_nan_F64(x));
    return bits | (sign_bit_F64(x) >> 16u);
}

// From floats to integers

// The whole part of |x|, or `limit` if that is less. NaN gives 0.
fn whole_part_F64(x: F64, limit: Words) -> Words {
    let parts = raw_parts_F64(x);
    let whole = shift_right_words(parts.significand, u32(clamp(62 - parts.exponent, 0, 63)));
    let saturates = (parts.exponent > 62) | less_words(limit, whole);
    return select(select(whole, limit, saturates), Words(), is_nan_F64(x));
}

fn u32_from_F64(x: F64) -> u32 {
    return select(whole_part_F64(x, Words(0xffffffffu, 0u)).x, 0u, sign_bit_F64(x) != 0u);
}

fn i32_from_F64(x: F64) -> i32 {
    let negative = sign_bit_F64(x) != 0u;
    let whole = whole_part_F64(x, Words(0x7fffffffu + u32(negative), 0u));
    return bitcast<i32>(neg_words_if(whole, negative).x);
}

fn I64_from_F64(x: F64) -> I64 {
    let negative = sign_bit_F64(x) != 0u;
    let limit = words_of_I64(select(highest_I64(), lowest_I64(), negative));
    return I64_from_words(neg_words_if(whole_part_F64(x, limit), negative));
}

fn U64_from_F64(x: F64) -> U64 {
    let parts = raw_parts_F64(x);
    let doubled = shift_left_words(parts.significand, 1u);
    let whole = select(whole_part_F64(x, ~Words()), doubled, parts.exponent == 63);
    return U64_from_words(select(whole, Words(), sign_bit_F64(x) != 0u));
}

fn I64_from_f32(x: f32) -> I64 { return I64_from_F64(F64_from_f32(x)); }
fn U64_from_f32(x: f32) -> U64 { return U64_from_F64(F64_from_f32(x)); }
