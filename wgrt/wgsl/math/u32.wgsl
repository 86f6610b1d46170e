// Arithmetic and casts for u32. Results wrap around, as NumPy's do.

#import math/bits32

fn one_u32() -> u32 { return 1u; }
fn lowest_u32() -> u32 { return 0u; }
fn highest_u32() -> u32 { return 0xffffffffu; }

fn add_u32(a: u32, b: u32) -> u32 { return a + b; }
fn sub_u32(a: u32, b: u32) -> u32 { return a - b; }
fn mul_u32(a: u32, b: u32) -> u32 { return a * b; }
fn mul_add_u32(a: u32, b: u32, c: u32) -> u32 { return a * b + c; }
fn neg_u32(x: u32) -> u32 { return 0u - x; }
fn abs_u32(x: u32) -> u32 { return x; }

fn is_nan_u32(x: u32) -> bool { return false; }
fn less_u32(a: u32, b: u32) -> bool { return a < b; }
fn equal_u32(a: u32, b: u32) -> bool { return a == b; }
fn max_u32(a: u32, b: u32) -> u32 { return max(a, b); }
fn min_u32(a: u32, b: u32) -> u32 { return min(a, b); }
fn relu_u32(x: u32) -> u32 { return x; }

fn u32_from_u32(x: u32) -> u32 { return x; }
fn u32_from_i32(x: i32) -> u32 { return bitcast<u32>(x); }

// Truncates and saturates; NaN gives 0. The built-in cast stops at 2^32 - 256.
fn u32_from_f32(x: f32) -> u32 {
    let bits = bits_of_f32(x);
    // NaN and the negative numbers all have bits above those of infinity.
    return select(select(u32(x), highest_u32(), bits >= 0x4f800000u), 0u, bits > 0x7f800000u);
}
