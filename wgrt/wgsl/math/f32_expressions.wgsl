// Further f32 functions, for users' expressions. Drivers' own lose small arguments, overflow early,
// and have no answer for a negative base. They are written in the manner of math/f32.

#import math/f32

// 2^power * exp(x), for an x and a result whose logarithm are within 100 of zero.
fn scaled_exp_f32(power: i32, x: f32) -> f32 {
    let parts = exp_parts_f32(x);
    // Half of the power goes straight into the exponent. Multiplying by the other half then
    // overflows or underflows just where it should.
    let direct = (power + parts.power) >> 1u;
    let near = f32_from_bits(bits_of_f32(1.0 + parts.excess) + (bitcast<u32>(direct) << 23u));
    return near * power_of_two_f32(power + parts.power - direct);
}

fn exp2_f32(x: f32) -> f32 {
    let whole = round(x);
    let result = scaled_exp_f32(i32(whole), fenced_f32(fenced_f32(x - whole) * 0.6931472));
    let limit = select(F32_INFINITY, 0u, bits_of_f32(x) >= F32_SIGN);
    let is_far = magnitude_bits_f32(x) > 0x430c0000u;  // 140
    return f32_or_nan(select(bits_of_f32(result), limit, is_far), is_nan_f32(x));
}

fn log2_f32(x: f32) -> f32 {
    let parts = log_parts_f32(x);
    return special_log_f32(x, parts.power + parts.fraction * 1.442695);
}

// |x|^y, for a finite y and an x that is finite and not zero.
fn magnitude_power_f32(x: f32, y: f32) -> u32 {
    let parts = log_parts_f32(x);
    // The head of y is so short that its product with the power is exact.
    let head = f32_from_bits(bits_of_f32(y) & 0xffffff00u);
    let doublings = fenced_f32(head * parts.power);
    let whole = round(doublings);
    let rest = fenced_f32(doublings - whole) + fenced_f32(y - head) * parts.power;
    let result = scaled_exp_f32(i32(whole), fenced_f32(rest * 0.6931472 + y * parts.fraction));
    let logarithm = y * fenced_f32(parts.power * 0.6931472 + parts.fraction);
    let limit = select(F32_INFINITY, 0u, bits_of_f32(logarithm) >= F32_SIGN);
    return select(bits_of_f32(result), limit, magnitude_bits_f32(logarithm) > 0x42c00000u);  // 96
}

// As C's. The usual exponents have branches of their own, which are quicker, and exact for 3^2.
fn pow_f32(x: f32, y: f32) -> f32 {
    let exponent = bits_of_f32(y);
    let is_whole = floor(y) == y;
    if is_whole & (exponent >= F32_ONE) & (exponent <= 0x40e00000u) {  // 7
        let count = u32(y);
        let square = fenced_f32(x * x);
        let low = select(F32_ONE, bits_of_f32(x), (count & 1u) != 0u);
        let middle = select(F32_ONE, bits_of_f32(square), (count & 2u) != 0u);
        let high = select(F32_ONE, bits_of_f32(square * square), count >= 4u);
        return fenced_f32(f32_from_bits(low) * f32_from_bits(middle)) * f32_from_bits(high);
    }
    let base = magnitude_bits_f32(x);
    if (exponent == 0x3f000000u) & (bits_of_f32(x) < F32_SIGN) {  // 0.5
        return sqrt_f32(x);
    }
    let is_extreme = (base == 0u) | !is_finite_f32(x) | !is_finite_f32(y);
    let limit = select(0u, F32_INFINITY, (base > F32_ONE) == (exponent < F32_SIGN));
    var bits = select(magnitude_power_f32(x, y), limit, is_extreme);
    bits = select(bits, F32_ONE, base == F32_ONE);

    let is_small = magnitude_bits_f32(y) < 0x4b800000u;  // 2^24
    let is_odd = is_small & is_whole & ((i32(y) & 1) == 1);
    bits |= select(0u, bits_of_f32(x) & F32_SIGN, is_odd);
    let is_complex = (bits_of_f32(x) > F32_SIGN) & is_finite_f32(x) & is_small & !is_whole;
    let is_one = (magnitude_bits_f32(y) == 0u) | (bits_of_f32(x) == F32_ONE);
    return f32_or_nan(select(bits, F32_ONE, is_one), !is_one & (is_complex | either_nan_f32(x, y)));
}

// The bits of exp(|x|) / 2.
fn half_exp_bits_f32(x: f32) -> u32 {
    let is_far = magnitude_bits_f32(x) > 0x42b40000u;  // 90
    return select(bits_of_f32(scaled_exp_f32(-1, abs(x))), F32_INFINITY, is_far);
}

fn sinh_f32(x: f32) -> f32 {
    let grown = growth_f32(abs(x));
    let near = bits_of_f32(0.5 * (grown + fenced_f32(grown / (grown + 1.0))));
    let is_far = magnitude_bits_f32(x) > 0x41200000u;  // 10
    return odd_f32(x, select(near, half_exp_bits_f32(x), is_far));
}

fn cosh_f32(x: f32) -> f32 {
    let half = half_exp_bits_f32(x);
    let near = bits_of_f32(f32_from_bits(half) + fenced_f32(0.25 / f32_from_bits(half)));
    return f32_or_nan(select(near, half, magnitude_bits_f32(x) > 0x41200000u), is_nan_f32(x));
}

// The bits of log(1 + x), for an x from 0 to 2^32. What the sum loses is added back.
fn log_above_one_f32(x: f32) -> u32 {
    let sum = fenced_f32(1.0 + x);
    let lost = fenced_f32(x - fenced_f32(sum - 1.0));
    return bits_of_f32(log_f32(sum) + fenced_f32(lost / sum));
}

// From 2^12 on, both inverses are log(2 |x|).
fn far_inverse_f32(x: f32, near: u32) -> u32 {
    let far = bits_of_f32(log_f32(abs_f32(x)) + 0.6931472);
    return select(near, far, magnitude_bits_f32(x) >= 0x45800000u);
}

fn asinh_f32(x: f32) -> f32 {
    let square = x * x;
    let excess = abs(x) + fenced_f32(square / (1.0 + sqrt(1.0 + square)));
    return odd_f32(x, far_inverse_f32(x, log_above_one_f32(fenced_f32(excess))));
}

fn acosh_f32(x: f32) -> f32 {
    let above = fenced_f32(x - 1.0);
    let excess = fenced_f32(above + sqrt_f32(above * fenced_f32(above + 2.0)));
    let is_outside = (bits_of_f32(x) < F32_ONE) | (bits_of_f32(x) > F32_INFINITY);
    return f32_or_nan(far_inverse_f32(x, log_above_one_f32(excess)), is_outside);
}

fn atanh_f32(x: f32) -> f32 {
    let magnitude = magnitude_bits_f32(x);
    let excess = fenced_f32(2.0 * abs(x) / fenced_f32(1.0 - abs(x)));
    let inside = bits_of_f32(0.5 * f32_from_bits(log_above_one_f32(excess)));
    let outside = select(F32_NAN, F32_INFINITY, magnitude == F32_ONE);
    return odd_f32(x, select(inside, outside, magnitude >= F32_ONE));
}
