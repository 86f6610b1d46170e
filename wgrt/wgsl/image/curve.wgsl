// Looks each channel up in a curve, linearly. S names the table, and `sample_S` reads it.

fn look_up_S(colour: vec3f) -> vec3f {
  let last = f32(params.side_S - 1u);
  let position = clamp((colour - params.low_S.rgb) * params.scale_S.rgb, vec3(0.0), vec3(last));
  let row = min(integers(floor(position).rgbb).rgb, vec3(params.side_S - 2u));
  let fraction = position - vec3f(bitcast<vec3i>(row));
  let at = 3u * row + vec3(0u, 1u, 2u);
  let below = vec3(sample_S(at.r), sample_S(at.g), sample_S(at.b));
  let above = vec3(sample_S(at.r + 3u), sample_S(at.g + 3u), sample_S(at.b + 3u));
  return below * (1.0 - fraction) + above * fraction;
}
