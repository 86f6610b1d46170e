// Signs, neighbours, whole numbers and remainders of F64, as `math/f32_exact` has them for f32.
//
// They work on bits, so native and software F64 agree, for subnormals too.

#import math/f64_bits

fn sign_F64(x: F64) -> F64 {
    let unit = F64_from_high_word(select(F64_ONE | sign_bit_F64(x), 0u, is_zero_F64(x)));
    return select(unit, x, is_nan_F64(x));
}

fn next_after_F64(a: F64, b: F64) -> F64 {
    let grows = less_words(rank_F64(a), rank_F64(b)) != has_sign_F64(a);
    let moved = add_words(words_of_F64(a), select(~Words(), Words(1u, 0u), grows));
    let next = F64_from_words(select(moved, Words(1u, sign_bit_F64(b)), is_zero_F64(a)));
    let are_equal = all(rank_F64(a) == rank_F64(b));
    return select(select(next, b, are_equal), nan_F64(), either_nan_F64(a, b));
}

// Whole numbers

// The bits of x that are worth less than 1, if x is not.
fn fraction_mask_F64(x: F64) -> Words {
    return shift_right_words(Words(~0u, F64_HIDDEN_BIT - 1u), u32(clamp(exponent_F64(x), 0, 52)));
}

// Drops the fraction of |x| once `nudge` is added to it. Under 1, the result is 1 or else 0.
fn nudged_whole_F64(x: F64, nudge: Words, small_gives_one: bool) -> F64 {
    let mask = fraction_mask_F64(x);
    let large = add_words(words_of_F64(x), nudge & mask) & ~mask;
    let small = Words(0u, select(0u, F64_ONE, small_gives_one) | sign_bit_F64(x));
    return F64_from_words(select(large, small, exponent_F64(x) < 0));
}

fn directed_whole_F64(x: F64, grows: bool) -> F64 {
    return nudged_whole_F64(x, select(Words(), ~Words(), grows), grows & !is_zero_F64(x));
}
fn floor_F64(x: F64) -> F64 { return directed_whole_F64(x, has_sign_F64(x)); }
fn ceil_F64(x: F64) -> F64 { return directed_whole_F64(x, !has_sign_F64(x)); }
fn trunc_F64(x: F64) -> F64 { return directed_whole_F64(x, false); }

fn round_F64(x: F64) -> F64 {
    let mask = fraction_mask_F64(x);
    let is_odd = !is_zero_words(words_of_F64(x) & add_words(mask, Words(1u, 0u)));
    // Just under a half, or a half where a tie goes up.
    let nudge = add_words(shift_right_words(mask, 1u), Words(u32(is_odd), 0u));
    let half = Words(0u, F64_ONE - F64_HIDDEN_BIT);
    return nudged_whole_F64(x, nudge, less_words(half, magnitude_words_F64(x)));
}

// Division

// As `floor_divide_f32`, with 2^53 for 2^24.
fn floor_divide_F64(a: F64, b: F64) -> F64 {
    let above = parts_F64(a);
    let below = parts_F64(b);
    let smaller = less_words(above.significand, below.significand);
    let exponent = above.exponent - below.exponent - i32(smaller);
    let dividend = shift_right_words(above.significand, 10u);
    let divisor = shift_right_words(below.significand, 10u);

    // The quotient of the significands, between 1 and 2. Its remainder says how it was rounded.
    let bias = Words(0u, F64_ONE - F64_HIDDEN_BIT);
    let top = F64_from_words(dividend + bias + Words(0u, select(0u, F64_HIDDEN_BIT, smaller)));
    let nearest = words_of_F64(div_F64(top, F64_from_words(divisor + bias))) - bias;
    let scaled = Words(0u, dividend.x << (20u + u32(smaller)));
    let rest = sub_words(scaled, mul_words(nearest, divisor));
    let truncated = sub_words(nearest, Words(rest.y >> 31u, 0u));
    let digits = shift_left_words(truncated, 1u) | Words(u32(!is_zero_words(rest)), 0u);

    // Twice the whole part, and one more if there is a fraction.
    let halves = shift_sticky_words(digits, bitcast<u32>(52 - exponent));
    let sign_bit = sign_bit_F64(a) ^ sign_bit_F64(b);
    let whole = shift_right_words(add_words(halves, Words(sign_bit >> 31u, 0u)), 1u);
    let is_large = exponent > 52;
    let parts = Parts_F64(select(whole, nearest, is_large), max(exponent, 52) + 10);
    let finite = rounded_in_range_F64(sign_bit, normalized_F64(parts));

    let is_undefined = either_nan_F64(a, b);
    let overflows = (exponent > 1023) & is_finite_F64(b);
    let infinite = !is_finite_F64(a) | is_zero_F64(b) | overflows | is_undefined;
    let zero = is_zero_F64(a) | !is_finite_F64(b) | is_undefined;
    return special_product_F64(a, b, finite, infinite, zero);
}

// As `remainder_f32`. A turn finds 27 bits, as in `math/f64_soft_division`. There are at most 78.
fn remainder_F64(a: F64, b: F64) -> F64 {
    let above = parts_F64(a);
    let below = parts_F64(b);
    let gap = above.exponent - below.exponent;
    let is_undefined = !is_finite_F64(a) | is_zero_F64(b) | is_nan_F64(b);
    let divisor = shift_right_words(below.significand, 10u);
    let reciprocal = reciprocal_word(shift_right_words(divisor, 21u).x);
    var rest = shift_right_words(above.significand, 10u);
    var left = select(bitcast<u32>(gap), 0u, (gap < 0) | is_undefined);
    loop {
        let count = min(left, 27u);
        let digit = product_words(shift_right_words(rest, 22u).x, reciprocal).y >> (30u - count);
        rest = sub_words(shift_left_words(rest, count), mul_words(divisor, Words(digit, 0u)));
        left -= count;
        continuing { break if left == 0u; }
    }
    rest = select(sub_words(rest, divisor), rest, less_words(rest, divisor));

    // Where the signs differ, it is what is missing to the next multiple of b.
    let aligned = shift_sticky_words(above.significand, bitcast<u32>(-gap));
    let past = select(shift_left_words(rest, 10u), aligned, gap < 0);
    let differs = has_sign_F64(a) != has_sign_F64(b);
    let missing = differs & !is_zero_words(past);
    let digits = select(past, sub_words(below.significand, past), missing);
    var result = rounded_F64(0u, normalized_F64(Parts_F64(digits, below.exponent)));
    result = select(result, b, is_infinite_F64(b));
    result = select(result, a, ((gap < 0) & !differs) | is_zero_F64(a));
    return select(copy_sign_F64(result, b), nan_F64(), is_undefined);
}
