// x * (1 + tanh(z / 2)) / 2, where z = sqrt(8 / pi) * (x + 0.044715 x^3).
//
// That sum cancels for a negative x, so it is computed as x / (1 + exp(-z)). The exponential would
// magnify the rounding of z by up to its size, so z is in two pieces. The head is exact: it has x
// rounded by GELU_ROUNDER, and the short first halves of GELU_LINEAR and GELU_CUBIC. Past GELU_FAR
// the result is x or zero. In software f64 each of the last four functions is a step of its own.

// The decay is scaled up by this power of two, so that it is not subnormal before the result is.
const GELU_LIFT_T = 32;

fn gelu_rounded_T(x: T) -> T {
    let rounder = constant_T(GELU_ROUNDER_T);
    return fenced_T(sub_T(fenced_T(add_T(abs_T(x), rounder)), rounder));
}

// The pieces of z at |x|.
fn gelu_head_T(x: T) -> T {
    let near = gelu_rounded_T(x);
    let square = fenced_T(mul_ordinary_T(near, near));
    let slope = step_T(square, constant_T(GELU_CUBIC_T[0]), constant_T(GELU_LINEAR_T[0]));
    return fenced_T(mul_ordinary_T(near, fenced_T(slope)));
}

fn gelu_tail_T(x: T) -> T {
    let size = abs_T(x);
    let near = gelu_rounded_T(x);
    let square = mul_ordinary_T(size, size);
    // size^3 - near^3, over their difference.
    let secant = step_T(near, add_T(size, near), square);
    let slope = step_T(secant, constant_T(GELU_CUBIC_T[0]), constant_T(GELU_LINEAR_T[0]));
    let rest = step_T(square, constant_T(GELU_CUBIC_T[1]), constant_T(GELU_LINEAR_T[1]));
    return fenced_T(step_T(fenced_T(sub_T(size, near)), slope, mul_ordinary_T(size, rest)));
}

fn gelu_decay_T(head: T, tail: T) -> T {
    let sum = fenced_T(add_T(head, tail));
    let lost = fenced_T(sub_T(fenced_T(sub_T(sum, head)), tail));
    let parts = exp_of_sum_T(neg_T(sum), lost);
    return shifted_T(add_T(one_T(), parts.excess), parts.power + GELU_LIFT_T);
}

// As the formula does, it gives NaN for -infinity.
fn gelu_from_decay_T(x: T, decay: T) -> T {
    let unit = power_of_two_T(GELU_LIFT_T);
    let above = fenced_T(mul_T(x, select(unit, decay, has_sign_T(x))));
    let near = copy_sign_T(div_ordinary_T(above, fenced_T(add_T(unit, decay))), x);
    let limit = pick_T(x, pick_T(nan_T(), neg_T(T()), is_finite_T(x)), has_sign_T(x));
    return pick_T(limit, near, less_magnitude_T(x, constant_T(GELU_FAR_T)));
}
