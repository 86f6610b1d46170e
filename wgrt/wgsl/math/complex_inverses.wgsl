// asin, acos and atanh for the complex type T, in the manner of math/complex_functions. They work
// on a = |x| and b = |y|, and put the signs back last.
//
// asin and acos go by the ellipse through z that has its foci at -1 and 1, after Hull, Fairgrieve
// and Tang. If its major semi-axis is m, the imaginary part is acosh(m), and a / m is the sine of
// the real part. All is made from m - max(a, 1), so that no sum cancels.

// From 2^30 on, doubling z only adds ln 2 to the imaginary part.
fn doublings_past_limit_T(z: T) -> i32 { return max(exponent_T(z) - 30, 0); }

// a + i b, less those doublings. Infinity comes down to 2^30, and a finite part beside it to 0.
fn folded_T(z: T) -> T {
    let count = doublings_past_limit_T(z);
    var parts = z & ~sign_bits_T();
    if count == 0 { return parts; }
    @L for (var part = 0u; part < 2u; part++) {
        let x = real_T(parts);
        let vanishes = has_infinity_T(z) & is_finite_R(x);
        parts = append_T(parts, pick_R(shifted_R(x, -count), R(), vanishes));
    }
    return parts;
}

fn has_unit_real_T(z: T) -> bool { return all(T_from_parts(abs_R(real_T(z)), R()) == one_T()); }

// 2 (m - max(a, 1)) / b^2. If a is 1 that could overflow, and it is divided by b only once.
fn bulge_T(z: T) -> R {
    let folded = folded_T(z);
    let b = imag_T(folded);
    let square = fenced_R(mul_ordinary_R(b, b));
    let is_unit = has_unit_real_T(folded);
    var sum = R();
    // The distance to a focus, less the gap along the real axis, is b^2 over the sum of the two.
    @L for (var focus = 0u; focus < 2u; focus++) {
        let gap = abs_R(add_R(real_T(folded), pick_R(one_R(), neg_R(one_R()), focus == 1u)));
        let distance = fenced_R(sqrt_R(fenced_R(step_R(gap, gap, square))));
        let share = div_R(pick_R(one_R(), b, is_unit), fenced_R(add_R(distance, gap)));
        sum = fenced_R(add_R(sum, pick_R(share, one_R(), is_zero_R(gap))));
    }
    return sum;
}

// The parts are exp(acosh(m)) - 1, and sqrt(m^2 - a^2).
fn ellipse_terms_T(z: T, bulge: R) -> T {
    let folded = folded_T(z);
    let a = real_T(folded);
    let b = imag_T(folded);
    let is_inside = exponent_R(a) < 0;
    let is_unit = has_unit_real_T(folded);
    // Twice the excess of m over the larger of a and 1, and twice that over the smaller.
    let near = fenced_R(mul_R(b, pick_R(mul_ordinary_R(b, bulge), bulge, is_unit)));
    let far = fenced_R(add_R(near, shifted_R(abs_R(sub_R(a, one_R())), 1)));

    // sqrt(m^2 - c^2) for c the larger, over b since b^2 may underflow, and then for the smaller.
    var roots = T_from_parts(bulge, far);
    @L for (var turn = 0u; turn < 2u; turn++) {
        let c = pick_R(a, one_R(), is_inside == (turn == 0u));
        let mean = fenced_R(add_R(c, shifted_R(pick_R(near, far, turn == 1u), -2)));
        roots = append_T(roots, sqrt_R(fenced_R(mul_R(real_T(roots), mean))));
    }
    let wide = imag_T(roots);
    let narrow = pick_R(mul_R(b, real_T(roots)), wide, is_unit);
    let above_one = shifted_R(pick_R(far, near, is_inside), -1);
    let growth = add_R(above_one, pick_R(wide, narrow, is_inside));
    return T_from_parts(growth, pick_R(narrow, wide, is_inside));
}

