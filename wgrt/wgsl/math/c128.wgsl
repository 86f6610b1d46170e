// C128: the words of a real and an imaginary F64, so that moving one changes none of their bits.

#import math/f64_trigonometry
#import math/complex T=C128 R=F64 L=unroll_if_quick
#import math/complex_functions T=C128 R=F64 L=unroll_if_quick

alias C128 = vec4<u32>;

fn C128_from_parts(re: F64, im: F64) -> C128 {
    return C128(words_of_F64(fenced_F64(re)), words_of_F64(fenced_F64(im)));
}
fn real_C128(z: C128) -> F64 { return F64_from_words(z.xy); }
fn imag_C128(z: C128) -> F64 { return F64_from_words(z.zw); }

fn swap_parts_C128(z: C128) -> C128 { return z.zwxy; }
fn sign_bits_C128() -> C128 { return C128(0u, F64_SIGN, 0u, F64_SIGN); }
fn imag_sign_bit_C128() -> C128 { return C128(0u, 0u, 0u, F64_SIGN); }

// The power of two that brings a positive normal x between sqrt(1/2) and sqrt(2).
fn nearest_power_F64(x: F64) -> i32 {
    return (bitcast<i32>(words_of_F64(x).y) - 0x3fe6a09e) >> 20u;
}

// log(2^power * (1 + excess)), with the second factor between sqrt(1/2) and sqrt(2). It is
// `log_F64` with every step in the loop: slower in software, but small enough to build on.
fn log_from_excess_F64(power: i32, excess: F64) -> F64 {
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
