// As normalize/scale_f32.

fn exponent_bits_F64(x: F64) -> u32 { return biased_exponent_F64(x); }
fn power_of_F64(exponent_bits: u32) -> i32 { return min(i32(exponent_bits) - 1023, 1022); }
fn shrinking_F64(power: i32) -> F64 { return power_of_two_F64(-min(power, 1023)); }

fn ratio(a: F64, b: F64) -> F64 { return div_F64(a, b); }
