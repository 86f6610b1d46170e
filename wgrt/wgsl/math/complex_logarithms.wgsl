// log and log1p for the complex type T, in the manner of math/complex_functions.
//
// The real part is half the logarithm of |z|^2. Near the unit circle, rounding that square would
// lose the result, so its excess over 1 is summed from exact products.

fn in_base_2_T(logarithm: T) -> T { return scale_T(logarithm, constant_R(LOG2_E_R)); }
fn in_base_10_T(logarithm: T) -> T { return scale_T(logarithm, constant_R(LOG10_E_R)); }

fn plus_one_T(z: T) -> T { return T_from_parts(add_R(one_R(), real_T(z)), imag_T(z)); }

// Where squares underflow, the result is z itself.
fn log1p_from_log_T(z: T, log_abs: R, angle: R) -> T {
    return select(T_from_parts(log_abs, angle), z, exponent_T(z) < -highest_exponent_R() / 2);
}

fn angle_T(z: T) -> R {
    var point = z;
    if is_tiny_T(z) { point = lifted_T(z, size_T(z)); }
    return atan2_R(imag_T(point), real_T(point));
}

// |z|^2 - 1, if z is near the unit circle.
fn circle_excess_T(z: T) -> R { return excess_by_offset_T(z, offset_from_one_T(z)); }

// The same for the `point` 1 + z, which is rounded unless x is -1/2 or less.
fn excess_plus_one_T(z: T, point: T) -> R {
    let is_exact = has_sign_R(real_T(z)) & (exponent_R(real_T(z)) >= -1);
    return excess_by_offset_T(point, select(z, offset_from_one_T(point), is_exact));
}

// Of the mirror image of z that is nearest to 1.
fn offset_from_one_T(z: T) -> T {
    let sorted = larger_first_T(z);
    return T_from_parts(sub_R(real_T(sorted), one_R()), imag_T(sorted));
}

// |1 + offset|^2 - 1, which is 2 x + y^2 + x^2. It is skipped if `point` is far from the circle.
fn excess_by_offset_T(point: T, offset: T) -> R {
    if exponent_T(point) < -2 || exponent_T(point) > 0 { return R(); }
    let heads = heads_T(offset);
    let tails = sub_T(offset, heads);
    var sum = shifted_R(real_T(offset), 1);
    var lost = R();
    // head^2, 2 head tail and tail^2, of y and x in turn. If the first terms cancel, their sums
    // are exact. What the others lose is kept.
    @L for (var turn = 0u; turn < 6u; turn++) {
        let head = real_T(select(swap_parts_T(heads), heads, turn % 2u == 1u));
        let tail = real_T(select(swap_parts_T(tails), tails, turn % 2u == 1u));
        let left = pick_R(head, tail, turn >= 4u);
        let product = mul_ordinary_R(left, pick_R(head, tail, turn >= 2u));
        let term = shifted_R(product, i32(turn / 2u == 1u));
        let is_larger = less_magnitude_R(sum, term);
        let large = pick_R(sum, term, is_larger);
        let small = pick_R(term, sum, is_larger);
        sum = fenced_R(add_R(large, small));
        lost = fenced_R(add_R(lost, fenced_R(sub_R(small, fenced_R(sub_R(sum, large))))));
    }
    return fenced_R(add_R(sum, lost));
}

fn log_abs_T(z: T, circle_excess: R) -> R {
    let size = size_T(z);
    let norm = norm_T(near_one_T(z, size));
    let power = 2 * size + nearest_power_R(norm);
    let is_near = abs(power) <= 1;
    // |z|^2 / 2^power - 1. From the excess over 1, that takes adding 1, 0 or -1/2.
    let scaled = shifted_R(norm, 2 * size - power);
    let first = pick_R(scaled, shifted_R(circle_excess, -power), is_near);
    let near = pick_R(pick_R(R(), one_R(), power < 0), neg_R(power_of_two_R(-1)), power > 0);
    let excess = fenced_R(add_R(first, pick_R(neg_R(one_R()), near, is_near)));
    let doubled = log_from_excess_R(power, excess);
    return special_size_T(z, pick_R(shifted_R(doubled, -1), lowest_R(), is_zero_T(z)));
}