// acosh(m).
fn ellipse_log_T(z: T, terms: T) -> R {
    let growth = real_T(terms);
    let logarithm = log_of_sum_R(growth, doublings_past_limit_T(z));
    return special_size_T(z, pick_R(logarithm, growth, is_negligible_R(growth)));
}

// The cosine and sine of the real part of asin, times m. On the imaginary axis y does not matter.
fn ellipse_legs_T(z: T, terms: T) -> T {
    let x = real_T(z);
    let adjacent = pick_R(pick_R(imag_T(terms), nan_R(), is_nan_T(z)), one_R(), is_zero_R(x));
    return T_from_parts(adjacent, copy_sign_R(real_T(folded_T(z)), x));
}

fn asin_from_terms_T(z: T, terms: T, logarithm: R) -> T {
    let legs = ellipse_legs_T(z, terms);
    return T_from_parts(atan2_R(imag_T(legs), real_T(legs)), copy_sign_R(logarithm, imag_T(z)));
}

fn acos_from_terms_T(z: T, terms: T, logarithm: R) -> T {
    let legs = ellipse_legs_T(z, terms);
    let angle = atan2_R(real_T(legs), imag_T(legs));
    return T_from_parts(angle, copy_sign_R(logarithm, neg_R(imag_T(z))));
}

// The parts of atanh are log(1 + 4 a / |1 - z|^2) / 4, and half the angle of (1 + z) conj(1 - z).

// Within 2^-30 of a pole, halving b only adds to the logarithm. These are such halvings.
fn halvings_past_limit_T(z: T) -> i32 {
    return select(0, max(-30 - size_T(T_from_parts(R(), imag_T(z))), 0), has_unit_real_T(z));
}

// a / |1 - z|^2, without those halvings.
fn pole_ratio_T(z: T) -> R {
    let a = abs_R(real_T(z));
    let offset = T_from_parts(sub_R(one_R(), a), imag_T(z));
    let size = size_T(offset);
    let factor = power_of_two_R(-size - halvings_past_limit_T(z));
    let ratio = div_R(fenced_R(mul_R(a, factor)), norm_T(near_one_T(offset, size)));
    return fenced_R(mul_R(ratio, factor));
}

fn atanh_log_T(z: T, ratio: R) -> R {
    let logarithm = log_of_sum_R(shifted_R(ratio, 2), 2 * halvings_past_limit_T(z));
    return pick_R(shifted_R(logarithm, -2), ratio, is_negligible_R(ratio) | !is_finite_R(ratio));
}

// (1 - a) (1 + a) - b^2 + 2 i b. From 2^60 on, and so before it overflows, its angle is pi.
fn pole_product_T(z: T) -> T {
    let a = abs_R(real_T(z));
    let b = abs_R(imag_T(z));
    let difference = mul_ordinary_R(fenced_R(sub_R(one_R(), a)), fenced_R(add_R(one_R(), a)));
    let re = sub_R(fenced_R(difference), fenced_R(mul_ordinary_R(b, b)));
    // If a is 1, both parts are divided by b, which may be subnormal.
    let by_pole = select(T_from_parts(neg_R(b), power_of_two_R(1)), one_T(), is_zero_R(b));
    let product = select(T_from_parts(re, add_R(b, b)), by_pole, has_unit_real_T(z));
    return select(product, T_from_parts(neg_R(one_R()), R()), exponent_T(z) >= 60);
}

fn atanh_from_terms_T(z: T, logarithm: R, product: T) -> T {
    let x = real_T(z);
    let y = imag_T(z);
    let re = pick_R(pick_R(logarithm, nan_R(), is_nan_T(z)), R(), has_infinity_T(z) | is_zero_R(x));
    let half = mul_R(fenced_R(angle_T(product)), power_of_two_R(-1));
    let im = pick_R(half, nan_R(), is_nan_T(z) & !is_infinite_R(y));
    return T_from_parts(copy_sign_R(re, x), copy_sign_R(im, y));
}
