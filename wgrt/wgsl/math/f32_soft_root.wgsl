// The square root of an f32, rounded to nearest.
//
// A GPU's own may be several units off. So it is only a first guess, which its exact remainder
// corrects in integers.

#import math/f32

fn sqrt_f32(x: f32) -> f32 {
    let magnitude = magnitude_bits_f32(x);
    let tiny = magnitude < F32_SMALLEST_NORMAL;
    let normal = select(magnitude, bitcast<u32>(lifted_f32(x)), tiny);
    // An even power of two leaves a number from 1 to 4, whose root is found in units of 2^-23.
    let doublings = (normal - F32_ONE) & 0xff000000u;
    let near_one = bitcast<f32>(normal - doublings);
    let inverse = inverseSqrt(near_one);
    let guess = bitcast<u32>(i32(near_one * inverse * 0x1p23f));
    // Remainders are small, so their high bits need not be computed.
    let square = bitcast<u32>(i32(near_one * 0x1p23f)) << 23u;
    let shortfall = f32(bitcast<i32>(square - guess * guess)) * inverse * 0x1p-24f;
    let below = guess + bitcast<u32>(i32(floor(shortfall)));
    let root = below + u32(bitcast<i32>(square - below * below) > bitcast<i32>(below));

    let exponent = (bitcast<i32>(doublings) >> 1u) + select(126 << 23u, 114 << 23u, tiny);
    let is_itself = (magnitude == 0u) | (magnitude >= F32_INFINITY);
    let bits = select(root + bitcast<u32>(exponent), bits_of_f32(x), is_itself);
    return f32_or_nan(bits, bits_of_f32(x) > F32_SIGN);
}
