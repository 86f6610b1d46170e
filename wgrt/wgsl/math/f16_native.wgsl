// From the bits of an f16 to an f32, by the device's own conversion.

#import math/bits32

// Exact. The high half of `bits` is ignored.
fn f32_from_f16_bits(bits: u32) -> f32 {
    // Without its sign, which a device may drop from a NaN.
    let wide = bitcast<u32>(unpack2x16float(bits).x) & ~F32_SIGN;
    // Vulkan may flush a subnormal to zero. This is its value, and is nearer zero than any other
    // f16 with that fraction. The last place of 0.5 is that of a subnormal.
    let subnormal = bitcast<f32>(0x3f000000u | (bits & 0x3ffu)) - 0.5;
    let sign = (bits << 16u) & (F32_SIGN | opaque_zero());
    return bitcast<f32>(max(wide, bitcast<u32>(subnormal)) | sign);
}
