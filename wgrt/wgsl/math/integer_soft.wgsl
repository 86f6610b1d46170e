// Arithmetic for a 64-bit integer type T as two words, low word first. Results wrap around.
//
// The importer defines `lowest_T`, which is also the sign bit if T has one.

#import math/words

alias T = vec2<u32>;

fn words_of_T(x: T) -> vec2<u32> { return x; }
fn T_from_words(words: vec2<u32>) -> T { return words; }

fn one_T() -> T { return T(1u, 0u); }
fn highest_T() -> T { return ~lowest_T(); }
fn is_negative_T(x: T) -> bool { return (x.y & lowest_T().y) != 0u; }

fn add_T(a: T, b: T) -> T { return add_words(a, b); }
fn sub_T(a: T, b: T) -> T { return sub_words(a, b); }
fn mul_T(a: T, b: T) -> T { return mul_words(a, b); }
fn mul_add_T(a: T, b: T, c: T) -> T { return add_words(mul_words(a, b), c); }
fn neg_T(x: T) -> T { return sub_words(T(), x); }
fn abs_T(x: T) -> T { return neg_words_if(x, is_negative_T(x)); }

// A count that is negative, or 64 or more, shifts every bit out.
fn shift_left_T(a: T, b: T) -> T {
    return select(T(), shift_left_words(a, b.x), less_words(b, T(64u, 0u)));
}
fn shift_right_T(a: T, b: T) -> T {
    let fill = select(T(), ~T(), is_negative_T(a));
    return select(T(), shift_right_words(a ^ fill, b.x), less_words(b, T(64u, 0u))) ^ fill;
}

fn is_zero_T(x: T) -> bool { return is_zero_words(x); }
fn is_nan_T(x: T) -> bool { return false; }
// Flipping the sign bits turns signed order into unsigned order.
fn less_T(a: T, b: T) -> bool { return less_words(a ^ lowest_T(), b ^ lowest_T()); }
fn equal_T(a: T, b: T) -> bool { return all(a == b); }
fn max_T(a: T, b: T) -> T { return select(a, b, less_T(a, b)); }
fn min_T(a: T, b: T) -> T { return select(b, a, less_T(a, b)); }
fn relu_T(x: T) -> T { return select(x, T(), is_negative_T(x)); }
