// exp2 for f32, and what math/exponentials and math/hyperbolic need to know of the type.

#import math/f32_exact
#import math/exponentials R=f32
#import math/hyperbolic R=f32

// exp(x) is out of range, even halved, once the exponent of x is this.
const FAR_EXPONENT_f32 = 7;
const LOG2_E_f32 = 1.442695f;
const LOG10_E_f32 = 0.4342945f;
// In two pieces, the first so short that its product with an exponent is exact.
const LOG10_2_f32 = array(0.301025390625f, 4.605039e-06f);

// x * 2^power for a normal x, which overflows, or rounds to a subnormal, as IEEE 754 has it.
fn rescaled_f32(x: f32, power: i32) -> f32 {
    let parts = Parts_f32(significand_f32(x) << 7u, exponent_f32(x) + power);
    return f32_from_bits(rounded_bits_f32(parts) | (bits_of_f32(x) & F32_SIGN));
}

fn exp2_f32(x: f32) -> f32 {
    let whole = round(x);
    let excess = small_growth_f32(fenced_f32(fenced_f32(x - whole) * 0.6931472));
    let limit = pick_f32(highest_f32(), 0.0, has_sign_f32(x));
    let result = pick_f32(rescaled_f32(1.0 + excess, i32(whole)), limit, exponent_f32(x) >= 8);
    return pick_f32(result, x, is_nan_f32(x));
}
