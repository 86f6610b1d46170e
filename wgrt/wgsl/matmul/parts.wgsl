// How the shaders of this folder read a and write c, in c = a @ b.
//
// A part is one matrix of the batch, summed over one slice of the shared axis, whose index is k.
// Results are laid out as [slice][batch][row][column]. `find_columns` and `fetch_b` come from
// matmul/matrix or conv2d/patches, and the planner defines `run_NAME` and `put_run_c`.
//
// Past an edge, the last row or columns are computed again and not stored.

alias Quad = array<T, 4>;

struct Part {
  // Where each matrix starts.
  a: u32,
  b: u32,
  c: u32,
  // The range of k.
  first: u32,
  stop: u32,
}

fn find_part(index: u32) -> Part {
  var slice = 0u;
  if params.part_depth < params.depth { slice = index / params.batches; }
  // Each batch axis is (its length, a's stride in rows, b's stride), innermost first.
  var starts = vec2(0u);
  var rest = index - slice * params.batches;
  for (var axis = 0u; axis < params.outermost; axis++) {
    let outer = rest / params.axes[axis].x;
    starts += (rest - outer * params.axes[axis].x) * params.axes[axis].yz;
    rest = outer;
  }
  starts += rest * params.axes[params.outermost].yz;
  let first = slice * params.part_depth;
  return Part(
    starts.x * params.a_stride,
    starts.y,
    index * params.rows * params.columns,
    first,
    min(first + params.part_depth, params.depth),
  );
}

fn find_row(part: Part, row: u32) -> u32 {
  return part.a + min(row, params.rows - 1u) * params.a_stride;
}

// Four elements from a k inside the row, with zeros past its end.
fn fetch_a(row: u32, k: u32) -> Quad { return run_a(row + k, params.a_stride - k); }

// The columns of b that meet `fetch_a(row, k)[step]`.
fn fetch_step_b(columns: Columns, k: u32, step: u32) -> Quad {
  if RAGGED_DEPTH && step > 0u && k + step >= params.depth { return Quad(); }
  return fetch_b(columns, k + step);
}

fn put(part: Part, row: u32, column: u32, sums: Quad) {
  if row < params.rows && column < params.columns {
    put_run_c(part.c + row * params.columns + column, params.columns - column, sums);
  }
}

fn add_scaled(scale: T, values: Quad, sums: Quad) -> Quad {
  var result = sums;
  @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
    result[lane] = mul_add_T(scale, values[lane], result[lane]);
  }
  return result;
}

fn add_quads(a: Quad, b: Quad) -> Quad {
  var result = a;
  @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
    result[lane] = add_T(result[lane], b[lane]);
  }
  return result;
}
