// Weights colour by alpha, so that what is transparent does not bleed into what is not.
//
// A transparent pixel has the weight FAINT rather than 0. Nothing visible changes, and where all
// is transparent the colours are filtered as they are instead of becoming 0 / 0.

// Sums of RGB are padded to four channels, so one side alone does not tell.
const HAS_ALPHA = CHANNELS % 2u == 0u && OUT_CHANNELS % 2u == 0u;
const FAINT = 0x1p-50f;

fn weighted(pixel: vec4f) -> vec4f {
  if !HAS_ALPHA {
    return pixel;
  }
  let weight = max(pixel.a, FAINT);
  return vec4(pixel.rgb * weight, weight);
}

fn unweighted(sum: vec4f) -> vec4f {
  if !HAS_ALPHA {
    return sum;
  }
  // A filter with negative lobes can leave no weight at all.
  let scale = select(0.0, 1.0 / sum.a, sum.a > FAINT / 2.0);
  return vec4(sum.rgb * scale, select(0.0, sum.a, sum.a > FAINT * 2.0));
}

// `share` of the way from a pixel's colour to another. Sharpening goes backwards from the blur.
fn blended(pixel: vec4f, colour: vec3f, share: f32) -> vec4f {
  var mixed = fma(vec3(share), colour - pixel.rgb, pixel.rgb);
  if BITS == 32u {
    // An infinite sample stays so while it has a share, where the difference would make NaN.
    let exponents = bitcast<vec3u>(pixel.rgb) & vec3(F32_INFINITY | opaque_zero());
    mixed = select(mixed, (1.0 - share) * pixel.rgb, exponents == vec3(F32_INFINITY));
    mixed = select(select(mixed, colour, share == 1.0), pixel.rgb, share == 0.0);
  }
  return vec4(mixed, pixel.a);
}
