// a^b for the complex type T, in the manner of math/complex_functions.
//
// As in NumPy, whole powers under 100 are products, and the others are exp(b log a).

// The least power that is not made of products.
const TOO_MANY_T = 100;

// b, if it is whole and nearer zero than that, and otherwise TOO_MANY.
fn count_T(b: T) -> i32 {
    let count = clamp(i32_from_R(real_T(b)), -TOO_MANY_T, TOO_MANY_T);
    let is_whole = equal_R(R_from_i32(count), real_T(b)) & is_zero_R(imag_T(b));
    return select(TOO_MANY_T, count, is_whole & (count > -TOO_MANY_T));
}

// a^|b|, by squaring. Nothing is multiplied by 1, which would spread an infinity.
fn repeated_product_T(a: T, b: T) -> T {
    let count = u32(abs(count_T(b)));
    if count == 0u || count == u32(TOO_MANY_T) { return one_T(); }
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
    let size = exponent_T(product);
    let is_in_range = (size > DIGITS_T - highest_exponent_R()) & (size <= highest_exponent_R());
    return select(T_from_parts(nan_R(), nan_R()), div_T(one_T(), product), is_in_range);
}

fn needs_logarithm_T(b: T, whole: T) -> bool {
    let count = count_T(b);
    return (count == TOO_MANY_T) | ((count < 0) & is_nan_T(whole));
}
