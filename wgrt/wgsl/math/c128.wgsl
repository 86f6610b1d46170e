// C128: the words of a real and an imaginary F64, so that moving one changes none of their bits.

#import math/f64_functions
#import math/complex T=C128 R=F64 L=unroll_if_quick

alias C128 = vec4<u32>;

fn C128_from_parts(re: F64, im: F64) -> C128 {
    return C128(words_of_F64(fenced_F64(re)), words_of_F64(fenced_F64(im)));
}
fn real_C128(z: C128) -> F64 { return F64_from_words(z.xy); }
fn imag_C128(z: C128) -> F64 { return F64_from_words(z.zw); }

fn swap_parts_C128(z: C128) -> C128 { return z.zwxy; }
fn sign_bits_C128() -> C128 { return C128(0u, F64_SIGN, 0u, F64_SIGN); }
fn imag_sign_bit_C128() -> C128 { return C128(0u, 0u, 0u, F64_SIGN); }
