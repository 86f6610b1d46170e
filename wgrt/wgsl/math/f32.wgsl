// Arithmetic, elementary functions and casts for f32, with NumPy's results at the edges.
//
// WGSL leaves its built-ins indeterminate for NaN, infinity and arguments out of range. So each
// function computes the ordinary case, then selects the special ones among bits: a choice between
// floats is one that fast-math may fold. None branches or loops. Subnormals may be flushed to zero.

#import math/bits32

fn one_f32() -> f32 { return 1.0; }
fn lowest_f32() -> f32 { return f32_from_bits(F32_SIGN | F32_INFINITY); }
fn highest_f32() -> f32 { return f32_from_bits(F32_INFINITY); }
fn nan_f32() -> f32 { return f32_from_bits(F32_NAN); }
fn constant_f32(x: f32) -> f32 { return x; }

fn highest_exponent_f32() -> i32 { return 127; }
fn exponent_f32(x: f32) -> i32 { return i32(magnitude_bits_f32(x) >> 23u) - 127; }
// For powers from -126 to 127. -127 gives zero.
fn power_of_two_f32(power: i32) -> f32 { return f32_from_bits(bitcast<u32>(power + 127) << 23u); }
// x * 2^power, which must be finite. Subnormals count as zero, in and out.
fn shifted_f32(x: f32, power: i32) -> f32 {
    let bits = bits_of_f32(x) + (bitcast<u32>(power) << 23u);
    return f32_from_bits(select(bits, 0u, exponent_f32(x) + min(power, 0) < -126));
}

// With its leading one, for a normal x.
fn significand_f32(x: f32) -> u32 { return (bits_of_f32(x) & 0x7fffffu) | F32_SMALLEST_NORMAL; }
// The first 12 bits of x. The product of two heads is exact.
fn head_f32(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u); }

// As `select`, for values that may be special.
fn pick_f32(a: f32, b: f32, takes_b: bool) -> f32 {
    return f32_from_bits(select(bits_of_f32(a), bits_of_f32(b), takes_b));
}

fn add_f32(a: f32, b: f32) -> f32 { return a + b; }
// Fast-math takes x - x for zero.
fn sub_f32(a: f32, b: f32) -> f32 { return a - unlike_f32(b); }
fn mul_f32(a: f32, b: f32) -> f32 { return a * b; }
fn mul_ordinary_f32(a: f32, b: f32) -> f32 { return a * b; }
// Only for a divisor and a quotient that are normal numbers. WGSL allows it an error of 2.5 units.
fn div_ordinary_f32(a: f32, b: f32) -> f32 { return a / b; }
fn mul_add_f32(a: f32, b: f32, c: f32) -> f32 { return fma(a, b, c); }
// A step of Horner's rule.
fn step_f32(a: f32, b: f32, c: f32) -> f32 { return a * b + c; }
fn neg_f32(x: f32) -> f32 { return f32_from_bits(bits_of_f32(x) ^ F32_SIGN); }
fn abs_f32(x: f32) -> f32 { return f32_from_bits(magnitude_bits_f32(x)); }
fn has_sign_f32(x: f32) -> bool { return bits_of_f32(x) >= F32_SIGN; }
fn copy_sign_f32(x: f32, model: f32) -> f32 {
    return f32_from_bits(magnitude_bits_f32(x) | (bits_of_f32(model) & F32_SIGN));
}

fn is_zero_f32(x: f32) -> bool { return magnitude_bits_f32(x) == 0u; }
fn is_infinite_f32(x: f32) -> bool { return magnitude_bits_f32(x) == F32_INFINITY; }
fn is_nan_f32(x: f32) -> bool { return magnitude_bits_f32(x) > F32_INFINITY; }
fn is_finite_f32(x: f32) -> bool { return magnitude_bits_f32(x) < F32_INFINITY; }
fn either_nan_f32(a: f32, b: f32) -> bool {
    return max(magnitude_bits_f32(a), magnitude_bits_f32(b)) > F32_INFINITY;
}
fn less_f32(a: f32, b: f32) -> bool { return (a < b) & !either_nan_f32(a, b); }
fn less_magnitude_f32(a: f32, b: f32) -> bool {
    return magnitude_bits_f32(a) < magnitude_bits_f32(b);
}
fn equal_f32(a: f32, b: f32) -> bool { return (a == b) & !either_nan_f32(a, b); }

fn f32_or_nan(bits: u32, is_nan: bool) -> f32 {
    return f32_from_bits(select(bits, F32_NAN, is_nan));
}
fn max_f32(a: f32, b: f32) -> f32 {
    return f32_or_nan(bitcast<u32>(max(a, b)), either_nan_f32(a, b));
}
fn min_f32(a: f32, b: f32) -> f32 {
    return f32_or_nan(bitcast<u32>(min(a, b)), either_nan_f32(a, b));
}
fn relu_f32(x: f32) -> f32 {
    let bits = bits_of_f32(x);
    // As signed integers, the values from -0 to -infinity come before all others.
    return f32_from_bits(select(bits, 0u, bitcast<i32>(bits) <= -0x800000));
}

