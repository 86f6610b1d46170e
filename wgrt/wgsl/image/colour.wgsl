// The arithmetic of `grayscale`, and the last step of `lut`.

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
