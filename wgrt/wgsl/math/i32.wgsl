// Arithmetic and casts for i32. Results wrap around, as NumPy's do.

#import math/bits32

fn one_i32() -> i32 { return 1; }
fn lowest_i32() -> i32 { return -0x7fffffff - 1; }
fn highest_i32() -> i32 { return 0x7fffffff; }

fn add_i32(a: i32, b: i32) -> i32 { return a + b; }
fn sub_i32(a: i32, b: i32) -> i32 { return a - b; }
fn mul_i32(a: i32, b: i32) -> i32 { return a * b; }
fn mul_add_i32(a: i32, b: i32, c: i32) -> i32 { return a * b + c; }
fn neg_i32(x: i32) -> i32 { return -x; }
fn abs_i32(x: i32) -> i32 { return abs(x); }

fn is_nan_i32(x: i32) -> bool { return false; }
fn less_i32(a: i32, b: i32) -> bool { return a < b; }
fn equal_i32(a: i32, b: i32) -> bool { return a == b; }
fn max_i32(a: i32, b: i32) -> i32 { return max(a, b); }
fn min_i32(a: i32, b: i32) -> i32 { return min(a, b); }
fn relu_i32(x: i32) -> i32 { return max(x, 0); }

fn i32_from_i32(x: i32) -> i32 { return x; }
fn i32_from_u32(x: u32) -> i32 { return bitcast<i32>(x); }

// Truncates and saturates; NaN gives 0. The built-in cast stops at 2^31 - 128.
fn i32_from_f32(x: f32) -> i32 {
    let bits = bits_of_f32(x);
    let magnitude = bits & 0x7fffffffu;
    let limit = select(highest_i32(), lowest_i32(), bits != magnitude);
    return select(select(i32(x), limit, magnitude >= 0x4f000000u), 0, magnitude > 0x7f800000u);
}