// |x| * 2^24. A subnormal goes through an integer, since a multiplication may read it as zero.
fn lifted_f32(x: f32) -> f32 {
    let magnitude = magnitude_bits_f32(x);
    let subnormal = f32(bitcast<i32>(magnitude)) * 0x1p-125f;
    return select(abs(x) * 0x1p24f, subnormal, magnitude < F32_SMALLEST_NORMAL);
}

fn div_f32(a: f32, b: f32) -> f32 {
    let top = magnitude_bits_f32(a);
    let bottom = magnitude_bits_f32(b);
    // Hardware multiplies by 1 / b, so scale both sides until that is a normal number.
    let plain = vec2(abs(a), abs(b)) * select(1.0, 0.25, bottom > 0x7e800000u);
    let tiny = (min(top, bottom) < F32_SMALLEST_NORMAL) & (bottom < 0x60000000u);
    let scaled = select(plain, vec2(lifted_f32(a), lifted_f32(b)), tiny);
    let quotient = div_ordinary_f32(fenced_f32(scaled.x), fenced_f32(scaled.y));

    let infinite = (top == F32_INFINITY) | (bottom == 0u);
    let zero = (top == 0u) | (bottom == F32_INFINITY);
    var bits = select(bits_of_f32(quotient), F32_INFINITY, infinite);
    bits = select(bits, 0u, zero) | ((bits_of_f32(a) ^ bits_of_f32(b)) & F32_SIGN);
    return f32_or_nan(bits, (infinite & zero) | either_nan_f32(a, b));
}

// exp(x) = 2^power * (1 + excess).
struct ExpParts_f32 { power: i32, excess: f32 }

// ln 2 in two pieces, the first so short that its product with an exponent is exact.
const F32_LN2_HEAD = 0.693359375f;
const F32_LN2_TAIL = -2.1219444e-4f;

// exp(r) - 1, for |r| <= ln(2) / 2. The series is a minimax fit of (exp(r) - 1 - r) / r^2.
fn small_growth_f32(r: f32) -> f32 {
    let series = (((0.0013901291 * r + 0.008363162) * r + 0.041666854) * r + 0.16666578) * r + 0.5;
    return fenced_f32(r + r * fenced_f32(r * series));
}

fn exp_parts_f32(x: f32) -> ExpParts_f32 {
    let power = round(x * 1.442695);
    let r = fenced_f32(fenced_f32(x - power * F32_LN2_HEAD) - power * F32_LN2_TAIL);
    return ExpParts_f32(i32(power), small_growth_f32(r));
}

// exp(head + tail), where the tail is the smaller by far. Their sum is never rounded.
fn exp_of_sum_f32(head: f32, tail: f32) -> ExpParts_f32 {
    let power = round((head + tail) * 1.442695);
    let r = fenced_f32(head - power * F32_LN2_HEAD) + fenced_f32(tail - power * F32_LN2_TAIL);
    return ExpParts_f32(i32(power), small_growth_f32(fenced_f32(r)));
}

// The bits of the exponential where that is a normal number; elsewhere, anything.
fn exp_bits_f32(parts: ExpParts_f32) -> u32 {
    return bits_of_f32(1.0 + parts.excess) + (bitcast<u32>(parts.power) << 23u);
}

// Zero where the result would be subnormal: those are slow on CPUs, and softmax makes many.
fn exp_f32(x: f32) -> f32 {
    let ordinary = exp_bits_f32(exp_parts_f32(x));
    let overflows = bitcast<i32>(bits_of_f32(x)) > 0x42b17217;  // 88.72283
    let underflows = bits_of_f32(x) > 0xc2aeac4fu;              // -87.33654
    let bits = select(select(ordinary, F32_INFINITY, overflows), 0u, underflows);
    return f32_or_nan(bits, is_nan_f32(x));
}

// |x| = 2^power * (1 + excess), with the second factor between sqrt(1/2) and sqrt(2).
struct NearOne_f32 { power: i32, excess: f32 }

// The power of two that brings a positive normal x between sqrt(1/2) and sqrt(2).
fn nearest_power_f32(x: f32) -> i32 { return (bitcast<i32>(bits_of_f32(x)) - 0x3f3504f3) >> 23u; }

// log(1 + excess) = 2 atanh(s), arranged so that the division's error is in a small term.
fn log_near_one_f32(excess: f32) -> f32 {
    let s = div_ordinary_f32(excess, 2.0 + excess);
    let square = s * s;
    let series = ((0.2959312 * square + 0.39988482) * square + 0.66666687) * square;
    return fenced_f32(excess - fenced_f32(s * (excess - series)));
}

