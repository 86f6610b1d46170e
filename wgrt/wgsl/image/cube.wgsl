// Looks a colour up in the cube S, indexed [r, g, b], which starts at `low` and has `scale` cells
// for each unit of colour. Both interpolations read whole edges of a cell: `edge_S(at, axis,
// stride)` gives the corner `at` and the next one along `axis`.

#type S
#needs edge_S

struct Cell_S { near: u32, stride: vec3u, fraction: vec3f }

fn cell_of_S(colour: vec4f, side: u32, low: vec4f, scale: vec4f) -> Cell_S {
  let last = f32(side - 1u);
  let position = clamp((colour.rgb - low.rgb) * scale.rgb, vec3(0.0), vec3(last));
  let cell = min(floor(position), vec3(last - 1.0));
  let stride = vec3(side * side, side, 1u);
  let index = integers(cell.rgbb);
  // Bounded again, because a NaN may pass through `clamp`.
  let far = (side - 2u) * (stride.r + stride.g + stride.b);
  return Cell_S(min((index.r * side + index.g) * side + index.b, far), stride, position - cell);
}

// The path to the far corner takes the axis of the largest fraction first, the smallest last.
fn tetrahedral_S(colour: vec4f, side: u32, low: vec4f, scale: vec4f) -> vec4f {
  let cell = cell_of_S(colour, side, low, scale);
  let fraction = cell.fraction;
  let most = max(fraction.r, max(fraction.g, fraction.b));
  let least = min(fraction.r, min(fraction.g, fraction.b));
  let middle = max(min(fraction.r, fraction.g), min(max(fraction.r, fraction.g), fraction.b));
  let red = vec2(0u, cell.stride.r);
  let green = vec2(1u, cell.stride.g);
  let blue = vec2(2u, cell.stride.b);
  let first = select(select(blue, green, fraction.g == most), red, fraction.r == most);
  let third = select(select(red, green, fraction.g == least), blue, fraction.b == least);
  let opening = edge_S(cell.near, first.x, first.y);
  let closing = edge_S(cell.near + red.y + green.y + blue.y - third.y, third.x, third.y);
  var sum = (1.0 - most) * opening[0];
  sum = fma(vec3(most - middle), opening[1], sum);
  sum = fma(vec3(middle - least), closing[0], sum);
  return vec4(fma(vec3(least), closing[1], sum), 0.0);
}

fn trilinear_S(colour: vec4f, side: u32, low: vec4f, scale: vec4f) -> vec4f {
  let cell = cell_of_S(colour, side, low, scale);
  let fraction = cell.fraction;
  var sum = vec3f();
  @unroll for (var number = 0u; number < 4u; number++) {
    const is_far = vec2(number / 2u == 1u, number % 2u == 1u);
    let share = select(1.0 - fraction.rg, fraction.rg, is_far);
    let away = select(vec2(0u), cell.stride.rg, is_far);
    let edge = edge_S(cell.near + away.r + away.g, 2u, 1u);
    sum = fma(vec3(share.r * share.g * (1.0 - fraction.b)), edge[0], sum);
    sum = fma(vec3(share.r * share.g * fraction.b), edge[1], sum);
  }
  return vec4(sum, 0.0);
}
