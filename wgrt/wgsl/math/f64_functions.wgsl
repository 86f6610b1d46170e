// exp, log, tanh, sigmoid and gelu for F64, native or software. Drivers' own give garbage.
//
// Each reduces its argument to a short interval, sums a polynomial there, and selects the special
// cases by their bits. The polynomials interpolate at Chebyshev nodes, highest power first. All
// that can be is a loop, because every software operation is inlined, and FXC takes a fifth of a
// second for each. Some drivers allow an invocation only 65,535 iterations in all. Counting each
// loop's exit, a call takes 10 of them for log, 15 for exp, tanh and sigmoid, and 37 for gelu.

#import math/convert64

const F64_LN2 = Words(0xfefa39efu, 0x3fe62e42u);
// ln 2 in two pieces, the first so short that its product with an exponent is exact.
const F64_LN2_PIECES = array(Words(0xfee00000u, 0x3fe62e42u), Words(0x35793c76u, 0x3dea39efu));

// (exp(r) - 1) / r - 1, for |r| <= 0.348.
const F64_EXP_SERIES = array(
    Words(0xf7cc56e2u, 0x3e5af3a5u),  // 2.510077433671713e-08
    Words(0x93100ed3u, 0x3e92892eu),  // 2.76205940841413e-07
    Words(0xcf59163eu, 0x3ec71de0u),  // 2.7557267639224082e-06
    Words(0x7e0bf438u, 0x3efa019bu),  // 2.4801520228646452e-05
    Words(0x1a7f3e28u, 0x3f2a01a0u),  // 0.00019841269863583974
    Words(0x178d97f0u, 0x3f56c16cu),  // 0.0013888888917903373
    Words(0x11110976u, 0x3f811111u),  // 0.008333333333329956
    Words(0x55553c9bu, 0x3fa55555u),  // 0.04166666666662274
    Words(0x55555556u, 0x3fc55555u),  // 0.16666666666666669
    Words(0x00000001u, 0x3fe00000u),  // 0.5000000000000001
    Words(0x00000000u, 0x00000000u),  // 0
);

// (2 atanh(s) - 2 s) / s^3 as a function of s^2, for s^2 <= 0.02945.
const F64_LOG_SERIES = array(
    Words(0xfb2eac92u, 0x3fc2b5b5u),  // 0.1461703754879165
    Words(0x08c33457u, 0x3fc39fe2u),  // 0.1533167403016786
    Words(0x69705382u, 0x3fc7462bu),  // 0.18182890556695602
    Words(0x2debf86bu, 0x3fcc71c6u),  // 0.2222221111514416
    Words(0x92df6947u, 0x3fd24924u),  // 0.2857142862609589
    Words(0x999952b2u, 0x3fd99999u),  // 0.3999999999989924
    Words(0x55555558u, 0x3fe55555u),  // 0.666666666666667
);

// The normal distribution's tail beyond x, times (x + 4) exp(x^2 / 2), as a function of
// (x - 4) / (x + 4), for x from 0 to 38.7.
const F64_TAIL_SERIES = array(
    Words(0x430d542bu, 0x3e230904u),  // 2.215991411564266e-09
    Words(0x31ce4f2bu, 0x3e4964cau),  // 1.1824867801765601e-08
    Words(0x06dedb25u, 0x3e3f2822u),  // 7.2542506289537315e-09
    Words(0x9b1aef40u, 0xbe744c8eu),  // -7.561985773234818e-08
    Words(0x1b11be5du, 0xbe8343c0u),  // -1.4353282787618536e-07
    Words(0x411aadeau, 0x3e91d301u),  // 2.656018419459871e-07
    Words(0x5609b538u, 0x3eb0f633u),  // 1.0109973446429927e-06
    Words(0xdb88a560u, 0xbea51134u),  // -6.278518674452254e-07
    Words(0xe0a64ed0u, 0xbed8ce97u),  // -5.9144508760715565e-06
    Words(0x42ff9f02u, 0x3ea80c0bu),  // 7.166578424007497e-07
    Words(0x15fa293fu, 0x3f026cc8u),  // 3.5142761359701565e-05
    Words(0xfdcc7b5au, 0xbec00250u),  // -1.908427277888032e-06
    Words(0xea7c524eu, 0xbf2e4a3eu),  // -0.00023109453217586218
    Words(0x5f019ca3u, 0x3f217a4bu),  // 0.00013334436471554742
    Words(0xee4c8cafu, 0x3f5ab825u),  // 0.0016308184069167388
    Words(0x9e5aafc0u, 0xbf6c8171u),  // -0.0034796923744888353
    Words(0x100ae906u, 0xbf7ee276u),  // -0.0075401889632138504
    Words(0xc3e5d375u, 0x3faeec4cu),  // 0.06039657489137699
    Words(0xbff69339u, 0xbfc7dff2u),  // -0.18652185795976964
    Words(0xf2cfc1fau, 0x3fd8c6dbu),  // 0.3871374007422045
    Words(0xa893c281u, 0xbfe373e3u),  // -0.6078966419718911
    Words(0xb8c94dceu, 0x3fe82b4bu),  // 0.7552851304157515
);

