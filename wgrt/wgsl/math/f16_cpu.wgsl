// From the bits of an f16 to an f32, by a CPU's own instruction. Lavapipe offers f16 only where the
// CPU has one, and it keeps subnormals and the sign of a NaN.

#import math/bits32

// Exact. The high half of `bits` is ignored.
fn f32_from_f16_bits(bits: u32) -> f32 { return unpack2x16float(bits).x; }
