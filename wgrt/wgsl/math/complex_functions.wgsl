// sqrt, exp, expm1, sinh, cosh and tanh for the complex type T, as in math/complex.
//
// Special values, branch cuts and signed zeros are those of C99's Annex G, which the array API
// standard follows. With software F64 most functions are too large for FXC, so here they are in
// stages that fit. math/c64_functions shows how those go together.

fn sqrt_T(z: T) -> T {
    let size = size_T(z) & -2;
    let scaled = near_one_T(z, size);
    // The first turn gives |z|, and the second the larger part, sqrt((|x| + |z|) / 2).
    var root = norm_T(scaled);
    @L for (var turn = 0u; turn < 2u; turn++) {
        let mean = shifted_R(add_R(abs_R(real_T(scaled)), root), -1);
        root = fenced_R(sqrt_R(pick_R(root, mean, turn == 1u)));
    }
    let large = special_size_T(z, shifted_R(root, size >> 1u));

    let y = imag_T(z);
    // |y| / (2 large). If y may be subnormal, both sides are raised by the same power.
    let above = pick_R(y, shifted_R(imag_T(scaled), size >> 1u), is_tiny_T(z));
    let below = pick_R(large, root, is_tiny_T(z));
    let quotient = div_R(abs_R(above), pick_R(below, shifted_R(below, 1), is_finite_R(below)));
    let small = pick_R(quotient, large, is_zero_R(large) | is_infinite_R(y));
    let is_left = has_sign_R(real_T(z));
    let im = copy_sign_R(pick_R(small, large, is_left), y);
    return T_from_parts(pick_R(large, small, is_left), im);
}

// cos(x) + i sin(x).
fn cis_T(x: R) -> T {
    let angle = reduce_angle_R(x);
    let square = fenced_R(mul_ordinary_R(angle.rest, angle.rest));
    var sums = T_from_parts(sine_term_R(angle.quadrant + 1u, 0u), sine_term_R(angle.quadrant, 0u));
    // The two series take turns, since FXC is slow over a loop in a loop.
    @L for (var turn = 2u; turn < 2u * SINE_TERMS_R + 2u; turn++) {
        let quadrant = angle.quadrant + 1u - turn % 2u;
        sums = append_T(sums, sine_step_R(quadrant, angle.rest, square, real_T(sums), turn / 2u));
    }
    let cosine = sine_from_sum_R(angle.quadrant + 1u, angle.rest, real_T(sums));
    return T_from_parts(cosine, sine_from_sum_R(angle.quadrant, angle.rest, imag_T(sums)));
}

// x, or the nearer of -limit and limit.
fn bounded_R(x: R, limit: i32) -> R {
    let bound = R_from_i32(limit);
    return pick_R(copy_sign_R(bound, x), x, less_magnitude_R(x, bound));
}

// Beyond this, the product of exp(x) with any sine but zero is out of range.
fn bounded_logarithm_R(x: R) -> R { return bounded_R(x, highest_exponent_R() * 8 / 5); }

// Each part of `cis` times that of `factors`, and times 2^power.
fn stretched_T(cis: T, factors: T, power: i32) -> T {
    // The power goes in by thirds, so that a part is out of range only if it should be.
    let third = power / 3;
    var result = cis;
    // Each factor takes a turn for each part.
    @L for (var turn = 0u; turn < 8u; turn++) {
        let own = real_T(select(factors, swap_parts_T(factors), turn == 3u));
        let share = power_of_two_R(select(third, power - 2 * third, turn / 2u == 3u));
        result = append_T(result, mul_R(real_T(result), pick_R(share, own, turn / 2u == 1u)));
    }
    return result;
}

fn exp_from_cis_T(z: T, cis: T) -> T {
    let x = real_T(z);
    let y = imag_T(z);
    let parts = exp_parts_R(bounded_logarithm_R(x));
    let near_one = add_R(one_R(), parts.excess);
    let result = stretched_T(cis, T_from_parts(near_one, near_one), parts.power);

    let vanishes = is_infinite_R(x) & has_sign_R(x);
    let re = pick_R(pick_R(nan_R(), x, is_infinite_R(x)), R(), vanishes);
    let im = pick_R(nan_R(), copy_sign_R(R(), y), vanishes | is_zero_R(y));
    return select(result, T_from_parts(re, im), is_nan_R(x) | !is_finite_R(y));
}

