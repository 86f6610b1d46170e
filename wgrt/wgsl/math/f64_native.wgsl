// F64 for devices with the shader-f64 feature. It also needs shader-int64, to reach the bits.
// Some drivers flush its subnormals to zero in arithmetic; comparisons and casts keep them.

#import math/f64_bits

alias F64 = f64;

fn words_of_F64(x: F64) -> vec2<u32> {
    let bits = bitcast<u64>(x);
    return vec2(u32(bits), u32(bits >> 32u));
}
fn F64_from_words(words: vec2<u32>) -> F64 {
    return bitcast<f64>(u64(words.x) | (u64(words.y) << 32u));
}

// As `fenced_f32` and `unlike_f32`.
fn fenced_F64(x: F64) -> F64 { return bitcast<f64>(bitcast<u64>(x) | u64(opaque_zero())); }
fn unlike_F64(x: F64) -> F64 { return bitcast<f64>(bitcast<u64>(x) ^ u64(opaque_zero())); }

fn add_F64(a: F64, b: F64) -> F64 { return a + b; }
fn sub_F64(a: F64, b: F64) -> F64 { return a - unlike_F64(b); }
fn mul_F64(a: F64, b: F64) -> F64 { return a * b; }
fn mul_ordinary_F64(a: F64, b: F64) -> F64 { return a * b; }
fn mul_add_F64(a: F64, b: F64, c: F64) -> F64 { return a * b + c; }

// An angle with a lower exponent is reduced as `reduce_angle_f32` does it.
const QUICK_ANGLE_EXPONENT_F64 = 20;
const QUARTER_TURN_PIECES_F64 = array(
    Words(0x54400000u, 0x3ff921fbu), Words(0x00000000u, 0x3dd0b462u),
    Words(0x99e00000u, 0xbc8cb3b3u), Words(0x839a2520u, 0x3a71701bu),
);

fn quarter_turns_F64(x: F64) -> i32 {
    // A sum with 1.5 * 2^52 ends in the nearest whole number.
    let turns = x * F64_from_words(Words(0x6dc9c883u, 0x3fe45f30u));
    return bitcast<i32>(words_of_F64(turns + F64_from_high_word(0x43380000u)).x);
}

fn less_quarter_turns_F64(x: F64, count: i32) -> F64 {
    let first = fenced_F64(x - f64(count) * F64_from_words(QUARTER_TURN_PIECES_F64[0]));
    let second = fenced_F64(first - f64(count) * F64_from_words(QUARTER_TURN_PIECES_F64[1]));
    let piece = f64(count) * F64_from_words(QUARTER_TURN_PIECES_F64[2]);
    let third = fenced_F64(second - piece);
    let lost = fenced_F64(fenced_F64(second - third) - piece);
    let rest = third + fenced_F64(lost - f64(count) * F64_from_words(QUARTER_TURN_PIECES_F64[3]));
    return select(rest, x, count == 0);
}
