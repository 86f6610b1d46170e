// Samples as integers in the same order, which fast-math cannot upset, and back with every bit.
// NaNs of either sign come last. With `reversal` all ones, the order is backwards.

#const HAS_FLOATS
#param reversal

alias Keys = vec4u;

// How many NaNs have the sign bit. Taking it off wraps them around to the top.
const NEGATIVE_NANS = 0x7fffffu;

fn keys_of(pixel: vec4f) -> Keys {
  var keys = bitcast<vec4u>(pixel);
  if HAS_FLOATS {
    let flipped = select(vec4(F32_SIGN), vec4(0xffffffffu), keys >= vec4(F32_SIGN));
    keys = (keys ^ flipped) - NEGATIVE_NANS;
  }
  return keys;
}

fn pixel_of(keys: Keys) -> vec4f {
  var bits = keys;
  if HAS_FLOATS {
    bits += NEGATIVE_NANS;
    bits ^= select(vec4(0xffffffffu), vec4(F32_SIGN), bits >= vec4(F32_SIGN));
  }
  return bitcast<vec4f>(bits);
}

// With these two, one shader finds the least sample or the greatest.
fn extreme_keys_of(pixel: vec4f) -> Keys { return keys_of(pixel) ^ vec4(params.reversal); }
fn extreme_pixel_of(keys: Keys) -> vec4f { return pixel_of(keys ^ vec4(params.reversal)); }

const LAST_KEYS = vec4(0xffffffffu);

fn extreme_quad_of(keys: array<Keys, 4>) -> array<vec4f, 4> {
  var pixels: array<vec4f, 4>;
  @unroll for (var lane = 0u; lane < 4u; lane++) { pixels[lane] = extreme_pixel_of(keys[lane]); }
  return pixels;
}
