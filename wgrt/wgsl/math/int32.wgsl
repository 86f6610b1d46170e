// i32 and u32, and the casts to them from 32-bit types.

#import math/bits32
#import math/integer T=i32 U=u32 W=32
#import math/integer T=u32 U=u32 W=32
#import math/integer_functions T=i32
#import math/integer_functions T=u32

fn lowest_i32() -> i32 { return -0x7fffffff - 1; }
fn lowest_u32() -> u32 { return 0u; }

fn unsigned_quotient_u32(a: u32, b: u32) -> u32 { return a / b; }
fn unsigned_quotient_i32(a: i32, b: i32) -> i32 {
    return bitcast<i32>(bitcast<u32>(a) / bitcast<u32>(b));
}

fn i32_from_i32(x: i32) -> i32 { return x; }
fn u32_from_u32(x: u32) -> u32 { return x; }
fn i32_from_u32(x: u32) -> i32 { return bitcast<i32>(x); }
fn u32_from_i32(x: i32) -> u32 { return bitcast<u32>(x); }

// These truncate and saturate, and NaN gives 0. The built-in casts stop short of the highest value.
fn i32_from_f32(x: f32) -> i32 {
    let bits = bits_of_f32(x);
    let magnitude = bits & 0x7fffffffu;
    let limit = select(highest_i32(), lowest_i32(), bits != magnitude);
    return select(select(i32(x), limit, magnitude >= 0x4f000000u), 0, magnitude > 0x7f800000u);
}

fn u32_from_f32(x: f32) -> u32 {
    let bits = bits_of_f32(x);
    // NaN and the negative numbers all have bits above those of infinity.
    return select(select(u32(x), highest_u32(), bits >= 0x4f800000u), 0u, bits > 0x7f800000u);
}
