// C64: the bits of a real and an imaginary f32, so that moving one changes none of them.

#import math/f32
#import math/complex T=C64 R=f32 L=unroll

alias C64 = vec2<u32>;

fn C64_from_parts(re: f32, im: f32) -> C64 { return C64(bits_of_f32(re), bits_of_f32(im)); }
fn real_C64(z: C64) -> f32 { return bitcast<f32>(z.x); }
fn imag_C64(z: C64) -> f32 { return bitcast<f32>(z.y); }

fn swap_parts_C64(z: C64) -> C64 { return z.yx; }
fn sign_bits_C64() -> C64 { return C64(F32_SIGN); }
fn imag_sign_bit_C64() -> C64 { return C64(0u, F32_SIGN); }
