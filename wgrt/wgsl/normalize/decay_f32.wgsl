// exp(x) for an x that is not far above 0. NaN gives 0, as does anything under -87.
// The built-in is much the cheapest, and its error grows with |x| as that of x's own rounding does.

fn decay_f32(x: f32) -> f32 { return select(exp(x), 0.0, magnitude_bits_f32(x) > 0x42ae0000u); }
