// Division, powers and signs for any integer type T, native or not, with NumPy's results.
//
// The importer defines `unsigned_quotient_T`, which divides bits by bits that are not zero.

fn sign_T(x: T) -> T { return select(min_T(x, one_T()), ~T(), less_T(x, T())); }

// Zero where b is. Only magnitudes are divided, since drivers disagree about negative operands.
fn floor_divide_T(a: T, b: T) -> T {
    // A negative quotient is -ceil(|a| / |b|), which is ~((|a| - 1) / |b|).
    let is_negative = (less_T(a, T()) != less_T(b, T())) & !is_zero_T(a);
    let dividend = sub_T(abs_T(a), select(T(), one_T(), is_negative));
    let whole = unsigned_quotient_T(dividend, select(abs_T(b), one_T(), is_zero_T(b)));
    return select(select(whole, ~whole, is_negative), T(), is_zero_T(b));
}

// It has the sign of b, and is zero where b is.
fn remainder_T(a: T, b: T) -> T {
    return select(sub_T(a, mul_T(floor_divide_T(a, b), b)), T(), is_zero_T(b));
}

// A turn for each bit of b. A negative power is truncated, so it is zero unless a is 1 or -1.
fn pow_T(a: T, b: T) -> T {
    let is_negative = less_T(b, T());
    var left = select(b, b & one_T(), is_negative);
    var power = one_T();
    var square = a;
    loop {
        power = select(mul_T(power, square), power, is_zero_T(left & one_T()));
        square = mul_T(square, square);
        left = shift_right_T(left, one_T());
        continuing { break if is_zero_T(left); }
    }
    return select(power, T(), is_negative & !equal_T(abs_T(a), one_T()));
}
