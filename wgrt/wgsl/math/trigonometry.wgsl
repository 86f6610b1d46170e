// sin, cos and tan for the float type R, over its whole range. Loops have the attribute L.
//
// The importer has `reduce_angle_R` and the series. They are sin(r) / r - 1, cos(r) - 1 and
// tan(r) / r - 1 for |r| <= pi / 4, in powers of r^2, highest first, fitted at Chebyshev nodes.

#import math/angles

// quadrant * pi / 2 + rest, less whole turns. The rest is NaN if the angle was not finite.
struct Angle_R { quadrant: u32, rest: R }

// For |x| of 1/2 and more.
fn reduce_large_angle_R(x: R) -> Angle_R {
    let quarters = quarters_R(x);
    let size = rest_R(quarters);
    let rest = pick_R(size, neg_R(size), quarters.is_short != has_sign_R(x));
    let quadrant = select(quarters.quadrant, 0u - quarters.quadrant, has_sign_R(x));
    return Angle_R(quadrant, pick_R(nan_R(), rest, is_finite_R(x)));
}

fn sine_term_R(quadrant: u32, term: u32) -> R {
    return constant_R(select(SINE_SERIES_R[term], COSINE_SERIES_R[term], (quadrant & 1u) == 1u));
}
fn first_term_R(quadrant: u32, rest: R) -> R {
    return pick_R(rest, one_R(), (quadrant & 1u) == 1u);
}

// A step of Horner's rule. One more than the series has makes series * first + first.
fn sine_step_R(quadrant: u32, rest: R, square: R, sum: R, term: u32) -> R {
    let first = first_term_R(quadrant, rest);
    let is_last = term == SINE_TERMS_R;
    let coefficient = sine_term_R(quadrant, min(term, SINE_TERMS_R - 1u));
    let next = select(coefficient, unlike_R(first), is_last);
    return step_R(select(sum, fenced_R(sum), is_last), select(square, first, is_last), next);
}

fn sine_from_sum_R(quadrant: u32, rest: R, sum: R) -> R {
    let value = pick_R(sum, first_term_R(quadrant, rest), exponent_R(rest) < -40);
    return pick_R(pick_R(value, neg_R(value), (quadrant & 2u) != 0u), nan_R(), is_nan_R(rest));
}

// The sine of x and some more quarter turns.
fn sine_R(x: R, further: u32) -> R {
    let angle = reduce_angle_R(x);
    let quadrant = angle.quadrant + further;
    let square = fenced_R(mul_ordinary_R(angle.rest, angle.rest));
    var sum = sine_term_R(quadrant, 0u);
    @L for (var term = 1u; term < SINE_TERMS_R + 1u; term++) {
        sum = sine_step_R(quadrant, angle.rest, square, sum, term);
    }
    return sine_from_sum_R(quadrant, angle.rest, sum);
}

fn sin_R(x: R) -> R { return sine_R(x, 0u); }
fn cos_R(x: R) -> R { return sine_R(x, 1u); }

fn tan_R(x: R) -> R {
    let angle = reduce_angle_R(x);
    let square = fenced_R(mul_ordinary_R(angle.rest, angle.rest));
    var series = constant_R(TAN_SERIES_R[0]);
    @L for (var term = 1u; term < TAN_TERMS_R; term++) {
        series = step_R(series, square, constant_R(TAN_SERIES_R[term]));
    }
    let slope = fenced_R(step_R(fenced_R(series), angle.rest, unlike_R(angle.rest)));
    let value = pick_R(slope, div_ordinary_R(neg_R(one_R()), slope), (angle.quadrant & 1u) == 1u);
    return pick_R(nan_R(), pick_R(value, x, exponent_R(x) < -40), is_finite_R(x));
}
