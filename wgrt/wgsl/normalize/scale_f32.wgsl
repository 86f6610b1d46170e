// Scaling of f32 by powers of two, which is exact.

fn exponent_bits_f32(x: f32) -> u32 { return bitcast<u32>(x) & F32_INFINITY; }
// Kept to where 2^-power is a normal number.
fn power_of_f32(exponent_bits: u32) -> i32 { return min(i32(exponent_bits >> 23u) - 127, 126); }
// 2^-power, or zero where that is too small.
fn shrinking_f32(power: i32) -> f32 { return bitcast<f32>(max(127 - power, 0) << 23u); }

fn ratio(a: f32, b: f32) -> f32 { return a / b; }