// For powers from -1022 to 1023. -1023 gives zero.
fn power_of_two_F64(power: i32) -> F64 {
    return F64_from_high_word(bitcast<u32>(power + 1023) << 20u);
}

fn constant_F64(words: Words) -> F64 { return F64_from_words(words); }
// The first 26 bits of x. The product of two heads is exact.
fn head_F64(x: F64) -> F64 { return F64_from_words(words_of_F64(x) & Words(0xf8000000u, ~0u)); }
fn div_ordinary_F64(a: F64, b: F64) -> F64 { return div_F64(a, b); }

// A step of Horner's rule.
fn step_F64(a: F64, b: F64, c: F64) -> F64 { return add_F64(mul_ordinary_F64(a, b), c); }

// exp(x) = 2^power * (1 + excess).
struct ExpParts_F64 { power: i32, excess: F64 }

// x = power * ln 2 + rest.
struct Doublings_F64 { power: i32, rest: F64 }

// For |x| under 2048; elsewhere, anything.
fn doublings_F64(x: F64) -> Doublings_F64 {
    // The high word is precise enough to choose the power.
    let high = clamp(magnitude_words_F64(x).y, 0x3f000000u, 0x40a00000u);
    let rough = bitcast<f32>(((high - (896u << 20u)) << 3u) | sign_bit_F64(x));
    let power = i32(round(rough * 1.442695));
    let steps = F64_from_i32(-power);
    var r = x;
    @unroll_if_quick for (var piece = 0u; piece < 2u; piece++) {
        r = fenced_F64(step_F64(steps, F64_from_words(F64_LN2_PIECES[piece]), r));
    }
    return Doublings_F64(power, r);
}

// exp(r) - 1, for |r| <= 0.348.
fn small_growth_F64(r: F64) -> F64 {
    var sum = F64_from_words(F64_EXP_SERIES[0]);
    // The last turn makes series * r + r.
    @unroll_if_quick for (var term = 1u; term < 12u; term++) {
        let coefficient = F64_from_words(F64_EXP_SERIES[min(term, 10u)]);
        let next = select(coefficient, unlike_F64(r), term > 10u);
        sum = step_F64(select(sum, fenced_F64(sum), term > 10u), r, next);
    }
    return fenced_F64(sum);
}

fn exp_parts_F64(x: F64) -> ExpParts_F64 {
    let reduced = doublings_F64(x);
    return ExpParts_F64(reduced.power, small_growth_F64(reduced.rest));
}

// exp(head + tail), for a tail under 2^-12. Their sum is never rounded.
fn exp_of_sum_F64(head: F64, tail: F64) -> ExpParts_F64 {
    let reduced = doublings_F64(head);
    return ExpParts_F64(reduced.power, small_growth_F64(fenced_F64(add_F64(reduced.rest, tail))));
}

fn exp_from_parts_F64(parts: ExpParts_F64) -> F64 {
    // Half of the power goes straight into the exponent. Multiplying by the other half then
    // overflows, or rounds to a subnormal, just where it should.
    let direct = parts.power >> 1u;
    let near_one = words_of_F64(add_F64(one_F64(), parts.excess));
    let scaled = F64_from_words(near_one + Words(0u, bitcast<u32>(direct) << 20u));
    return mul_F64(scaled, power_of_two_F64(parts.power - direct));
}

fn exp_F64(x: F64) -> F64 {
    let result = exp_from_parts_F64(exp_parts_F64(x));
    let limit = select(highest_F64(), F64(), sign_bit_F64(x) != 0u);
    let far = magnitude_words_F64(x).y >= 0x40900000u;  // 1024
    return select(select(result, limit, far), x, is_nan_F64(x));
}

// The power of two that brings a positive normal x between sqrt(1/2) and sqrt(2).
fn nearest_power_F64(x: F64) -> i32 {
    return (bitcast<i32>(words_of_F64(x).y) - 0x3fe6a09e) >> 20u;
}

// log(2^power * (1 + excess)), with the second factor between sqrt(1/2) and sqrt(2).
fn log_from_excess_F64(power: i32, excess: F64) -> F64 {
    // log(1 + excess) = 2 atanh(s), arranged so that the division's error is in a small term.
    let s = div_F64(excess, add_F64(excess, power_of_two_F64(1)));
    let square = mul_ordinary_F64(s, s);
    var sum = F64_from_words(F64_LOG_SERIES[0]);
    // The last three turns make power * ln 2 + ((series * square - excess) * s + excess).
    @unroll_if_quick for (var term = 1u; term < 10u; term++) {
        let left = select(sum, F64_from_words(F64_LN2), term == 9u);
        let right = select(select(square, s, term == 8u), F64_from_i32(power), term == 9u);
        let late = select(select(neg_F64(excess), excess, term == 8u), fenced_F64(sum), term == 9u);
        let early = F64_from_words(F64_LOG_SERIES[min(term, 6u)]);
        sum = step_F64(left, right, select(early, late, term > 6u));
    }
    return sum;
}

