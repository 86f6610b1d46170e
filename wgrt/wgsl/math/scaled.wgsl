// Products and sums of squares of the float type R that never overflow or underflow on the way.
//
// The complex type T only lends its bits. They hold a value from 1 to 2 in magnitude, or a zero,
// infinity or NaN, and in the word W the power of two that it stands to be multiplied by.

// Far past any float, and twice this still fits an i32.
fn bounded_power_T(power: i32) -> i32 { return clamp(power, -0x20000000, 0x20000000); }
fn power_in_T(z: T) -> i32 { return bitcast<i32>(z.W); }

fn shifted_if_normal_T(x: R, power: i32) -> R {
    let is_normal = is_finite_R(x) & (exponent_R(x) > -highest_exponent_R());
    return pick_R(x, shifted_R(x, power), is_normal);
}

fn scaled_T(x: R, power: i32) -> T {
    let own = exponent_R(x);
    var z = T_from_parts(shifted_if_normal_T(x, -own), R());
    z.W = bitcast<u32>(bounded_power_T(power + own));
    return z;
}

fn to_scaled_T(x: R) -> T {
    let lift = select(0, 64, exponent_R(x) == -highest_exponent_R());
    return scaled_T(mul_R(x, power_of_two_R(lift)), -lift);
}

fn mul_scaled_T(a: T, b: T) -> T {
    return scaled_T(mul_R(real_T(a), real_T(b)), power_in_T(a) + power_in_T(b));
}

// The first half of the power is exact, and the second rounds, overflows or underflows.
fn from_scaled_T(z: T) -> R {
    let power = clamp(power_in_T(z), 2 - 2 * highest_exponent_R(), 2 * highest_exponent_R());
    let half = power >> 1u;
    return mul_R(shifted_if_normal_T(real_T(z), half), power_of_two_R(power - half));
}

// A sum of squares is held otherwise: it stands to be multiplied by the square of the power of two.
fn square_scaled_T(x: R) -> T {
    let power = clamp(exponent_R(x), 1 - highest_exponent_R(), highest_exponent_R() - 1);
    let near_one = fenced_R(mul_R(x, power_of_two_R(-power)));
    var square = T_from_parts(mul_R(near_one, near_one), R());
    square.W = bitcast<u32>(power);
    return square;
}

// Infinity and NaN have the highest power that there is, and so are never shifted.
fn add_squares_T(a: T, b: T) -> T {
    let gap = power_in_T(a) - power_in_T(b);
    let lower = shifted_R(real_T(select(b, a, gap < 0)), -2 * abs(gap));
    var sum = T_from_parts(add_R(real_T(select(a, b, gap < 0)), lower), R());
    sum.W = bitcast<u32>(max(power_in_T(a), power_in_T(b)));
    return sum;
}

fn root_of_squares_T(z: T) -> R { return mul_R(sqrt_R(real_T(z)), power_of_two_R(power_in_T(z))); }
