// Arithmetic for the complex type T, whose parts are of type R, with NumPy's results at the edges.
//
// A T is bits, so choosing between two is safe from fast-math. Loops have the attribute L, which
// leaves them rolled for software F64, so that each operation is inlined once. A loop over both
// parts takes the real one and appends its result, which moves the other to the front.

fn one_T() -> T { return T_from_parts(one_R(), R()); }
fn append_T(z: T, part: R) -> T { return T_from_parts(imag_T(z), part); }

fn neg_T(z: T) -> T { return z ^ sign_bits_T(); }
fn conj_T(z: T) -> T { return z ^ imag_sign_bit_T(); }
fn times_i_T(z: T) -> T { return swap_parts_T(conj_T(z)); }
fn over_i_T(z: T) -> T { return conj_T(swap_parts_T(z)); }
// The magnitudes of the parts.
fn larger_first_T(z: T) -> T {
    return select(z, swap_parts_T(z), less_magnitude_R(real_T(z), imag_T(z))) & ~sign_bits_T();
}

fn is_zero_T(z: T) -> bool { return all((z & ~sign_bits_T()) == T()); }
fn is_nan_T(z: T) -> bool { return either_nan_R(real_T(z), imag_T(z)); }
fn has_infinity_T(z: T) -> bool { return is_infinite_R(real_T(z)) | is_infinite_R(imag_T(z)); }
fn equal_T(a: T, b: T) -> bool {
    return equal_R(real_T(a), real_T(b)) & equal_R(imag_T(a), imag_T(b));
}
// That of the larger part.
fn exponent_T(z: T) -> i32 { return max(exponent_R(real_T(z)), exponent_R(imag_T(z))); }

fn add_T(a: T, b: T) -> T {
    return T_from_parts(add_R(real_T(a), real_T(b)), add_R(imag_T(a), imag_T(b)));
}
fn sub_T(a: T, b: T) -> T {
    return T_from_parts(sub_R(real_T(a), real_T(b)), sub_R(imag_T(a), imag_T(b)));
}

fn scale_T(z: T, factor: R) -> T {
    var parts = z;
    @L for (var part = 0u; part < 2u; part++) {
        parts = append_T(parts, mul_R(real_T(parts), factor));
    }
    return parts;
}

fn scale_down_T(z: T, count: R) -> T {
    var parts = z;
    @L for (var part = 0u; part < 2u; part++) {
        parts = append_T(parts, div_R(real_T(parts), count));
    }
    return parts;
}

// No product is fused with a sum, so this commutes, and z times its conjugate is real.
fn mul_T(a: T, b: T) -> T { return add_T(scale_T(b, real_T(a)), scale_T(times_i_T(b), imag_T(a))); }

fn mul_add_T(a: T, b: T, c: T) -> T {
    var sum = real_T(c);
    var other_sum = imag_T(c);
    @L for (var term = 0u; term < 4u; term++) {
        let left = select(a, swap_parts_T(a), term >= 2u);
        let pair = select(b, times_i_T(b), term >= 2u);
        let right = select(pair, swap_parts_T(pair), (term & 1u) == 1u);
        let next = mul_add_R(real_T(left), real_T(right), sum);
        sum = other_sum;
        other_sum = next;
    }
    return T_from_parts(sum, other_sum);
}