// |x| = 2^power * (1 + excess), with the second factor between sqrt(1/2) and sqrt(2).
struct NearOne_F64 { power: i32, excess: F64 }

// 1 if normalized parts are nearer to the next power of two than to their own.
fn is_past_root_two_F64(parts: Parts_F64) -> i32 { return i32(parts.significand.y > 0x5a827999u); }

fn near_one_F64(x: F64) -> NearOne_F64 {
    let parts = parts_F64(x);
    let halve = is_past_root_two_F64(parts);
    let factor = rounded_in_range_F64(0u, Parts_F64(parts.significand, -halve));
    return NearOne_F64(parts.exponent + halve, fenced_F64(sub_F64(factor, one_F64())));
}

// Replaces a logarithm of x, where x is not a positive finite number.
fn special_log_F64(x: F64, logarithm: F64) -> F64 {
    let result = select(x, logarithm, is_finite_F64(x));
    return select(select(result, nan_F64(), has_sign_F64(x)), lowest_F64(), is_zero_F64(x));
}

fn log_F64(x: F64) -> F64 {
    let near = near_one_F64(x);
    return special_log_F64(x, log_from_excess_F64(near.power, near.excess));
}

// For an odd function that starts out as x, and is `size` at |x|.
fn odd_F64(x: F64, size: F64) -> F64 {
    let is_itself = (exponent_F64(x) < -27) | is_nan_F64(x);
    return select(F64_from_words(words_of_F64(size) ^ Words(0u, sign_bit_F64(x))), x, is_itself);
}

fn tanh_F64(x: F64) -> F64 {
    let magnitude = magnitude_words_F64(x);
    let doubled = F64_from_words(magnitude + Words(0u, F64_HIDDEN_BIT));
    let parts = exp_parts_F64(doubled);
    // With exp(2 |x|) = 2^power * (1 + excess), both sides of the ratio are divided by 2^power.
    let unit = power_of_two_F64(-min(parts.power, 64));
    let above = add_F64(fenced_F64(sub_F64(one_F64(), unit)), parts.excess);
    let twice_unit = F64_from_words(words_of_F64(unit) + Words(0u, F64_HIDDEN_BIT));
    let ratio = div_F64(above, add_F64(fenced_F64(above), twice_unit));

    return odd_F64(x, select(ratio, one_F64(), magnitude.y >= 0x40340000u));  // 20
}

fn sigmoid_F64(x: F64) -> F64 {
    let decay = exp_F64(neg_F64(abs_F64(x)));
    let above = select(one_F64(), decay, sign_bit_F64(x) != 0u);
    return select(div_F64(above, add_F64(one_F64(), decay)), x, is_nan_F64(x));
}

// The normal distribution's tail beyond |x|, times exp(x^2 / 2). For |x| under 38.7.
fn normal_tail_F64(x: F64) -> F64 {
    let inverse = fenced_F64(div_F64(one_F64(), add_F64(abs_F64(x), power_of_two_F64(2))));
    let centred = fenced_F64(step_F64(shifted_F64(abs_F64(x), 1), inverse, neg_F64(one_F64())));
    var series = F64_from_words(F64_TAIL_SERIES[0]);
    @unroll_if_quick for (var term = 1u; term < 22u; term++) {
        series = step_F64(series, centred, F64_from_words(F64_TAIL_SERIES[term]));
    }
    return mul_ordinary_F64(series, inverse);
}

// exp(-x^2 / 2), for |x| under 38.7. The square is in two pieces, since the exponential would
// magnify its rounding.
fn normal_decay_F64(x: F64) -> F64 {
    let head = head_F64(x);
    let tail = mul_ordinary_F64(fenced_F64(sub_F64(head, x)), fenced_F64(add_F64(head, x)));
    let square = neg_F64(mul_ordinary_F64(head, head));
    return exp_from_parts_F64(exp_of_sum_F64(shifted_F64(square, -1), shifted_F64(tail, -1)));
}

// x * (1 + erf(x / sqrt(2))) / 2. As that formula does, it gives NaN for -infinity.
fn gelu_F64(x: F64) -> F64 {
    return gelu_from_factors_F64(x, normal_tail_F64(x), normal_decay_F64(x));
}

fn gelu_from_factors_F64(x: F64, tail: F64, decay: F64) -> F64 {
    // The factor that may be tiny comes last, so that nothing is subnormal before the result is.
    let negative = sign_bit_F64(x) != 0u;
    let part = fenced_F64(mul_F64(fenced_F64(tail), select(decay, x, negative)));
    let factor = select(sub_F64(one_F64(), part), part, negative);
    let near = mul_F64(factor, select(x, decay, negative));

    let far = magnitude_words_F64(x).y > 0x40435999u;  // 38.7, where the tail is zero
    let limit = select(nan_F64(), F64_from_high_word(F64_SIGN), is_finite_F64(x));
    return select(near, select(x, limit, negative), far);
}
