// Arithmetic for an integer type T that the device has. Results wrap around, as NumPy's do.
//
// U is the unsigned type of its width, which is W. The importer defines `lowest_T`.

fn one_T() -> T { return T(1); }
fn highest_T() -> T { return ~lowest_T(); }

// Through U, since signed overflow is undefined in Metal's C++.
fn add_T(a: T, b: T) -> T { return bitcast<T>(bitcast<U>(a) + bitcast<U>(b)); }
fn sub_T(a: T, b: T) -> T { return bitcast<T>(bitcast<U>(a) - bitcast<U>(b)); }
fn mul_T(a: T, b: T) -> T { return bitcast<T>(bitcast<U>(a) * bitcast<U>(b)); }
fn mul_add_T(a: T, b: T, c: T) -> T { return add_T(mul_T(a, b), c); }
fn neg_T(x: T) -> T { return sub_T(T(), x); }
fn abs_T(x: T) -> T { return select(x, neg_T(x), x < T()); }

// A count that is negative, or W or more, shifts every bit out. That takes two steps.
fn shift_left_T(a: T, b: T) -> T {
    let count = bitcast<U>(b);
    return bitcast<T>((bitcast<U>(a) << u32(min(count, U(W - 1)))) << u32(count >= U(W)));
}
fn shift_right_T(a: T, b: T) -> T {
    let count = bitcast<U>(b);
    return (a >> u32(min(count, U(W - 1)))) >> u32(count >= U(W));
}

fn is_zero_T(x: T) -> bool { return x == T(); }
fn is_nan_T(x: T) -> bool { return false; }
fn less_T(a: T, b: T) -> bool { return a < b; }
fn equal_T(a: T, b: T) -> bool { return a == b; }
fn max_T(a: T, b: T) -> T { return max(a, b); }
fn min_T(a: T, b: T) -> T { return min(a, b); }
fn relu_T(x: T) -> T { return max(x, T()); }
