// Keys: unsigned integers that are in the order of the floats whose bits they are made of. Both
// zeros have one key, and so have all NaNs, which come last. `flip` is the sign bit for a
// descending order, and otherwise zero.

#import math/words

// The high word of a NaN's key. Those of complex numbers with one NaN part lie just under it.
const NAN_KEY = 0xffffffffu;
const NAN_REAL_KEY = NAN_KEY - 1u;
const NAN_IMAG_KEY = NAN_KEY - 2u;
const ZERO_KEY = 0x80000000u;

// The keys of f16 values are in order by their low 16 bits alone, which saves a radix sort passes.
fn narrow_float_key(bits: u32, sign: u32, infinity: u32, flip: u32) -> u32 {
  let magnitude = bits & ~sign;
  let key = select(sign + magnitude, sign - magnitude, ((bits ^ flip) & sign) != 0u);
  return select(key, NAN_KEY, magnitude > infinity);
}

fn wide_float_key(bits: vec2u, flip: u32) -> vec2u {
  let magnitude = vec2(bits.x, bits.y & ~F64_SIGN);
  let key = neg_words_if(magnitude, (bits.y ^ flip) >= F64_SIGN) + vec2(0u, ZERO_KEY);
  return select(key, vec2(NAN_KEY), less_words(vec2(0u, 0x7ff00000u), magnitude));
}

fn key_of_f16(bits: u32, flip: u32) -> u32 {
  return narrow_float_key(bits, 0x8000u, 0x7c00u, flip);
}
fn key_of_f32(bits: u32, flip: u32) -> u32 {
  return narrow_float_key(bits, F32_SIGN, F32_INFINITY, flip);
}
fn key_of_f64(bits: U64, flip: u32) -> U64 {
  return U64_from_words(wide_float_key(words_of_U64(bits), flip));
}

// As in NumPy: by real and then imaginary part, followed by x + NaNj, NaN + yj and NaN + NaNj.
fn key_of_c64(bits: U64, flip: u32) -> U64 {
  let real = key_of_f32(words_of_U64(bits).x, flip);
  let imag = key_of_f32(words_of_U64(bits).y, flip);
  let with_real = select(vec2(imag, real), vec2(real, NAN_IMAG_KEY), imag == NAN_KEY);
  return U64_from_words(select(with_real, vec2(imag, NAN_REAL_KEY), real == NAN_KEY));
}

fn key_of_c128(bits: vec4u, flip: u32) -> vec4u {
  let real = wide_float_key(bits.xy, flip);
  let imag = wide_float_key(bits.zw, flip);
  let with_real = select(vec4(imag, real), vec4(real, 0u, NAN_IMAG_KEY), imag.y == NAN_KEY);
  return select(with_real, vec4(imag, 0u, NAN_REAL_KEY), real.y == NAN_KEY);
}

fn less_keys_u32(a: u32, b: u32) -> bool { return a < b; }
fn less_keys_U64(a: U64, b: U64) -> bool { return less_U64(a, b); }
fn less_keys_C128(a: vec4u, b: vec4u) -> bool {
  return less_words(a.zw, b.zw) | (all(a.zw == b.zw) & less_words(a.xy, b.xy));
}

fn is_nan_key_u32(key: u32) -> bool { return key >= NAN_IMAG_KEY; }
fn is_nan_key_U64(key: U64) -> bool { return words_of_U64(key).y >= NAN_IMAG_KEY; }
fn is_nan_key_C128(key: vec4u) -> bool { return key.w >= NAN_IMAG_KEY; }
