// The operand b of a product that is a convolution: column j holds all that the kernel covers at
// output pixel j, so k counts (channel, tap row, tap column). It is read straight from the image.

// Four output pixels. Coordinates in the padding above or to the left wrap around, and so fail
// the same test as those below or to the right.
struct Columns { x: vec4u, y: vec4u, start: vec4u }

fn find_columns(part: Part, column: u32) -> Columns {
  let pixels = min(column + vec4(0u, 1u, 2u, 3u), vec4(params.columns - 1u));
  let rows = pixels / params.out_width;
  let x = (pixels - rows * params.out_width) * params.stride_x - params.left;
  let y = rows * params.stride_y - params.top;
  return Columns(x, y, part.b + y * params.width + x);
}

fn fetch_b(columns: Columns, k: u32) -> Quad {
  let line = k / params.taps_x;
  let channel = line / params.taps_y;
  let right = (k - line * params.taps_x) * params.dilation_x;
  let down = (line - channel * params.taps_y) * params.dilation_y;
  let offset = (channel * params.height + down) * params.width + right;
  var values: Quad;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    let is_inside = (columns.x[lane] + right < params.width) & (columns.y[lane] + down < params.height);
    values[lane] = select(T(), load_b(select(0u, columns.start[lane] + offset, is_inside)), is_inside);
  }
  return values;
}
