// The elementary functions of C64, put together from their stages, and what those need to know.

#import math/c64
#import math/f32_exponentials
#import math/f32_trigonometry
#import math/complex_functions T=C64 R=f32 L=unroll
#import math/complex_logarithms T=C64 R=f32 L=unroll
#import math/complex_inverses T=C64 R=f32 L=unroll
#import math/complex_powers T=C64 R=f32 L=unroll

const DIGITS_C64 = 24;

// Each part rounded to 12 bits, so that products of these and of what they leave out are exact.
fn heads_C64(z: C64) -> C64 { return (z + C64(0x800u)) & C64(0xfffff000u); }

fn exp_C64(z: C64) -> C64 { return exp_from_cis_C64(z, cis_C64(imag_C64(z))); }
fn sinh_C64(z: C64) -> C64 { return hyperbolic_C64(z, cis_C64(imag_C64(z)), true); }
fn cosh_C64(z: C64) -> C64 { return hyperbolic_C64(z, cis_C64(imag_C64(z)), false); }
fn tanh_C64(z: C64) -> C64 { return tanh_from_terms_C64(z, decay_C64(z), wave_C64(z)); }

fn expm1_C64(z: C64) -> C64 {
    let cis = cis_C64(imag_C64(z));
    return expm1_from_exp_C64(z, cis, exp_from_cis_C64(z, cis), expm1_f32(real_C64(z)));
}

fn log_C64(z: C64) -> C64 {
    return C64_from_parts(log_abs_C64(z, circle_excess_C64(z)), angle_C64(z));
}

fn log1p_C64(z: C64) -> C64 {
    let point = plus_one_C64(z);
    let log_abs = log_abs_C64(point, excess_plus_one_C64(z, point));
    return log1p_from_log_C64(z, log_abs, angle_C64(point));
}

fn asin_C64(z: C64) -> C64 {
    let terms = ellipse_terms_C64(z, bulge_C64(z));
    return asin_from_terms_C64(z, terms, ellipse_log_C64(z, terms));
}

fn acos_C64(z: C64) -> C64 {
    let terms = ellipse_terms_C64(z, bulge_C64(z));
    return acos_from_terms_C64(z, terms, ellipse_log_C64(z, terms));
}

fn atanh_C64(z: C64) -> C64 {
    return atanh_from_terms_C64(z, atanh_log_C64(z, pole_ratio_C64(z)), pole_product_C64(z));
}

fn pow_C64(a: C64, b: C64) -> C64 {
    let whole = whole_power_C64(b, repeated_product_C64(a, b));
    if !needs_logarithm_C64(b, whole) { return whole; }
    return exp_C64(mul_C64(b, log_C64(a)));
}
