// The functions of f32 that have one right answer: order, rounding, division and remainders.
//
// They decide in integers, so every device gives the same bits, for subnormals too.

#import math/f32

// Order

// An integer that sorts as x does, and is the same for both zeros.
fn rank_f32(x: f32) -> i32 {
    let magnitude = bitcast<i32>(magnitude_bits_f32(x));
    return select(magnitude, -magnitude, has_sign_f32(x));
}
// As `less_f32` and `equal_f32`, for which a driver may take subnormals to be zero.
fn exact_less_f32(a: f32, b: f32) -> bool {
    return (rank_f32(a) < rank_f32(b)) & !either_nan_f32(a, b);
}
fn exact_at_most_f32(a: f32, b: f32) -> bool {
    return (rank_f32(a) <= rank_f32(b)) & !either_nan_f32(a, b);
}
fn exact_equal_f32(a: f32, b: f32) -> bool { return (rank_f32(a) == rank_f32(b)) & !is_nan_f32(a); }
fn exact_max_f32(a: f32, b: f32) -> f32 {
    return pick_f32(a, b, exact_less_f32(a, b) | is_nan_f32(b));
}
fn exact_min_f32(a: f32, b: f32) -> f32 {
    return pick_f32(a, b, exact_less_f32(b, a) | is_nan_f32(b));
}

// An integer that sorts as x does, with -0 before 0. `f32_from_ordinal` undoes it.
fn ordinal_f32(x: f32) -> i32 { return rank_f32(x) - i32(has_sign_f32(x)); }
fn f32_from_ordinal(ordinal: i32) -> f32 {
    let magnitude = bitcast<u32>(select(ordinal, ~ordinal, ordinal < 0));
    return f32_or_nan(magnitude | (bitcast<u32>(ordinal) & F32_SIGN), magnitude > F32_INFINITY);
}

fn sign_f32(x: f32) -> f32 {
    let unit = F32_ONE | (bits_of_f32(x) & F32_SIGN);
    return f32_or_nan(select(unit, 0u, is_zero_f32(x)), is_nan_f32(x));
}

// The bits that follow those of a towards b. `sign_bit` is that of their format.
fn next_bits_f32(a: f32, b: f32, bits: u32, sign_bit: u32) -> u32 {
    let moved = select(bits - 1u, bits + 1u, (rank_f32(a) < rank_f32(b)) != has_sign_f32(a));
    return select(moved, select(1u, sign_bit | 1u, has_sign_f32(b)), is_zero_f32(a));
}
fn special_next_f32(a: f32, b: f32, next: f32) -> f32 {
    let bits = select(bits_of_f32(next), bits_of_f32(b), rank_f32(a) == rank_f32(b));
    return f32_or_nan(bits, either_nan_f32(a, b));
}
fn next_after_f32(a: f32, b: f32) -> f32 {
    return special_next_f32(a, b, f32_from_bits(next_bits_f32(a, b, bits_of_f32(a), F32_SIGN)));
}
fn next_f16_after_f32(a: f32, b: f32) -> f32 {
    let next = next_bits_f32(a, b, f16_bits_from_f32(a), 0x8000u);
    return special_next_f32(a, b, f32_from_f16_bits(next));
}

// Whole numbers

// x, or a normal number in place of a subnormal: both lie between the same whole numbers.
fn unflushed_f32(x: f32) -> f32 {
    let is_subnormal = magnitude_bits_f32(x) - 1u < F32_SMALLEST_NORMAL;
    return f32_from_bits(bits_of_f32(x) | select(0u, F32_SMALLEST_NORMAL, is_subnormal));
}
// Mends a driver's rounding of x, which may lose the sign of a zero. From 2^23 on, x is kept.
fn special_whole_f32(x: f32, whole: f32) -> f32 {
    return pick_f32(copy_sign_f32(whole, x), x, magnitude_bits_f32(x) >= 0x4b000000u);
}
fn floor_f32(x: f32) -> f32 { return special_whole_f32(x, floor(unflushed_f32(x))); }
fn ceil_f32(x: f32) -> f32 { return special_whole_f32(x, ceil(unflushed_f32(x))); }
fn trunc_f32(x: f32) -> f32 { return special_whole_f32(x, trunc(fenced_f32(x))); }
fn round_f32(x: f32) -> f32 { return special_whole_f32(x, round(fenced_f32(x))); }

// Division

// The magnitude significand * 2^(exponent - 30). Bit 30 is the leading one, which leaves seven
// bits to round with under the 24 that an f32 keeps.
struct Parts_f32 { significand: u32, exponent: i32 }

// Zero comes out as a power of two that is far below every other number.
fn parts_f32(x: f32) -> Parts_f32 {
    let magnitude = magnitude_bits_f32(x);
    // Converting a subnormal's bits normalizes them.
    let is_tiny = magnitude < F32_SMALLEST_NORMAL;
    let normal = select(magnitude, bitcast<u32>(f32(bitcast<i32>(magnitude))), is_tiny);
    let exponent = bitcast<i32>(normal >> 23u) - select(127, 276, is_tiny);
    return Parts_f32(((normal << 9u) >> 2u) | 0x40000000u, exponent);
}

