// Looks each channel up in the curve S, linearly. The arguments are as in image/cube.

#type S
#needs entry_S

fn linear_S(colour: vec4f, side: u32, low: vec4f, scale: vec4f) -> vec4f {
  let position = clamp((colour.rgb - low.rgb) * scale.rgb, vec3(0.0), vec3(f32(side - 1u)));
  let row = min(integers(floor(position).rgbb).rgb, vec3(side - 2u));
  let fraction = position - vec3f(bitcast<vec3i>(row));
  let at = 3u * row + vec3(0u, 1u, 2u);
  let below = vec3(entry_S(at.r), entry_S(at.g), entry_S(at.b));
  let above = vec3(entry_S(at.r + 3u), entry_S(at.g + 3u), entry_S(at.b + 3u));
  return vec4(below * (1.0 - fraction) + above * fraction, 0.0);
}
