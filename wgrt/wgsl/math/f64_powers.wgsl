// pow for F64, and what math/powers needs to know of the type.
//
// |x|^y is 2^(y log2 |x|), and the exponent magnifies any error by up to 745. So all of it is done
// in 64-bit fixed point, which has eleven bits more than an F64, and rounded once. A result that
// an F64 can hold is then exact, short of the very ends of the range. A call takes 38 loop turns.

#import math/f64_exponentials
#import math/powers R=F64

// 2^63 * log2(1 + excess) / excess, in powers of 1/16 - excess, for 1 + excess from sqrt(1/2) to
// sqrt(2). Both series interpolate at Chebyshev nodes, highest power first.
const FIXED_LOG2_SERIES = array(
    Words(0x70c64291u, 0x0381decdu),  // 0.02740082770610471
    Words(0x5ffb2598u, 0x03b64314u),  // 0.02899969572896415
    Words(0xc5efe05fu, 0x015e94e0u),  // 0.01069889998677721
    Words(0x80bc5ff5u, 0x01a4b76bu),  // 0.012839248172414662
    Words(0x880a5b90u, 0x02c68223u),  // 0.02168299422199281
    Words(0x4dcf5082u, 0x030ea958u),  // 0.023884933583412607
    Words(0x4a5f2bb1u, 0x033adc7du),  // 0.02523380391789353
    Words(0xdaa8b7cfu, 0x03a0fd38u),  // 0.02835049892502694
    Words(0x61333e95u, 0x041b1b12u),  // 0.032077201818902126
    Words(0x8f2a0ed8u, 0x04a2276eu),  // 0.036198548301698406
    Words(0x896efc22u, 0x053f7924u),  // 0.040999548759707134
    Words(0xbeab6aa0u, 0x05f90598u),  // 0.046662044126914395
    Words(0x363b2930u, 0x06d511dbu),  // 0.05337737277701508
    Words(0xb1dc467fu, 0x07dc917cu),  // 0.061418710600010765
    Words(0xdc14a5bau, 0x091bd368u),  // 0.07116167659856847
    Words(0x30f6a42du, 0x0aa40c7fu),  // 0.08313137255202208
    Words(0xbb9ba680u, 0x0c8e1746u),  // 0.09808627084495676
    Words(0xcd3ae140u, 0x0eff37d7u),  // 0.11716363942328825
    Words(0xfdc395c2u, 0x1231eeacu),  // 0.14214881369437354
    Words(0xb3016e3fu, 0x1687939du),  // 0.17601247024687033
    Words(0xbcddfcf3u, 0x1caef46au),  // 0.22408919536404417
    Words(0x97875a90u, 0x26048ae3u),  // 0.29701362717519936
    Words(0xdcbf25c0u, 0x35b1e521u),  // 0.41949142602379047
    Words(0x6a049cbfu, 0x55252faau),  // 0.6651973325824984
    Words(0x4898b3e6u, 0xb31fb7d6u),  // 1.3994054600054304
);
// 2^62 * 2^x, for x from 0 to 1.
const FIXED_EXP2_SERIES = array(
    Words(0x09bde5e2u, 0x00000000u),  // 3.5440421858907e-11
    Words(0x72c35281u, 0x00000000u),  // 4.175052805899359e-10
    Words(0x9ec090d5u, 0x00000007u),  // 7.09679519777704e-09
    Words(0x3e209855u, 0x0000006du),  // 1.017401785226927e-07
    Words(0x07ab5c5fu, 0x0000058bu),  // 1.3215746344148444e-06
    Words(0x7c843865u, 0x00003ff9u),  // 1.5252722792813224e-05
    Words(0x26c8c79cu, 0x00028612u),  // 0.0001540353070023987
    Words(0xe764503au, 0x0015d87fu),  // 0.001333355814101557
    Words(0x7dd66966u, 0x009d955bu),  // 0.009618129107684748
    Words(0xe093e18eu, 0x038d611au),  // 0.05550410866481856
    Words(0xc162c879u, 0x0f5fdeffu),  // 0.24022650695910078
    Words(0xf473de6au, 0x2c5c85fdu),  // 0.6931471805599453
    Words(0x00000000u, 0x40000000u),  // 1.0
);

// |x| = 2^power * factor, with the factor from 1 to 2.
struct Split_F64 { power: i32, factor: F64 }

fn split_F64(x: F64) -> Split_F64 {
    let parts = parts_F64(x);
    return Split_F64(parts.exponent, rounded_in_range_F64(0u, Parts_F64(parts.significand, 0)));
}

