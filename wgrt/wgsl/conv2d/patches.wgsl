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

// A tap of one channel: how far it lies from the kernel's corner, in pixels and in memory.
struct RowOfB { right: u32, down: u32, offset: u32 }

fn find_row_of_b(k: u32) -> RowOfB {
  let line = quotient(k, params.taps_x);
  let channel = quotient(line, params.taps_y);
  let right = (k - line * params.taps_x.x) * params.dilation_x;
  let down = (line - channel * params.taps_y.x) * params.dilation_y;
  return RowOfB(right, down, (channel * params.height + down) * params.width + right);
}

// The row at the sum of their two k, by carrying instead of dividing.
fn add_rows_of_b(row: RowOfB, more: RowOfB) -> RowOfB {
  let span = vec2(params.taps_x.x * params.dilation_x, params.taps_y.x * params.dilation_y);
  let ends_line = row.right >= span.x - more.right;
  let down = row.down + select(0u, params.dilation_y, ends_line);
  let ends_channel = down >= span.y - more.down;
  let to_next_line = select(0u, params.dilation_y * params.width - span.x, ends_line);
  let to_next_channel = select(0u, (params.height - span.y) * params.width, ends_channel);
  return RowOfB(
    row.right + more.right - select(0u, span.x, ends_line),
    down + more.down - select(0u, span.y, ends_channel),
    row.offset + more.offset + to_next_line + to_next_channel,
  );
}

// A row that is not needed may lie past the end.
fn fetch_row_of_b(columns: Columns, row: RowOfB, is_needed: bool) -> Quad {
  let is_in_row = columns.x + row.right < vec4(select(0u, params.width, is_needed));
  let is_inside = is_in_row & (columns.y + row.down < vec4(params.height));
  let at = select(vec4(0u), columns.start + row.offset, is_inside);
  var values: Quad;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    values[lane] = select(T(), load_b(at[lane]), is_inside[lane]);
  }
  return values;
}

fn fetch_b(columns: Columns, k: u32) -> Quad {
  return fetch_row_of_b(columns, find_row_of_b(k), true);
}
