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

// exp(r) - 1, for |r| <= 0.348.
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
    Words(0x00000000u, 0x3ff00000u),  // 1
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

// A step of Horner's rule.
fn step_F64(a: F64, b: F64, c: F64) -> F64 { return add_F64(mul_ordinary_F64(a, b), c); }

// exp(x) = 2^power * (1 + excess).
struct ExpParts_F64 { power: i32, excess: F64 }

// For |x| under 2048; elsewhere, anything.
fn exp_parts_F64(x: F64) -> ExpParts_F64 {
    // The high word is precise enough to choose the power.
    let high = clamp(magnitude_words_F64(x).y, 0x3f000000u, 0x40a00000u);
    let rough = bitcast<f32>(((high - (896u << 20u)) << 3u) | sign_bit_F64(x));
    let power = i32(round(rough * 1.442695));
    let steps = F64_from_i32(-power);
    var r = x;
    @unroll_if_quick for (var piece = 0u; piece < 2u; piece++) {
        r = fenced_F64(step_F64(steps, F64_from_words(F64_LN2_PIECES[piece]), r));
    }
    var series = F64_from_words(F64_EXP_SERIES[0]);
    @unroll_if_quick for (var term = 1u; term < 12u; term++) {
        series = step_F64(series, r, F64_from_words(F64_EXP_SERIES[term]));
    }
    return ExpParts_F64(power, fenced_F64(series));
}

fn exp_F64(x: F64) -> F64 {
    let parts = exp_parts_F64(x);
    // Half of the power goes straight into the exponent. Multiplying by the other half then
    // overflows, or rounds to a subnormal, just where it should.
    let direct = parts.power >> 1u;
    let near_one = words_of_F64(add_F64(one_F64(), parts.excess));
    let scaled = F64_from_words(near_one + Words(0u, bitcast<u32>(direct) << 20u));
    let result = mul_F64(scaled, power_of_two_F64(parts.power - direct));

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

fn log_F64(x: F64) -> F64 {
    let parts = parts_F64(x);
    let halve = i32(parts.significand.y > 0x5a827999u);
    let near_one = rounded_in_range_F64(0u, Parts_F64(parts.significand, -halve));
    let excess = fenced_F64(sub_F64(near_one, one_F64()));
    let result = select(x, log_from_excess_F64(parts.exponent + halve, excess), is_finite_F64(x));
    return select(select(result, nan_F64(), sign_bit_F64(x) != 0u), lowest_F64(), is_zero_F64(x));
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

    let bounded = select(ratio, one_F64(), magnitude.y >= 0x40340000u);  // 20
    let is_itself = (magnitude.y < 0x3e400000u) | is_nan_F64(x);         // 2^-27
    return select(select(bounded, neg_F64(bounded), sign_bit_F64(x) != 0u), x, is_itself);
}

fn sigmoid_F64(x: F64) -> F64 {
    let decay = exp_F64(neg_F64(abs_F64(x)));
    let above = select(one_F64(), decay, sign_bit_F64(x) != 0u);
    return select(div_F64(above, add_F64(one_F64(), decay)), x, is_nan_F64(x));
}

// The normal distribution's tail beyond |x|, times exp(x^2 / 2). For |x| under 38.7.
fn normal_tail_F64(x: F64) -> F64 {
    let inverse = div_F64(one_F64(), add_F64(abs_F64(x), power_of_two_F64(2)));
    let eightfold = F64_from_words(words_of_F64(inverse) + Words(0u, 3u * F64_HIDDEN_BIT));
    let centred = sub_F64(one_F64(), eightfold);
    var series = F64_from_words(F64_TAIL_SERIES[0]);
    @unroll_if_quick for (var term = 1u; term < 22u; term++) {
        series = step_F64(series, centred, F64_from_words(F64_TAIL_SERIES[term]));
    }
    return mul_ordinary_F64(series, inverse);
}

// x * (1 + erf(x / sqrt(2))) / 2. As that formula does, it gives NaN for -infinity.
fn gelu_F64(x: F64) -> F64 { return gelu_from_tail_F64(x, normal_tail_F64(x)); }

fn gelu_from_tail_F64(x: F64, tail: F64) -> F64 {
    // Halved in its exponent. An x too small for that has a decay of 1 either way.
    let half = max(magnitude_words_F64(x), Words(0u, F64_HIDDEN_BIT)) - Words(0u, F64_HIDDEN_BIT);
    let decay = exp_F64(mul_ordinary_F64(neg_F64(abs_F64(x)), F64_from_words(half)));

    // The factor that may be tiny comes last, so that nothing is subnormal before the result is.
    let negative = sign_bit_F64(x) != 0u;
    let part = fenced_F64(mul_F64(fenced_F64(tail), select(decay, x, negative)));
    let factor = select(sub_F64(one_F64(), part), part, negative);
    let near = mul_F64(factor, select(x, decay, negative));

    let far = magnitude_words_F64(x).y > 0x40435999u;  // 38.7, where the tail is zero
    let limit = select(nan_F64(), F64_from_high_word(F64_SIGN), is_finite_F64(x));
    return select(near, select(x, limit, negative), far);
}
