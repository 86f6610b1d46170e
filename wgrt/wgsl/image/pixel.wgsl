// What formulas and filters do with one pixel: (red, green, blue, alpha) or (grey, 0, 0, alpha).

// One pixel's bits, from bit 0.
alias Raw = vec4u;

// The weight of a transparent pixel. Nothing visible changes, and where all is transparent the
// colours are filtered as they are instead of becoming 0 / 0.
const FAINT = 0x1p-50f;

// These two give a pixel as it would be read back after being written.
fn rounded_pixel(pixel: vec4f, peak: f32) -> vec4f {
  return clamp(floor(pixel + 0.5), vec4(0.0), vec4(peak));
}
fn fenced_pixel(pixel: vec4f) -> vec4f {
  return bitcast<vec4f>(bitcast<vec4u>(pixel) | vec4(opaque_zero()));
}

// Whole numbers below 2^16 as integers. Adding 2^23 leaves them in the low bits, which on lavapipe
// is many times faster than a conversion. A NaN gives some number in the same range.
fn integers(whole: vec4f) -> vec4u { return bitcast<vec4u>(whole + 0x1p23f) & vec4(0xffffu); }

// The 32 bits that start at bit `shift` of `low`.
fn funnel(low: u32, high: u32, shift: u32) -> u32 {
  return (low >> shift) | ((high << 1u) << (31u - shift));
}

fn exponents_of(pixel: vec4f) -> vec4u {
  return bitcast<vec4u>(pixel) & vec4(F32_INFINITY | opaque_zero());
}

// `pixel` with `sizes` for its colour's magnitudes. Only floats, whose peak is 1, can be special.
fn with_magnitudes(pixel: vec4f, sizes: vec3f, peak: f32) -> vec4f {
  let bits = bitcast<vec3u>(pixel.rgb);
  let is_special = vec3(peak == 1.0) & (exponents_of(pixel).rgb == vec3(F32_INFINITY));
  let signed_sizes = bitcast<vec3u>(sizes) | (bits & vec3(F32_SIGN));
  return vec4(bitcast<vec3f>(select(signed_sizes, bits, is_special)), pixel.a);
}

// sRGB's curve, on a scale from 0 to `peak`. It is mirrored below zero, and alpha is kept.
fn linear_from_srgb(pixel: vec4f, peak: f32) -> vec4f {
  let size = abs(pixel.rgb);
  let curve = exp2(2.4 * log2(fma(size, vec3(1.0 / (1.055 * peak)), vec3(0.055 / 1.055))));
  let is_dark = size <= vec3(0.04045 * peak);
  return with_magnitudes(pixel, select(curve * peak, size * (1.0 / 12.92), is_dark), peak);
}

fn srgb_from_linear(pixel: vec4f, peak: f32) -> vec4f {
  let size = abs(pixel.rgb);
  let root = exp2(log2(max(size * (1.0 / peak), vec3(0.003))) * (1.0 / 2.4));
  // Written so that white stays exactly white.
  let curve = fma(root - 1.0, vec3(1.055 * peak), vec3(peak));
  return with_magnitudes(pixel, select(curve, size * 12.92, size <= vec3(0.0031308 * peak)), peak);
}

// Weights colour by alpha, so that what is transparent does not bleed into what is not.
fn weighted(pixel: vec4f) -> vec4f {
  let weight = max(pixel.a, FAINT);
  return vec4(pixel.rgb * weight, weight);
}

fn unweighted(sum: vec4f) -> vec4f {
  // A filter with negative lobes can leave no weight at all.
  let scale = select(0.0, 1.0 / sum.a, sum.a > FAINT / 2.0);
  return vec4(sum.rgb * scale, select(0.0, sum.a, sum.a > FAINT * 2.0));
}

// `share` of the way from a pixel's colour to another. Sharpening goes backwards from the blur.
fn blended(pixel: vec4f, other: vec4f, share: f32) -> vec4f {
  return vec4(fma(vec3(share), other.rgb - pixel.rgb, pixel.rgb), pixel.a);
}

// An infinite sample stays so while it has a share, where the difference would make NaN.
fn blended_floats(pixel: vec4f, other: vec4f, share: f32) -> vec4f {
  let is_special = exponents_of(pixel).rgb == vec3(F32_INFINITY);
  let mixed = select(blended(pixel, other, share).rgb, (1.0 - share) * pixel.rgb, is_special);
  return vec4(select(select(mixed, other.rgb, share == 1.0), pixel.rgb, share == 0.0), pixel.a);
}
