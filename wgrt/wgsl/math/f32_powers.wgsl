// pow for f32, and what math/powers needs to know of the type.
//
// |x|^y is 2^(y log2 |x|), and the exponent magnifies any error by up to 88. So it is kept as a
// pair: a head of 12 bits, whose products are exact without a fused multiply-add, and a tail.

#import math/f32_exponentials
#import math/powers R=f32

// |x| = 2^power * factor, with the factor from 1 to 2.
struct Split_f32 { power: i32, factor: f32 }

fn split_f32(x: f32) -> Split_f32 {
    let parts = parts_f32(x);
    return Split_f32(parts.exponent, f32_from_bits((parts.significand >> 7u) | F32_ONE));
}

fn parity_f32(y: f32) -> Parity_f32 {
    // The units' bit is moved to the top.
    let last_bits = significand_f32(y) << u32(clamp(exponent_f32(y), 0, 23) + 8);
    let is_whole = exponent_f32(y) >= 0 && (last_bits << 1u) == 0u;
    return Parity_f32(is_whole, is_whole && exponent_f32(y) < 24 && last_bits != 0u);
}

// whole + a, as a pair with a short head. `whole` is zero, or the largest term.
fn pair_sum_f32(whole: f32, a: vec2f) -> vec2f {
    let head = head_f32(whole + a.x + a.y);
    return vec2(head, fenced_f32(a.y - fenced_f32(fenced_f32(head - whole) - a.x)));
}

// Of pairs with short heads. The product's head is not short.
fn pair_product_f32(a: vec2f, b: vec2f) -> vec2f {
    return vec2(fenced_f32(a.x * b.x), fenced_f32(a.y * b.x + b.y * fenced_f32(a.x + a.y)));
}

// log2 |x| to 32 bits. log(1 + excess) is 2 s (3 + s^2 + s^4 * series) / 3.
fn log2_pair_f32(x: f32) -> vec2f {
    let near = near_one_f32(x);
    // s = excess / (2 + excess). Its tail comes of the exact remainder that its head leaves.
    let inverse = fenced_f32(div_ordinary_f32(1.0, 2.0 + near.excess));
    let head = head_f32(near.excess * inverse);
    let excess_head = head_f32(near.excess);
    let most = fenced_f32(fenced_f32(near.excess - 2.0 * head) - head * excess_head);
    let remainder = fenced_f32(most - head * fenced_f32(near.excess - excess_head));
    let tail = fenced_f32(remainder * inverse);

    let s = fenced_f32(head + tail);
    let square = s * s;
    let series = ((0.28681168 * square + 0.33307126) * square + 0.42857298) * square + 0.6;
    let small = fenced_f32(square * square * series + tail * (head + s));
    let factor = pair_sum_f32(3.0, vec2(fenced_f32(head * head), small));
    let product = pair_sum_f32(0.0, pair_product_f32(vec2(head, tail), factor));
    let scale = vec2(0.9619140625, -0.000117368574);  // 2 / (3 ln 2)
    return pair_sum_f32(f32(near.power), pair_product_f32(product, scale));
}

// For an exponent within 256 of zero. Every rounding but the last is in a small term, so a result
// that an f32 can hold is exact.
fn exp2_of_pair_f32(exponent: vec2f) -> f32 {
    let whole = round(exponent.x + exponent.y);
    let most = fenced_f32(exponent.x - whole);
    let rest = fenced_f32(most + exponent.y);
    let head = round(rest * 4096.0) * 0x1p-12f;
    let tail = fenced_f32(fenced_f32(most - head) + exponent.y);
    // (2^rest - 1 - rest * ln 2) / rest^2, fitted at Chebyshev nodes.
    let upper = (1.5291369e-05 * rest + 0.00015453192) * rest + 0.0013333522;
    let series = ((upper * rest + 0.009618082) * rest + 0.05550411) * rest + 0.2402265;
    let linear_tail = fenced_f32(tail * 0.6931472 + head * F32_LN2_TAIL);
    let small = fenced_f32(rest * rest * series + linear_tail);
    return rescaled_f32(fenced_f32(1.0 + fenced_f32(head) * F32_LN2_HEAD) + small, i32(whole));
}

// As C's. The usual exponents have branches of their own, which are quicker.
fn pow_f32(x: f32, y: f32) -> f32 {
    if bits_of_f32(y) == 0x3f000000u { return half_power_f32(x); }
    if bits_of_f32(y) == 0x40000000u { return mul_f32(x, x); }
    if bits_of_f32(y) == 0x40400000u { return cube_f32(x); }
    if bits_of_f32(y) == 0x40800000u { return fourth_power_f32(x); }
    let head = head_f32(y);
    let exponent = pair_product_f32(vec2(head, fenced_f32(y - head)), log2_pair_f32(x));
    let limit = pick_f32(0.0, highest_f32(), power_grows_f32(x, y));
    let size = pick_f32(exp2_of_pair_f32(exponent), limit, exponent_f32(exponent.x) >= 8);
    return signed_power_f32(x, y, size);
}

// For users' expressions, such as a filter's gamma. It keeps no pair, so its error grows with y.
fn quick_pow_f32(x: f32, y: f32) -> f32 {
    if floor(y) == y && bits_of_f32(y) >= F32_ONE && bits_of_f32(y) <= 0x40e00000u {  // 7
        let count = u32(y);
        let square = fenced_f32(x * x);
        let low = pick_f32(1.0, x, (count & 1u) != 0u);
        let middle = pick_f32(1.0, square, (count & 2u) != 0u);
        return fenced_f32(low * middle) * pick_f32(1.0, square * square, count >= 4u);
    }
    if bits_of_f32(y) == 0x3f000000u { return half_power_f32(x); }

    // log |x| is power * ln 2 + fraction. The product of the power with the head of y is exact.
    let near = near_one_f32(x);
    let power = f32(near.power);
    let fraction = log_near_one_f32(near.excess);
    let head = f32_from_bits(bits_of_f32(y) & 0xffffff00u);
    let doublings = fenced_f32(head * power);
    let whole = round(doublings);
    let rest = fenced_f32(doublings - whole) + fenced_f32(y - head) * power;
    let parts = exp_parts_f32(fenced_f32(rest * 0.6931472 + y * fraction));
    let ordinary = rescaled_f32(1.0 + parts.excess, i32(whole) + parts.power);

    let logarithm = y * fenced_f32(power * 0.6931472 + fraction);
    let limit = pick_f32(0.0, highest_f32(), power_grows_f32(x, y));
    let is_far = exponent_f32(logarithm) >= FAR_EXPONENT_f32;
    return signed_power_f32(x, y, pick_f32(ordinary, limit, is_far));
}