// As `shift_sticky_words`.
fn shift_sticky(word: u32, count: i32) -> u32 {
    let bounded = bitcast<u32>(clamp(count, 0, 31));
    let kept = word >> bounded;
    return kept | u32((kept << bounded) != word);
}

// The bits of the nearest f32.
fn rounded_bits_f32(parts: Parts_f32) -> u32 {
    let significand = shift_sticky(parts.significand, -126 - parts.exponent);
    let kept = (significand + 63u + ((significand >> 7u) & 1u)) >> 7u;
    // The leading one adds the last 1 to the exponent, and a carry out of the rounding one more.
    return min(kept + (bitcast<u32>(clamp(parts.exponent + 126, 0, 254)) << 23u), F32_INFINITY);
}

// |a / b| to 25 bits, and a sticky one. WGSL allows a division 2.5 units in the last place, so a
// guess is within 16 of those 25 bits, and its remainder fits a word even though its product wraps.
fn quotient_parts_f32(a: f32, b: f32) -> Parts_f32 {
    let above = parts_f32(a);
    let below = parts_f32(b);
    // Doubling a smaller dividend puts the quotient between 1 and 2.
    let smaller = above.significand < below.significand;
    let dividend = select(above.significand >> 7u, above.significand >> 6u, smaller);
    let divisor = below.significand >> 7u;
    let inverse = 1.0 / f32(bitcast<i32>(divisor));
    let guess = (bitcast<u32>(f32(bitcast<i32>(dividend)) * inverse) - 0x3f000000u) << 1u;

    let missed = f32(bitcast<i32>((dividend << 24u) - guess * divisor)) * inverse;
    let nearest = guess + bitcast<u32>(i32(missed + 64.5)) - 64u;
    let rest = (dividend << 24u) - nearest * divisor;
    let significand = ((nearest - (rest >> 31u)) << 6u) | u32(rest != 0u);
    return Parts_f32(significand, above.exponent - below.exponent - i32(smaller));
}

fn signs_differ_f32(a: f32, b: f32) -> bool { return has_sign_f32(a) != has_sign_f32(b); }

// Gives the bits of a quotient their sign, or replaces them by infinity, zero or (for both) NaN.
fn special_quotient_f32(a: f32, b: f32, ordinary: u32, infinite: bool, zero: bool) -> f32 {
    let magnitude = select(select(ordinary, F32_INFINITY, infinite), 0u, zero);
    let bits = magnitude | ((bits_of_f32(a) ^ bits_of_f32(b)) & F32_SIGN);
    return f32_or_nan(bits, (infinite & zero) | either_nan_f32(a, b));
}

// Rounded to nearest even, where `div_f32` is only as good as the driver's division.
fn exact_div_f32(a: f32, b: f32) -> f32 {
    let infinite = is_infinite_f32(a) | is_zero_f32(b);
    let zero = is_zero_f32(a) | is_infinite_f32(b);
    return special_quotient_f32(a, b, rounded_bits_f32(quotient_parts_f32(a, b)), infinite, zero);
}

// The floor of the exact quotient. From 2^24 on, where f32 skips whole numbers, it is a / b.
// So it is beside an infinity, as the standard prefers. Python gives NaN or -1 there.
fn floor_divide_f32(a: f32, b: f32) -> f32 {
    let parts = quotient_parts_f32(a, b);
    // Twice the whole part, and one more if there is a fraction.
    let halves = shift_sticky(parts.significand, 29 - parts.exponent);
    let whole = bits_of_f32(f32(bitcast<i32>((halves + u32(signs_differ_f32(a, b))) >> 1u)));
    let ordinary = select(whole, rounded_bits_f32(parts), parts.exponent >= 24);
    let infinite = is_infinite_f32(a) | is_zero_f32(b);
    return special_quotient_f32(a, b, ordinary, infinite, is_zero_f32(a) | is_infinite_f32(b));
}

// Python's a % b, which has the sign of b. It is long division, with a turn for each eight bits of
// the quotient, and at most 35.
fn remainder_f32(a: f32, b: f32) -> f32 {
    let above = parts_f32(a);
    let below = parts_f32(b);
    let gap = above.exponent - below.exponent;
    let is_undefined = !is_finite_f32(a) | is_zero_f32(b) | is_nan_f32(b);
    var rest = above.significand >> 7u;
    var left = select(bitcast<u32>(gap), 0u, (gap < 0) | is_undefined);
    loop {
        let count = min(left, 8u);
        rest = (rest << count) % (below.significand >> 7u);
        left -= count;
        continuing { break if left == 0u; }
    }

    // Where the signs differ, it is what is missing to the next multiple of b.
    let past = select(rest << 7u, shift_sticky(above.significand, -gap), gap < 0);
    let differs = signs_differ_f32(a, b);
    let digits = select(past, below.significand - past, differs);
    let count = countLeadingZeros(digits) - 1u;
    var bits = rounded_bits_f32(Parts_f32(digits << count, below.exponent - i32(count)));
    bits = select(bits, F32_INFINITY, is_infinite_f32(b));
    bits = select(bits, magnitude_bits_f32(a), (gap < 0) & !differs);
    bits = select(bits, 0u, (past == 0u) | is_zero_f32(a));
    return f32_or_nan(bits | (bits_of_f32(b) & F32_SIGN), is_undefined);
}
