// Division and square root of F64 in integers, rounded to nearest even, for either kind of F64.
//
// Vulkan promises a GPU's own only single precision.

#import math/f64_bits

// Long division in two digits of 27 bits. Each is estimated with a reciprocal that errs low, by
// under 2^-29, so the digit is right or one short, and the remainder stays under two divisors.
fn div_F64(a: F64, b: F64) -> F64 {
    let above = parts_F64(a);
    let below = parts_F64(b);
    // Doubling a smaller dividend puts the quotient between 1 and 2.
    let smaller = less_words(above.significand, below.significand);
    let dividend = shift_right_words(above.significand, 10u - u32(smaller));
    let divisor = shift_right_words(below.significand, 10u);

    let reciprocal = reciprocal_word(shift_right_words(divisor, 21u).x);
    let first = product_words(shift_right_words(dividend, 22u).x, reciprocal).y >> 4u;
    var rest = sub_words(shift_left_words(dividend, 26u), mul_words(divisor, Words(first, 0u)));
    let second = product_words(shift_right_words(rest, 22u).x, reciprocal).y >> 3u;
    rest = sub_words(shift_left_words(rest, 27u), mul_words(divisor, Words(second, 0u)));

    let one_short = !less_words(rest, divisor);
    let exact = is_zero_words(rest) | all(rest == divisor);
    let last = Words(second + u32(one_short), 0u);
    let digits = add_words(shift_left_words(Words(first, 0u), 27u), last);
    let significand = shift_left_words(digits, 9u) | Words(u32(!exact), 0u);
    let parts = Parts_F64(significand, above.exponent - below.exponent - i32(smaller));
    return special_quotient_F64(a, b, rounded_F64(sign_bit_F64(a) ^ sign_bit_F64(b), parts));
}

// One step of Newton's method towards 2^32 / sqrt(top / 2^30). Three truncations could each push
// the result above that, so the constant 3 is three units short.
fn refine_inverse_root_F64(top: u32, guess: u32) -> u32 {
    let reached = product_words(product_words(top, guess).y, guess).y;
    return shift_right_words(product_words(guess, (3u << 30u) - 3u - reached), 31u).x;
}

// Finds 28 bits of the root, and from their remainder 26 more, which are right or one short.
fn sqrt_F64(x: F64) -> F64 {
    let parts = parts_F64(x);
    // With an even exponent, this is 2^52 times a number between 1 and 4.
    let square = shift_right_words(parts.significand, 10u - u32(parts.exponent & 1));
    let top = shift_right_words(square, 22u).x;
    var inverse = 0xe9c00000u - ((top - 0x40000000u) >> 8u) * 156u;  // A line, within 9%.
    inverse = refine_inverse_root_F64(top, refine_inverse_root_F64(top, inverse));
    inverse = refine_inverse_root_F64(top, refine_inverse_root_F64(top, inverse));

    // Remainders are small, so their high bits need not be computed.
    let first = product_words(top, inverse).y >> 3u;
    let second = product_words((square.x << 2u) - first * first, inverse).y >> 2u;
    let root = add_words(shift_left_words(Words(first, 0u), 26u), Words(second, 0u));
    let rest = sub_words(shift_left_words(square, 54u), mul_words(root, root));

    let to_next_square = shift_left_words(root, 1u) | Words(1u, 0u);
    let one_short = !less_words(rest, to_next_square);
    let exact = is_zero_words(rest) | all(rest == to_next_square);
    let digits = add_words(root, Words(u32(one_short), 0u));
    let significand = shift_left_words(digits, 9u) | Words(u32(!exact), 0u);
    let rounded = rounded_in_range_F64(0u, Parts_F64(significand, parts.exponent >> 1u));
    return special_root_F64(x, rounded);
}
