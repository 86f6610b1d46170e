// The arithmetic of the kernels that map single pixels.

// Rec. 601 in multiples of 2^-16, for which f32 sums of 8-bit samples are exact, as Pillow's are.
fn luma_u8(pixel: vec4f) -> f32 { return dot(pixel.rgb, vec3(19595.0, 38470.0, 7471.0) / 65536.0); }

// Written so that a grey pixel keeps its value exactly.
fn luma_u16(pixel: vec4f) -> f32 {
  return pixel.g + 0.299 * (pixel.r - pixel.g) + 0.114 * (pixel.b - pixel.g);
}

// Those differences would make NaN of an infinite green.
fn luma_f32(pixel: vec4f) -> f32 {
  let plain = dot(pixel.rgb, vec3(0.299, 0.587, 0.114));
  return select(plain, luma_u16(pixel), is_finite_f32(pixel.g));
}

// `strength` of the way from a pixel to a table's colour, whose white is 1.
fn graded(pixel: vec4f, colour: vec4f, strength: f32, peak: f32) -> vec4f {
  return vec4(fma(vec3(strength * peak), colour.rgb, (1.0 - strength) * pixel.rgb), pixel.a);
}

// At full strength an infinite sample has the table's edge alone, and 0 * infinity would be NaN.
fn graded_floats(pixel: vec4f, colour: vec4f, strength: f32, peak: f32) -> vec4f {
  let magnitudes = bitcast<vec3u>(pixel.rgb) & vec3(~F32_SIGN | opaque_zero());
  let is_dropped = vec3(strength == 1.0) & (magnitudes == vec3(F32_INFINITY));
  return graded(vec4(select(pixel.rgb, vec3(0.0), is_dropped), pixel.a), colour, strength, peak);
}

// Samples over their peak, correctly rounded. 1 / 65535 is 2^-16 + 2^-32 + 2^-48 and so on.
fn floats_from_levels(pixel: vec4f, peak: f32) -> vec4f {
  let nearly = pixel * (select(1.0, 257.0, peak == 255.0) * 0x1p-16f);
  // Unfenced, some compilers would make one rounded factor of it all.
  return nearly + fenced_pixel(nearly * 0x1.0001p-16f);
}

fn without_nans(pixel: vec4f) -> vec4f {
  let bits = bitcast<vec4u>(pixel) | vec4(opaque_zero());
  return bitcast<vec4f>(select(bits, vec4(0u), (bits & vec4(~F32_SIGN)) > vec4(F32_INFINITY)));
}

// Of a result's colour, the share that is an overlay's, given its alpha and the base's from 0 to 1.
fn colour_share(above: f32, below: f32) -> f32 {
  let seen_below = fenced_f32(below * (1.0 - above));
  return select(above / (above + seen_below), 1.0, seen_below == 0.0);
}
