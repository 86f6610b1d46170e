// Looks a colour up in a cube indexed [r, g, b]. S names the table.
//
// Both interpolations read whole edges of a cell. `edge_S(at, axis, stride)` gives the corner `at`
// and the next one along `axis`. A corner stands for `offset + unit * corner`.

fn look_up_S(colour: vec3f) -> vec3f {
  let side = params.side_S;
  let last = f32(side - 1u);
  let position = clamp((colour - params.low_S.rgb) * params.scale_S.rgb, vec3(0.0), vec3(last));
  let cell = min(floor(position), vec3(last - 1.0));
  let fraction = position - cell;
  let stride = vec3(side * side, side, 1u);
  let diagonal = stride.r + stride.g + stride.b;
  let index = integers(cell.rgbb);
  // Bounded again, because a NaN may pass through `clamp`.
  let near = min((index.r * side + index.g) * side + index.b, (side - 2u) * diagonal);
  var sum: vec3f;
  if TETRAHEDRAL_S {
    // The path to the far corner takes the axis of the largest fraction first, the smallest last.
    let most = max(fraction.r, max(fraction.g, fraction.b));
    let least = min(fraction.r, min(fraction.g, fraction.b));
    let middle = max(min(fraction.r, fraction.g), min(max(fraction.r, fraction.g), fraction.b));
    let red = vec2(0u, stride.r);
    let green = vec2(1u, stride.g);
    let blue = vec2(2u, stride.b);
    let first = select(select(blue, green, fraction.g == most), red, fraction.r == most);
    let third = select(select(red, green, fraction.g == least), blue, fraction.b == least);
    let opening = edge_S(near, first.x, first.y);
    let closing = edge_S(near + diagonal - third.y, third.x, third.y);
    sum = (1.0 - most) * opening[0];
    sum = fma(vec3(most - middle), opening[1], sum);
    sum = fma(vec3(middle - least), closing[0], sum);
    sum = fma(vec3(least), closing[1], sum);
  } else {
    @unroll for (var number = 0u; number < 4u; number++) {
      const is_far = vec2(number / 2u == 1u, number % 2u == 1u);
      let share = select(1.0 - fraction.rg, fraction.rg, is_far);
      let away = select(vec2(0u), stride.rg, is_far);
      let edge = edge_S(near + away.r + away.g, 2u, 1u);
      sum = fma(vec3(share.r * share.g * (1.0 - fraction.b)), edge[0], sum);
      sum = fma(vec3(share.r * share.g * fraction.b), edge[1], sum);
    }
  }
  return fma(params.unit_S.rgb, sum, vec3(params.offset_S));
}
