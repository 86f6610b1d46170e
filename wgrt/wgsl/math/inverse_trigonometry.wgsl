// asin, acos, atan and atan2 for the float type R. Loops have the attribute L.
//
// The importer has the series. They are atan(r) / r - 1 for |r| <= 1 and asin(r) / r - 1 for
// |r| <= 1/2, in powers of r^2, highest first, fitted at Chebyshev nodes.

// quarters * pi / 2 + offset, for 0, 1 or 2 quarters.
fn beside_axis_R(quarters: i32, offset: R) -> R {
    let head = pick_R(shifted_R(constant_R(PI_R), quarters - 2), R(), quarters == 0);
    let tail = pick_R(shifted_R(constant_R(PI_TAIL_R), quarters - 2), R(), quarters == 0);
    return add_R(head, fenced_R(add_R(offset, tail)));
}

// As C's: the angle of the point (x, y), with the sign of y.
fn atan2_R(y: R, x: R) -> R {
    let is_steep = less_magnitude_R(x, y);
    let small = abs_R(pick_R(y, x, is_steep));
    let large = abs_R(pick_R(x, y, is_steep));
    let ratio = div_R(small, large);
    let square = fenced_R(mul_ordinary_R(ratio, ratio));
    var series = constant_R(ATAN_SERIES_R[0]);
    @L for (var term = 1u; term < ATAN_TERMS_R; term++) {
        series = step_R(series, square, constant_R(ATAN_SERIES_R[term]));
    }
    // The angle to the nearest axis. The ratio of two zeros or two infinities is no guide.
    var slope = step_R(fenced_R(series), ratio, unlike_R(ratio));
    slope = pick_R(slope, shifted_R(constant_R(PI_R), -2), !less_magnitude_R(small, large));
    slope = pick_R(slope, R(), is_zero_R(small));

    let quarters = select(2 * i32(has_sign_R(x)), 1, is_steep);
    let angle = beside_axis_R(quarters, pick_R(slope, neg_R(slope), is_steep != has_sign_R(x)));
    return pick_R(copy_sign_R(angle, y), nan_R(), either_nan_R(x, y));
}

fn atan_R(x: R) -> R { return odd_R(x, atan2_R(abs_R(x), one_R())); }

fn is_past_half_R(x: R) -> bool { return less_magnitude_R(power_of_two_R(-1), x); }

// asin |x| up to 1/2. Past it, acos |x|, which is 2 asin(sqrt((1 - |x|) / 2)).
fn short_arc_R(x: R) -> R {
    let half_gap = shifted_R(sub_R(one_R(), abs_R(x)), -1);
    let square = pick_R(mul_ordinary_R(x, x), half_gap, is_past_half_R(x));
    let sine = pick_R(abs_R(x), sqrt_R(half_gap), is_past_half_R(x));
    var series = constant_R(ASIN_SERIES_R[0]);
    @L for (var term = 1u; term < ASIN_TERMS_R; term++) {
        series = step_R(series, square, constant_R(ASIN_SERIES_R[term]));
    }
    return shifted_R(step_R(fenced_R(series), sine, unlike_R(sine)), i32(is_past_half_R(x)));
}

fn asin_R(x: R) -> R {
    let arc = short_arc_R(x);
    let size = pick_R(arc, beside_axis_R(1, neg_R(arc)), is_past_half_R(x));
    return odd_R(x, pick_R(size, nan_R(), less_magnitude_R(one_R(), x)));
}

fn acos_R(x: R) -> R {
    let arc = short_arc_R(x);
    let quarters = select(1, 2 * i32(has_sign_R(x)), is_past_half_R(x));
    let offset = pick_R(neg_R(arc), arc, is_past_half_R(x) != has_sign_R(x));
    return pick_R(beside_axis_R(quarters, offset), nan_R(), less_magnitude_R(one_R(), x));
}