fn parity_F64(y: F64) -> Parity_F64 {
    // The units' bit is moved to the top.
    let parts = raw_parts_F64(y);
    let last_bits = shift_left_words(parts.significand, u32(clamp(parts.exponent, 0, 62) + 1));
    let is_whole = (parts.exponent >= 0) & is_zero_words(last_bits & Words(~0u, ~F64_SIGN));
    return Parity_F64(is_whole, is_whole && !is_zero_words(last_bits));
}

fn low_half_U64(x: U64) -> U64 { return U64_from_u32(words_of_U64(x).x); }
fn high_half_U64(x: U64) -> U64 { return U64_from_u32(words_of_U64(x).y); }

// a * b / 2^64, rounded to nearest.
fn fixed_product_U64(a: U64, b: U64) -> U64 {
    let low = mul_U64(low_half_U64(a), low_half_U64(b));
    let first = mul_add_U64(high_half_U64(a), low_half_U64(b), high_half_U64(low));
    let nudged = add_U64(low_half_U64(first), U64_from_u32(0x80000000u));
    let second = mul_add_U64(low_half_U64(a), high_half_U64(b), nudged);
    let carried = add_U64(high_half_U64(first), high_half_U64(second));
    return mul_add_U64(high_half_U64(a), high_half_U64(b), carried);
}

// The number digits / 2^point.
struct Fixed { digits: U64, point: i32 }

// |log2 |x||, with digits above 2^62, unless it is zero.
fn fixed_log2_F64(x: F64) -> Fixed {
    // |x| = 2^power * (1 + excess). The excess is in units of 2^-64, and the 1 overflows away.
    let parts = parts_F64(x);
    let halve = is_past_root_two_F64(parts);
    let power = parts.exponent + halve;
    let excess = shift_left_words(parts.significand, u32(2 - halve));

    let offset = sub_words(Words(0u, 0x10000000u), excess);
    let is_past_centre = offset.y >= 0x80000000u;
    let distance = U64_from_words(neg_words_if(offset, is_past_centre));
    var series = U64_from_words(FIXED_LOG2_SERIES[0]);
    @unroll_if_quick for (var term = 1u; term < 25u; term++) {
        let product = fixed_product_U64(series, distance);
        let signed = select(product, neg_U64(product), is_past_centre);
        series = add_U64(U64_from_words(FIXED_LOG2_SERIES[term]), signed);
    }

    // The point moves as far as the power allows, or the excess if there is no power.
    let size = shift_right_words(neg_words_if(excess, halve == 1), 11u);
    let whole = u32(abs(power));
    let shift = select(countLeadingZeros(whole) - 20u, leading_zeros_words(size), power == 0) & 63u;
    let fraction = fixed_product_U64(series, U64_from_words(shift_left_words(size, shift)));
    let subtracts = (power != 0) & ((power < 0) != (halve == 1));
    let wholes = U64_from_words(Words(0u, whole << ((shift + 20u) & 31u)));
    return Fixed(add_U64(wholes, select(fraction, neg_U64(fraction), subtracts)), i32(shift) + 52);
}

// 2^(whole + fraction / 2^64).
fn fixed_exp2_F64(whole: i32, fraction: U64) -> F64 {
    var series = U64_from_words(FIXED_EXP2_SERIES[0]);
    @unroll_if_quick for (var term = 1u; term < 13u; term++) {
        let product = fixed_product_U64(series, fraction);
        series = add_U64(U64_from_words(FIXED_EXP2_SERIES[term]), product);
    }
    let parts = parts_U64(series);
    return rounded_F64(0u, Parts_F64(parts.significand, parts.exponent - 62 + whole));
}

// As C's.
fn pow_F64(x: F64, y: F64) -> F64 {
    let logarithm = fixed_log2_F64(x);
    let parts = raw_parts_F64(y);
    let digits = U64_from_words(shift_left_words(parts.significand, 1u));
    let low = words_of_U64(mul_U64(digits, logarithm.digits));
    let rounded = words_of_U64(fixed_product_U64(digits, logarithm.digits));
    let high = sub_words(rounded, Words(low.y >> 31u, 0u));

    // The bits of `high` that are after the point. With 50, the result is already out of range.
    let point = u32(clamp(logarithm.point - parts.exponent - 1, 50, 127));
    let is_under_one = point >= 64u;
    let upper = shift_right_words(high, point & 63u);
    let lower = shift_left_words(high, (64u - point) & 63u) | shift_right_words(low, point & 63u);
    let whole = select(i32(upper.x), 0, is_under_one);
    let fraction = select(lower, upper, is_under_one);

    let shrinks = !power_grows_F64(x, y);
    let below = select(whole, -whole - i32(!is_zero_words(fraction)), shrinks);
    let size = fixed_exp2_F64(below, U64_from_words(neg_words_if(fraction, shrinks)));
    return signed_power_F64(x, y, size);
}
