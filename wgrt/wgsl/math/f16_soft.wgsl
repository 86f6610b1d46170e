// From the bits of an f16 to an f32, with no device feature.

#import math/bits32

// Exact. The high half of `bits` is ignored.
fn f32_from_f16_bits(bits: u32) -> f32 {
    let magnitude = bits & 0x7fffu;
    let rebias = select(112u << 23u, 224u << 23u, magnitude >= 0x7c00u);
    let subnormal = bitcast<u32>(f32(magnitude) * 0x1p-24f);
    let wide = select((magnitude << 13u) + rebias, subnormal, magnitude < 0x400u);
    return f32_from_bits(wide | ((bits & 0x8000u) << 16u));
}
