// F64 for devices with the shader-f64 feature. It also needs shader-int64, to reach the bits.
// Some drivers flush its subnormals to zero in arithmetic; comparisons and casts keep them.

#import math/f64_bits

alias F64 = f64;

fn words_of_F64(x: F64) -> vec2<u32> {
    let bits = bitcast<u64>(x);
    return vec2(u32(bits), u32(bits >> 32u));
}
fn F64_from_words(words: vec2<u32>) -> F64 {
    return bitcast<f64>(u64(words.x) | (u64(words.y) << 32u));
}

// As `fenced_f32` and `unlike_f32`.
fn fenced_F64(x: F64) -> F64 { return bitcast<f64>(bitcast<u64>(x) | u64(opaque_zero())); }
fn unlike_F64(x: F64) -> F64 { return bitcast<f64>(bitcast<u64>(x) ^ u64(opaque_zero())); }

fn add_F64(a: F64, b: F64) -> F64 { return a + b; }
fn sub_F64(a: F64, b: F64) -> F64 { return a - unlike_F64(b); }
fn mul_F64(a: F64, b: F64) -> F64 { return a * b; }
fn mul_ordinary_F64(a: F64, b: F64) -> F64 { return a * b; }
fn mul_add_F64(a: F64, b: F64, c: F64) -> F64 { return a * b + c; }
