// The operand b of a product that is a convolution: column j holds all that the kernel covers at
// output pixel j, so k counts (channel, tap row, tap column). It is read straight from the image.

#import matmul/parts
#param height, width, out_width: Divisor, taps_x: Divisor, taps_y: Divisor
#param stride_x, stride_y, dilation_x, dilation_y, left, top
#input b

// Four output pixels. Coordinates in the padding above or to the left wrap around, and so fail
// the same test as those below or to the right.
struct Columns { x: vec4u, y: vec4u, start: vec4u }

fn find_columns(part: Part, column: u32) -> Columns {
  var columns: Columns;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    let pixel = min(column + lane, params.columns - 1u);
    let row = quotient(pixel, params.out_width);
    columns.x[lane] = (pixel - row * params.out_width.x) * params.stride_x - params.left;
    columns.y[lane] = row * params.stride_y - params.top;
  }
  columns.start = part.b + columns.y * params.width + columns.x;
  return columns;
}

fn fetch_b(columns: Columns, k: u32) -> Quad {
  let line = quotient(k, params.taps_x);
  let channel = quotient(line, params.taps_y);
  let right = (k - line * params.taps_x.x) * params.dilation_x;
  let down = (line - channel * params.taps_y.x) * params.dilation_y;
  let offset = (channel * params.height + down) * params.width + right;
  let is_in_row = columns.x + right < vec4(params.width);
  let is_inside = is_in_row & (columns.y + down < vec4(params.height));
  let at = select(vec4(0u), columns.start + offset, is_inside);
  var values: Quad;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    values[lane] = select(T(), load_b(at[lane]), is_inside[lane]);
  }
  return values;
}
