// sqrt, exp, log and tanh for the complex type T, in the manner of math/complex.
//
// Special values, branch cuts and signed zeros are those of C99's Annex G. With software F64, log
// and tanh are too large for FXC, and exp nearly, so each is made of stages that fit.

fn sqrt_T(z: T) -> T {
    let size = size_T(z) & -2;
    let scaled = scale_T(z, power_of_two_R(-size));
    // The first turn gives |z|, and the second the larger part, sqrt((|x| + |z|) / 2).
    var root = norm_T(scaled);
    @L for (var turn = 0u; turn < 2u; turn++) {
        let mean = shifted_R(add_R(abs_R(real_T(scaled)), root), -1);
        root = fenced_R(sqrt_R(pick_R(root, mean, turn == 1u)));
    }
    let large = special_size_T(z, shifted_R(root, size >> 1u));

    let y = imag_T(z);
    let quotient = div_R(abs_R(y), pick_R(large, shifted_R(large, 1), is_finite_R(large)));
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

fn exp_T(z: T) -> T { return exp_from_cis_T(z, cis_T(imag_T(z))); }

fn exp_from_cis_T(z: T, cis: T) -> T {
    let x = real_T(z);
    let y = imag_T(z);
    // Beyond this, the product with any sine but zero is out of range.
    let parts = exp_parts_R(bounded_R(x, highest_exponent_R() * 8 / 5));
    let near_one = add_R(one_R(), parts.excess);
    // The power goes in by thirds, so that a part is out of range only if it should be.
    let third = parts.power / 3;
    var result = cis;
    // Each factor takes a turn for each part.
    @L for (var turn = 0u; turn < 8u; turn++) {
        let power = select(third, parts.power - 2 * third, turn / 2u == 3u);
        let factor = pick_R(power_of_two_R(power), near_one, turn / 2u == 1u);
        result = append_T(result, mul_R(real_T(result), factor));
    }

    let vanishes = is_infinite_R(x) & has_sign_R(x);
    let re = pick_R(pick_R(nan_R(), x, is_infinite_R(x)), R(), vanishes);
    let im = pick_R(nan_R(), copy_sign_R(R(), y), vanishes | is_zero_R(y));
    return select(result, T_from_parts(re, im), is_nan_R(x) | !is_finite_R(y));
}

fn log_T(z: T) -> T { return T_from_parts(log_abs_T(z), angle_T(z)); }

fn angle_T(z: T) -> R { return atan2_R(imag_T(z), real_T(z)); }

// Half the logarithm of |z|^2.
fn log_abs_T(z: T) -> R {
    let sorted = select(z, swap_parts_T(z), less_magnitude_R(real_T(z), imag_T(z)));
    // Near 1, rounding |z|^2 would lose the result. There its excess is |z - 1|^2 + 2 (x - 1).
    let offset = fenced_R(sub_R(abs_R(real_T(sorted)), one_R()));
    let is_near = (exponent_R(offset) < -3) & (exponent_R(imag_T(sorted)) < -2);
    let size = size_T(z);
    let scaled = scale_T(z, power_of_two_R(-size));
    let norm = norm_T(select(scaled, T_from_parts(offset, imag_T(sorted)), is_near));

    let power = select(nearest_power_R(norm), 0, is_near);
    let rest = pick_R(neg_R(one_R()), shifted_R(offset, 1), is_near);
    let excess = fenced_R(add_R(shifted_R(norm, -power), rest));
    let doubled = log_from_excess_R(select(2 * size + power, 0, is_near), excess);
    return special_size_T(z, pick_R(shifted_R(doubled, -1), lowest_R(), is_zero_T(scaled)));
}

fn tanh_T(z: T) -> T { return tanh_from_terms_T(z, decay_T(z), wave_T(z)); }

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