// Smith's method, as in NumPy, which divides through by the larger part of b.
fn div_T(a: T, b: T) -> T {
    // Both are moved away from the ends of the range, so that no sum overflows or underflows.
    let room = highest_exponent_R() - max(exponent_T(a), exponent_T(b));
    let factor = power_of_two_R(select(select(-1, 0, room > 0), 60, room > 62));
    // Multiplying both by -i makes the real part of b the larger.
    let turns = less_magnitude_R(real_T(b), imag_T(b));
    var above = select(a, over_i_T(a), turns);
    var below = select(b, over_i_T(b), turns);
    @L for (var part = 0u; part < 4u; part++) {
        let scaled = mul_R(real_T(above), factor);
        above = append_T(above, real_T(below));
        below = append_T(below, scaled);
    }
    let ratio = div_R(imag_T(below), real_T(below));

    // Both sides times 1 - ratio * i, which leaves the lower one real.
    var sums = above;
    var divisor = R();
    @L for (var part = 0u; part < 3u; part++) {
        let terms = select(select(above, over_i_T(above), part == 1u), below, part == 2u);
        divisor = add_R(real_T(terms), fenced_R(mul_R(imag_T(terms), ratio)));
        sums = select(append_T(sums, divisor), sums, part == 2u);
    }
    let by_zero = is_zero_R(real_T(below)) & !is_nan_T(b);
    return scale_down_T(select(sums, a, by_zero), pick_R(divisor, R(), by_zero));
}

// A power of two that brings the larger part near 1, and whose inverse is a normal number too.
fn size_T(z: T) -> i32 {
    return clamp(exponent_T(z), 1 - highest_exponent_R(), highest_exponent_R() - 1);
}

// Whether a subnormal part would matter beside the other. Hardware may read it as zero.
fn is_tiny_T(z: T) -> bool { return exponent_T(z) < 60 - highest_exponent_R(); }

// z / 2^size, for a size within one of z's own.
fn near_one_T(z: T, size: i32) -> T {
    if is_tiny_T(z) { return lifted_T(z, size); }
    return scale_T(z, power_of_two_R(-size));
}

// The same for a tiny z. A subnormal part's bits are put under the exponent that it is to have, and
// the leading one that comes with that is taken away.
fn lifted_T(z: T, size: i32) -> T {
    let unit = power_of_two_R(1 - highest_exponent_R() - size);
    var parts = z;
    @L for (var part = 0u; part < 2u; part++) {
        let x = real_T(parts);
        let lifted = sub_R(abs_R(real_T(parts | T_from_parts(unit, R()))), unit);
        let is_normal = exponent_R(x) > -highest_exponent_R();
        parts = append_T(parts, pick_R(copy_sign_R(lifted, x), shifted_R(x, -size), is_normal));
    }
    return parts;
}

// |z|^2, where that is finite.
fn norm_T(z: T) -> R {
    var sum = R();
    @L for (var part = 0u; part < 2u; part++) {
        let x = real_T(select(z, swap_parts_T(z), part == 1u));
        sum = fenced_R(add_R(sum, fenced_R(mul_ordinary_R(x, x))));
    }
    return sum;
}

// Replaces a value that grows with |z|, where z is not finite. Infinity wins over NaN.
fn special_size_T(z: T, finite: R) -> R {
    return pick_R(pick_R(finite, nan_R(), is_nan_T(z)), highest_R(), has_infinity_T(z));
}

fn abs_T(z: T) -> R {
    let size = size_T(z);
    let root = fenced_R(sqrt_R(norm_T(near_one_T(z, size))));
    let sorted = larger_first_T(z);
    // On an axis the result must be exact, for a subnormal too.
    let is_on_axis = is_zero_R(imag_T(sorted));
    return special_size_T(z, pick_R(mul_R(root, power_of_two_R(size)), real_T(sorted), is_on_axis));
}

// z / |z|. As in NumPy, one infinite part gives its axis, and two give NaN.
fn sign_T(z: T) -> T {
    let scaled = near_one_T(z, size_T(z));
    let unit = scale_down_T(scaled, fenced_R(sqrt_R(norm_T(scaled))));

    let sorted = larger_first_T(z);
    let is_steep = less_magnitude_R(real_T(z), imag_T(z));
    let axis = select(one_T(), swap_parts_T(one_T()), is_steep) | (z & sign_bits_T());
    let result = select(unit, axis, is_zero_R(imag_T(sorted)) | has_infinity_T(z));
    let is_undefined = is_nan_T(z) | is_infinite_R(imag_T(sorted));
    return select(select(result, T_from_parts(nan_R(), nan_R()), is_undefined), T(), is_zero_T(z));
}