// Near 1, the real part is expm1(x) cos(y) - (1 - cos(y)), and `growth` is the first factor.
fn expm1_from_exp_T(z: T, cis: T, grown: T, growth: R) -> T {
    let cosine = real_T(cis);
    let square = fenced_R(mul_ordinary_R(imag_T(cis), imag_T(cis)));
    let versine = div_R(square, fenced_R(add_R(one_R(), cosine)));
    let is_near = (exponent_R(real_T(z)) < 0) & !has_sign_R(cosine) & is_finite_R(imag_T(z));
    let first = pick_R(real_T(grown), mul_R(growth, cosine), is_near);
    let re = sub_R(first, pick_R(one_R(), versine, is_near));
    return T_from_parts(pick_R(re, R(), is_zero_T(z)), imag_T(grown));
}

// sinh(x) cos(y) + i cosh(x) sin(y) if it `is_odd`, and otherwise with sinh and cosh exchanged.
fn hyperbolic_T(z: T, cis: T, is_odd: bool) -> T {
    let x = real_T(z);
    let y = imag_T(z);
    let parts = exp_parts_R(bounded_logarithm_R(abs_R(x)));
    let excess = pick_R(parts.excess, abs_R(x), is_negligible_R(x));
    // Both are 2^(power - 1) times m -+ 4^-power / m, for m = 1 + excess. Where the power is 0
    // that would cancel, and they are e + e / m and 2 + e^2 / m, for the excess e.
    let is_near = parts.power == 0;
    let m = fenced_R(add_R(one_R(), excess));
    let ratio = div_R(pick_R(power_of_two_R(-2 * min(parts.power, 40)), excess, is_near), m);
    let odd = add_R(pick_R(m, excess, is_near), pick_R(neg_R(ratio), ratio, is_near));
    let weight = pick_R(one_R(), excess, is_near);
    let even = step_R(weight, ratio, pick_R(m, power_of_two_R(1), is_near));
    let factors = T_from_parts(copy_sign_R(odd, x), even);
    let result = stretched_T(cis, select(swap_parts_T(factors), factors, is_odd), parts.power - 1);

    // A factor of zero wins over NaN.
    let has_zero_re = is_odd & is_zero_R(x);
    let has_zero_im = is_zero_R(y) | (!is_odd & is_zero_R(x));
    let re = pick_R(nan_R(), pick_R(abs_R(x), x, is_odd), is_infinite_R(x) | has_zero_re);
    let zero = copy_sign_R(R(), pick_R(y, neg_R(y), !is_odd & has_sign_R(x)));
    let special = T_from_parts(re, pick_R(nan_R(), zero, has_zero_im));
    return select(result, special, is_nan_R(x) | !is_finite_R(y));
}

// cos(y)^2 + i cos(y) sin(y).
fn wave_T(z: T) -> T {
    let unit = cis_T(imag_T(z));
    return scale_T(unit, real_T(unit));
}

// The parts are 1 - d and d, for d = exp(-2 |x|). Neither has lost digits to the other.
fn decay_T(z: T) -> T {
    let x = bounded_R(real_T(z), highest_exponent_R() / 2);
    let parts = exp_parts_R(neg_R(shifted_R(abs_R(x), 1)));
    let unit = shifted_R(one_R(), parts.power);
    let excess = shifted_R(parts.excess, parts.power);
    return add_T(T_from_parts(sub_R(one_R(), unit), unit), T_from_parts(neg_R(excess), excess));
}

// (1 - d^2 + 4 i d cos(y) sin(y)) / ((1 - d)^2 + 4 d cos(y)^2), in which no sum cancels.
fn tanh_from_terms_T(z: T, decay: T, wave: T) -> T {
    let x = real_T(z);
    let y = imag_T(z);
    let damped = scale_T(wave, shifted_R(imag_T(decay), 2));
    let rise = real_T(decay);
    let sums = add_T(scale_T(decay, rise), T_from_parts(real_T(damped), rise));
    let above = T_from_parts(copy_sign_R(imag_T(sums), x), imag_T(damped));
    let result = select(scale_down_T(above, real_T(sums)), z, exponent_T(z) < -40);

    let limit = pick_R(nan_R(), copy_sign_R(one_R(), x), is_infinite_R(x));
    let im = pick_R(nan_R(), copy_sign_R(R(), y), is_infinite_R(x) | is_zero_R(y));
    let special = T_from_parts(pick_R(limit, x, is_zero_R(x)), im);
    return select(result, special, is_nan_R(x) | !is_finite_R(y));
}

// Where x is infinite, C gives the imaginary zero the sign of sin(2 y), and the standard that of y.
fn standard_tanh_T(z: T, value: T) -> T {
    let limit = T_from_parts(real_T(value), copy_sign_R(R(), imag_T(z)));
    return select(value, limit, is_infinite_R(real_T(z)));
}
