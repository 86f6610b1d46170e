// sinh, cosh and the inverse hyperbolic functions for the float type R, on math/exponentials.

// (exp(|x|) + sign * exp(-|x|)) / 2, for a sign of 1 or -1.
fn mean_exp_R(x: R, sign: R) -> R {
    // With exp(|x|) = 2^power * (1 + excess) and weight = sign / 4^power, it is 2^(power - 1) times
    // (1 + weight) + (excess - weight * excess / (1 + excess)). Near zero only the ones cancel.
    let parts = exp_parts_R(abs_R(x));
    let weight = shifted_R(sign, -2 * parts.power);
    let ratio = fenced_R(div_ordinary_R(parts.excess, add_R(one_R(), parts.excess)));
    let small = fenced_R(step_R(neg_R(weight), ratio, parts.excess));
    let near = rescaled_R(add_R(fenced_R(add_R(one_R(), weight)), small), parts.power - 1);
    return pick_R(near, highest_R(), exponent_R(x) >= FAR_EXPONENT_R);
}

fn sinh_R(x: R) -> R { return odd_R(x, mean_exp_R(x, neg_R(one_R()))); }
fn cosh_R(x: R) -> R { return pick_R(mean_exp_R(x, one_R()), x, is_nan_R(x)); }

// Each inverse is the logarithm of 1 + excess. asinh and acosh become log(2 |x|) before the square
// of x can overflow.
fn inverse_from_excess_R(x: R, excess: R) -> R {
    let is_far = exponent_R(x) >= 60;
    let logarithm = log_of_sum_R(pick_R(excess, abs_R(x), is_far), i32(is_far));
    return pick_R(abs_R(x), logarithm, is_finite_R(x));
}

fn asinh_R(x: R) -> R { return asinh_from_excess_R(x, asinh_excess_R(x)); }

// |x| + x^2 / (1 + sqrt(1 + x^2)).
fn asinh_excess_R(x: R) -> R {
    let square = fenced_R(mul_ordinary_R(x, x));
    let divisor = add_R(one_R(), sqrt_R(add_R(one_R(), square)));
    return add_R(abs_R(x), fenced_R(div_ordinary_R(square, divisor)));
}

fn asinh_from_excess_R(x: R, excess: R) -> R { return odd_R(x, inverse_from_excess_R(x, excess)); }

fn acosh_R(x: R) -> R { return acosh_from_excess_R(x, acosh_excess_R(x)); }

// t + sqrt(t^2 + 2 t), for t = x - 1.
fn acosh_excess_R(x: R) -> R {
    let above = fenced_R(sub_R(x, one_R()));
    return add_R(above, sqrt_R(step_R(above, above, shifted_R(above, 1))));
}

fn acosh_from_excess_R(x: R, excess: R) -> R {
    let is_outside = has_sign_R(x) | (exponent_R(x) < 0);
    return pick_R(inverse_from_excess_R(x, excess), nan_R(), is_outside);
}

fn atanh_R(x: R) -> R { return atanh_from_excess_R(x, atanh_excess_R(x)); }

// 2 |x| / (1 - |x|), arranged so that the division's error is in a small term while x is small.
fn atanh_excess_R(x: R) -> R {
    let doubled = shifted_R(abs_R(x), 1);
    let ratio = fenced_R(div_ordinary_R(abs_R(x), fenced_R(sub_R(one_R(), abs_R(x)))));
    return step_R(doubled, ratio, unlike_R(doubled));
}

fn atanh_from_excess_R(x: R, excess: R) -> R {
    let inside = shifted_R(log_of_sum_R(fenced_R(excess), 0), -1);
    let outside = pick_R(highest_R(), nan_R(), less_magnitude_R(one_R(), x));
    return odd_R(x, pick_R(inside, outside, exponent_R(x) >= 0));
}
