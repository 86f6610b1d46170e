// hypot, and the special values of pow, for the float type R.

// What an exponent is. Infinity counts as even.
struct Parity_R { is_whole: bool, is_odd: bool }

// Whether |x|^y is above 1.
fn power_grows_R(x: R, y: R) -> bool { return less_magnitude_R(one_R(), x) != has_sign_R(y); }

// x^y as C's pow has it. `size` is |x|^y where both are finite and neither is zero.
fn signed_power_R(x: R, y: R, size: R) -> R {
    let is_extreme = is_zero_R(x) | !is_finite_R(x) | !is_finite_R(y);
    let limit = pick_R(R(), highest_R(), power_grows_R(x, y));
    let is_unit = !less_magnitude_R(x, one_R()) & !less_magnitude_R(one_R(), x);
    let magnitude = pick_R(pick_R(size, limit, is_extreme), one_R(), is_unit);

    let parity = parity_R(y);
    let signed = pick_R(magnitude, neg_R(magnitude), has_sign_R(x) & parity.is_odd);
    let is_complex = has_sign_R(x) & !is_extreme & !parity.is_whole;
    let is_one = is_zero_R(y) | (is_unit & !has_sign_R(x));
    return pick_R(pick_R(signed, nan_R(), is_complex | either_nan_R(x, y)), one_R(), is_one);
}

// x^0.5, which is the square root except at -0 and -infinity.
fn half_power_R(x: R) -> R { return pick_R(sqrt_R(x), abs_R(x), is_zero_R(x) | is_infinite_R(x)); }
fn cube_R(x: R) -> R { return mul_R(fenced_R(mul_R(x, x)), x); }
fn fourth_power_R(x: R) -> R {
    let square = fenced_R(mul_R(x, x));
    return mul_R(square, square);
}

// Both are brought near 1 first, so that nothing overflows or underflows before the result does.
fn hypot_R(a: R, b: R) -> R {
    let swap = less_magnitude_R(a, b);
    let large = split_R(pick_R(a, b, swap));
    let small = split_R(pick_R(b, a, swap));
    let beside = shifted_R(small.factor, small.power - large.power);
    let norm = step_R(large.factor, large.factor, fenced_R(mul_ordinary_R(beside, beside)));
    let ordinary = rescaled_R(sqrt_R(norm), large.power);

    // NaN has the largest magnitude, but infinity wins over it.
    let is_larger = is_zero_R(a) | is_zero_R(b) | either_nan_R(a, b);
    let finite = pick_R(ordinary, abs_R(pick_R(a, b, swap)), is_larger);
    return pick_R(finite, highest_R(), is_infinite_R(a) | is_infinite_R(b));
}
