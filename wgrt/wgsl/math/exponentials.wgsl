// expm1, log1p, log2, log10 and logaddexp for the float type R, in the manner of math/f32.
//
// A function with `_from_` in its name is the last stage of one that is too large for FXC when
// F64 is software.

// Where x^2 is nothing beside x.
fn is_negligible_R(x: R) -> bool { return exponent_R(x) < -60; }

fn expm1_R(x: R) -> R {
    // 2^power * (excess + (1 - 2^-power)), in which nothing cancels near zero.
    let parts = exp_parts_R(x);
    let offset = fenced_R(sub_R(one_R(), shifted_R(one_R(), -parts.power)));
    let near = rescaled_R(add_R(parts.excess, offset), parts.power);

    let limit = pick_R(highest_R(), neg_R(one_R()), has_sign_R(x));
    let is_far = exponent_R(x) >= select(FAR_EXPONENT_R, 6, has_sign_R(x));
    return pick_R(pick_R(near, limit, is_far), x, is_negligible_R(x) | is_nan_R(x));
}

// log(2^doublings * (1 + x)), for a finite x above -1.
fn log_of_sum_R(x: R, doublings: i32) -> R {
    // The rounded sum only chooses the power. The excess comes of x itself, and so loses nothing.
    let power = nearest_power_R(add_R(one_R(), x));
    let offset = fenced_R(sub_R(shifted_R(one_R(), -power), one_R()));
    return log_from_excess_R(power + doublings, fenced_R(add_R(shifted_R(x, -power), offset)));
}

fn log1p_R(x: R) -> R {
    let is_itself = is_negligible_R(x) | !is_finite_R(x);
    let limit = pick_R(lowest_R(), nan_R(), less_magnitude_R(one_R(), x));
    let is_outside = has_sign_R(x) & (exponent_R(x) >= 0);
    return pick_R(pick_R(log_of_sum_R(x, 0), x, is_itself), limit, is_outside);
}

// Exact for the powers of two.
fn log2_R(x: R) -> R {
    let near = near_one_R(x);
    let fraction = log_near_one_R(near.excess);
    return special_log_R(x, step_R(fraction, constant_R(LOG2_E_R), R_from_i32(near.power)));
}

// Exact for the powers of ten, since all but the last rounding are in a small term.
fn log10_R(x: R) -> R {
    let near = near_one_R(x);
    let power = R_from_i32(near.power);
    let tail = mul_ordinary_R(power, constant_R(LOG10_2_R[1]));
    let small = fenced_R(step_R(log_near_one_R(near.excess), constant_R(LOG10_E_R), tail));
    return special_log_R(x, step_R(unlike_R(power), constant_R(LOG10_2_R[0]), small));
}

fn logaddexp_R(a: R, b: R) -> R { return logaddexp_from_decay_R(a, b, decay_between_R(a, b)); }

// exp(-|a - b|), or zero if either is not finite.
fn decay_between_R(a: R, b: R) -> R {
    let swap = less_magnitude_R(a, b);
    let large = pick_R(a, b, swap);
    let small = pick_R(b, a, swap);
    // What the difference loses is kept, since the exponential would magnify it.
    let gap = fenced_R(sub_R(large, small));
    let lost = fenced_R(sub_R(fenced_R(sub_R(large, gap)), small));
    let parts = exp_of_sum_R(neg_R(abs_R(gap)), pick_R(neg_R(lost), lost, has_sign_R(gap)));
    let is_far = (exponent_R(gap) >= FAR_EXPONENT_R) | !is_finite_R(large);
    return pick_R(rescaled_R(add_R(one_R(), parts.excess), parts.power), R(), is_far);
}

fn logaddexp_from_decay_R(a: R, b: R, decay: R) -> R {
    let larger = max_R(a, b);
    let gain = pick_R(log_of_sum_R(decay, 0), decay, is_negligible_R(decay));
    return pick_R(larger, add_R(larger, gain), is_finite_R(larger));
}
