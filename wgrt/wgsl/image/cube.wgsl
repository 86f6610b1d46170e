// Looks a colour up in a cube indexed [r, g, b]. S names the table, and `corner_S` reads it.
// A corner stands for `offset + unit * corner`, which lets packed tables hold integers.

fn look_up_S(colour: vec3f) -> vec3f {
  let side = params.side_S;
  let last = f32(side - 1u);
  let position = clamp((colour - params.low_S.rgb) * params.scale_S.rgb, vec3(0.0), vec3(last));
  // Bounded as integers, since a NaN can become any of them.
  let cell = min(bitcast<vec3u>(vec3i(position)), vec3(side - 2u));
  let fraction = position - vec3f(bitcast<vec3i>(cell));
  let stride = vec3(side * side, side, 1u);
  let near = (cell.r * side + cell.g) * side + cell.b;
  var sum: vec3f;
  if TETRAHEDRAL_S {
    // The path to the far corner takes the axis of the largest fraction first, the smallest last.
    let most = max(fraction.r, max(fraction.g, fraction.b));
    let least = min(fraction.r, min(fraction.g, fraction.b));
    let middle = max(min(fraction.r, fraction.g), min(max(fraction.r, fraction.g), fraction.b));
    let first = select(select(stride.b, stride.g, fraction.g == most), stride.r, fraction.r == most);
    let third = select(select(stride.r, stride.g, fraction.g == least), stride.b, fraction.b == least);
    let far = near + stride.r + stride.g + stride.b;
    sum = (1.0 - most) * corner_S(near) + (most - middle) * corner_S(near + first)
      + (middle - least) * corner_S(far - third) + least * corner_S(far);
  } else {
    @unroll for (var corner = 0u; corner < 8u; corner++) {
      const is_far = vec3(corner / 4u == 1u, corner / 2u % 2u == 1u, corner % 2u == 1u);
      let share = select(1.0 - fraction, fraction, is_far);
      let away = select(vec3(0u), stride, is_far);
      sum += share.r * share.g * share.b * corner_S(near + away.r + away.g + away.b);
    }
  }
  return params.offset_S + params.unit_S * sum;
}
