// The stages of C128's elementary functions, which ops/elementwise/complex_stages.py puts together.

#import math/c128
#import math/f64_exponentials
#import math/f64_trigonometry
#import math/complex_functions T=C128 R=F64 L=unroll_if_quick
#import math/complex_logarithms T=C128 R=F64 L=unroll_if_quick
#import math/complex_inverses T=C128 R=F64 L=unroll_if_quick
#import math/complex_powers T=C128 R=F64 L=unroll_if_quick

const DIGITS_C128 = 53;

// Each part rounded to 26 bits, so that products of these and of what they leave out are exact.
fn heads_C128(z: C128) -> C128 {
    let half = Words(0x04000000u, 0u);
    return C128(add_words(z.xy, half), add_words(z.zw, half)) & Words(0xf8000000u, ~0u).xyxy;
}

// The stages of a power, which skip their work where products have given the result.
fn log_abs_if_C128(is_needed: bool, z: C128, circle_excess: F64) -> F64 {
    if !is_needed { return F64(); }
    return log_abs_C128(z, circle_excess);
}

fn angle_if_C128(is_needed: bool, z: C128) -> F64 {
    if !is_needed { return F64(); }
    return angle_C128(z);
}

fn cis_if_C128(is_needed: bool, x: F64) -> C128 {
    if !is_needed { return C128(); }
    return cis_C128(x);
}

fn exp_or_C128(is_needed: bool, z: C128, cis: C128, whole: C128) -> C128 {
    if !is_needed { return whole; }
    return exp_from_cis_C128(z, cis);
}
