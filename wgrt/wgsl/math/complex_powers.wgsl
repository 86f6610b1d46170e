// a^b for the complex type T, in the manner of math/complex_functions.
//
// As in NumPy, whole powers under 100 are products, and the others are exp(b log a). The stages
// of the second way skip their work where the first has given the result.

fn pow_T(a: T, b: T) -> T {
    let whole = whole_power_T(b, repeated_product_T(a, b));
    if !needs_logarithm_T(b, whole) { return whole; }
    return exp_T(mul_T(b, log_T(a)));
}

// b, if it is whole and between -100 and 100, and otherwise 100.
fn count_T(b: T) -> i32 {
    let count = clamp(i32_from_R(real_T(b)), -100, 100);
    let is_whole = equal_R(R_from_i32(count), real_T(b)) & is_zero_R(imag_T(b));
    return select(100, count, is_whole & (count > -100));
}

// a^|b|, by squaring. Nothing is multiplied by 1, which would spread an infinity.
fn repeated_product_T(a: T, b: T) -> T {
    let count = u32(abs(count_T(b)));
    if count % 100u == 0u { return one_T(); }
    var product = a;
    // Each bit after the first has a turn to square, and if it is set another to multiply by a.
    var turns = 2u * firstLeadingBit(count);
    while turns > 0u {
        let squares = turns % 2u == 0u;
        product = mul_T(product, select(a, product, squares));
        let bit = (count >> ((turns - 1u) / 2u)) & 1u;
        turns -= select(1u, 2u - bit, squares);
    }
    return product;
}

// For a negative power the product is inverted. That gives NaN if it has left the range.
fn whole_power_T(b: T, product: T) -> T {
    if count_T(b) >= 0 { return product; }
    let is_in_range = !is_tiny_T(product) & (exponent_T(product) <= highest_exponent_R());
    return select(T_from_parts(nan_R(), nan_R()), div_T(one_T(), product), is_in_range);
}

fn needs_logarithm_T(b: T, whole: T) -> bool {
    let count = count_T(b);
    return (count == 100) | ((count < 0) & is_nan_T(whole));
}

fn log_abs_if_T(is_needed: bool, z: T, circle_excess: R) -> R {
    if !is_needed { return R(); }
    return log_abs_T(z, circle_excess);
}

fn angle_if_T(is_needed: bool, z: T) -> R {
    if !is_needed { return R(); }
    return angle_T(z);
}

fn cis_if_T(is_needed: bool, x: R) -> T {
    if !is_needed { return T(); }
    return cis_T(x);
}

fn exp_or_T(is_needed: bool, z: T, cis: T, whole: T) -> T {
    if !is_needed { return whole; }
    return exp_from_cis_T(z, cis);
}
