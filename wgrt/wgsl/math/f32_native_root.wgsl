// The square root of an f32 for software drivers, where it is the processor's, rounded to nearest.

#import math/f32

fn sqrt_f32(x: f32) -> f32 {
    let magnitude = magnitude_bits_f32(x);
    let tiny = magnitude < F32_SMALLEST_NORMAL;
    let root = sqrt(fenced_f32(select(abs(x), lifted_f32(x), tiny))) * select(1.0, 0x1p-12f, tiny);
    let is_itself = (magnitude == 0u) | (magnitude >= F32_INFINITY);
    let bits = select(bits_of_f32(root), bits_of_f32(x), is_itself);
    return f32_or_nan(bits, bits_of_f32(x) > F32_SIGN);
}