// log(2^power * (1 + excess)), with the second factor between sqrt(1/2) and sqrt(2).
fn log_from_excess_f32(power: i32, excess: f32) -> f32 {
    return f32(power) * 0.6931472 + log_near_one_f32(excess);
}

fn near_one_f32(x: f32) -> NearOne_f32 {
    let tiny = magnitude_bits_f32(x) < F32_SMALLEST_NORMAL;
    let normal = select(abs(x), lifted_f32(x), tiny);
    let power = nearest_power_f32(normal);
    let factor = bitcast<f32>(bits_of_f32(normal) - (bitcast<u32>(power) << 23u));
    return NearOne_f32(power - select(0, 24, tiny), fenced_f32(factor - 1.0));
}

// Replaces a logarithm of x, where x is not a positive finite number.
fn special_log_f32(x: f32, logarithm: f32) -> f32 {
    let magnitude = magnitude_bits_f32(x);
    var bits = select(bits_of_f32(logarithm), magnitude, magnitude >= F32_INFINITY);
    bits = select(bits, F32_SIGN | F32_INFINITY, magnitude == 0u);
    return f32_or_nan(bits, bits_of_f32(x) > F32_SIGN);
}

fn log_f32(x: f32) -> f32 {
    let near = near_one_f32(x);
    return special_log_f32(x, log_from_excess_f32(near.power, near.excess));
}

// For an odd function that starts out as x, and is `size` at |x|.
fn odd_f32(x: f32, size: f32) -> f32 {
    let is_itself = (magnitude_bits_f32(x) < 0x39800000u) | is_nan_f32(x);  // 2^-12
    let bits = bits_of_f32(x);
    return f32_from_bits(select(bits_of_f32(size) ^ (bits & F32_SIGN), bits, is_itself));
}

fn tanh_f32(x: f32) -> f32 {
    // exp(2 |x|) - 1, with no cancellation near zero.
    let parts = exp_parts_f32(fenced_f32(2.0 * abs(x)));
    let scale = f32_from_bits(F32_ONE + (bitcast<u32>(parts.power) << 23u));
    let grown = fenced_f32(scale * parts.excess + fenced_f32(scale - 1.0));
    let ratio = min(bits_of_f32(div_ordinary_f32(grown, grown + 2.0)), F32_ONE);
    let is_far = magnitude_bits_f32(x) > 0x411051ecu;  // 9.02
    return odd_f32(x, bitcast<f32>(select(ratio, F32_ONE, is_far)));
}

fn sigmoid_f32(x: f32) -> f32 {
    let underflows = magnitude_bits_f32(x) > 0x42aeac4fu;
    let decay = f32_from_bits(select(exp_bits_f32(exp_parts_f32(-abs(x))), 0u, underflows));
    let result = div_ordinary_f32(select(1.0, decay, has_sign_f32(x)), 1.0 + decay);
    return f32_or_nan(bits_of_f32(result), is_nan_f32(x));
}

// x * (1 + erf(x / sqrt(2))) / 2. As that formula does, it gives NaN for -infinity.
fn gelu_f32(x: f32) -> f32 {
    let bits = bits_of_f32(x);
    // The normal distribution's tail beyond |x| is exp(-x^2 / 2) times a minimax fit in t.
    let t = fenced_f32(div_ordinary_f32(1.0, 1.0 + 0.3 * abs(x)));
    let upper = ((0.03603639 * t - 0.15871392) * t + 0.20896503) * t - 0.0560962;
    let series = (((upper * t + 0.12984353) * t + 0.09952304) * t + 0.120816894) * t + 0.119625166;
    // The square is in two pieces, since the exponential would magnify its rounding.
    let head = head_f32(x);
    let tail = fenced_f32(head - x) * fenced_f32(0.5 * (head + x));
    let decay = f32_from_bits(exp_bits_f32(exp_of_sum_f32(fenced_f32(-0.5 * head * head), tail)));

    // The factor that may be tiny comes last, so that nothing is subnormal before the result is.
    let negative = bits >= F32_SIGN;
    let part = fenced_f32(t * series * select(decay, x, negative));
    let near = select((1.0 - part) * x, part * decay, negative);

    let far = magnitude_bits_f32(x) > 0x41533333u;  // 13.2, where the decay leaves its range
    let result = select(bits_of_f32(near), select(bits, F32_SIGN, negative), far);
    return f32_or_nan(result, bits >= (F32_SIGN | F32_INFINITY));
}

fn f32_from_f32(x: f32) -> f32 { return x; }

// WGSL's own conversions may take either neighbour. Here both halves convert exactly, and their
// sum rounds to nearest even.
fn f32_from_i32(x: i32) -> f32 { return fenced_f32(f32(x & -0x10000) + f32(x & 0xffff)); }
fn f32_from_u32(x: u32) -> f32 {
    return fenced_f32(f32(i32(x >> 16u)) * 65536.0 + f32(i32(x & 0xffffu)));
}
