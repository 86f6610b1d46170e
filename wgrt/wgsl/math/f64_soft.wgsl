// F64 for devices without it: IEEE 754 arithmetic in integers, on two words, low word first.
//
// Results are rounded to nearest even and keep their subnormals. Each operation computes the
// ordinary case and then selects the special ones, so nothing branches or loops.

#import math/f64_bits

alias F64 = vec2<u32>;

fn words_of_F64(x: F64) -> vec2<u32> { return x; }
fn F64_from_words(words: vec2<u32>) -> F64 { return words; }

// Fast-math does not regroup integer arithmetic, so there is nothing to fence in.
fn fenced_F64(x: F64) -> F64 { return x; }
fn unlike_F64(x: F64) -> F64 { return x; }

fn add_F64(a: F64, b: F64) -> F64 {
    let swap = less_magnitude_F64(a, b);
    let larger = select(a, b, swap);
    let large = raw_parts_F64(larger);
    let small = raw_parts_F64(select(b, a, swap));
    let subtracts = sign_bit_F64(a) != sign_bit_F64(b);

    // Both move down one more bit, to make room for a carry.
    let aligned = shift_sticky_words(small.significand, u32(large.exponent - small.exponent + 1));
    let sum = add_words(shift_right_words(large.significand, 1u), neg_words_if(aligned, subtracts));
    // A subnormal sum is exact, so it only has to stop short of being normalized.
    let count = min(leading_zeros_words(sum) - 1u, u32(large.exponent + 1023));
    let parts = Parts_F64(shift_left_words(sum, count), large.exponent + 1 - i32(count));

    let cancels = subtracts & is_zero_words(sum);
    let sign_bit = select(sign_bit_F64(larger), 0u, cancels);
    let infinity = F64_from_high_word(sign_bit | F64_INFINITY);
    let result = select(rounded_in_range_F64(sign_bit, parts), infinity, parts.exponent > 1023);
    return select(select(larger, nan_F64(), cancels), result, is_finite_F64(larger));
}

fn sub_F64(a: F64, b: F64) -> F64 { return add_F64(a, neg_F64(b)); }

// Of normalized parts. It is normalized too.
fn product_F64(a: Parts_F64, b: Parts_F64) -> Parts_F64 {
    let left = a.significand;
    let right = shift_left_words(b.significand, 1u);

    // The high half of the 128-bit product, with the low half as its sticky bit.
    let low = product_words(left.x, right.x);
    let first = add_words(product_words(left.y, right.x), Words(low.y, 0u));
    let second = add_words(product_words(left.x, right.y), Words(first.x, 0u));
    var high = add_words(product_words(left.y, right.y), Words(first.y, 0u));
    high = add_words(high, Words(second.y, 0u)) | Words(u32((low.x | second.x) != 0u), 0u);

    let carried = high.y >= 0x40000000u;
    let significand = select(shift_left_words(high, 1u), high, carried);
    return Parts_F64(significand, a.exponent + b.exponent + i32(carried));
}

fn mul_F64(a: F64, b: F64) -> F64 {
    // Only the smaller can need normalizing: if both are subnormal the product is zero anyway.
    let swap = magnitude_words_F64(a).y < magnitude_words_F64(b).y;
    let small = parts_F64(select(b, a, swap));
    let parts = product_F64(raw_parts_F64(select(a, b, swap)), small);
    let product = rounded_F64(sign_bit_F64(a) ^ sign_bit_F64(b), parts);
    let infinite = !is_finite_F64(a) | !is_finite_F64(b);
    return special_product_F64(a, b, product, infinite, is_zero_words(small.significand));
}

// Half the work of mul_F64, for a product that is finite. Subnormals count as zero, in and out.
fn mul_ordinary_F64(a: F64, b: F64) -> F64 {
    let parts = product_F64(raw_parts_F64(a), raw_parts_F64(b));
    let least_exponent = min(biased_exponent_F64(a), biased_exponent_F64(b));
    let is_zero = (least_exponent == 0u) | (parts.exponent < -1022);
    return select(rounded_in_range_F64(sign_bit_F64(a) ^ sign_bit_F64(b), parts), F64(), is_zero);
}

// Rounds twice, as NumPy's a * b + c does.
fn mul_add_F64(a: F64, b: F64, c: F64) -> F64 { return add_F64(mul_F64(a, b), c); }

// In software, math/angles is the quicker way to take any quarter turns off an angle.
const QUICK_ANGLE_EXPONENT_F64 = -1;
fn quarter_turns_F64(x: F64) -> i32 { return 0; }
fn less_quarter_turns_F64(x: F64, count: i32) -> F64 { return x; }
