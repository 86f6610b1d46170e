// How the shaders of this folder read a and write c, in c = a @ b.
//
// A part is one matrix of the batch, summed over one slice of the shared axis, whose index is k.
// Results are laid out as [slice][batch][row][column], or with C_IS_TRANSPOSED [column][row].
// What reads b comes from matmul/matrix, matmul/transposed or conv2d/patches.
//
// Past an edge, the last row or columns are computed again and not stored.

#import run_load S=a
#import run_store S=c
#type T
#const RAGGED_DEPTH, B_IS_TRANSPOSED, C_IS_TRANSPOSED
#param batches, axes: array<vec4u>, outermost, rows, columns, depth, part_depth, a_stride
#needs Columns, fetch_b, fetch_transposed_b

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

// No condition here depends on uniforms alone. Lavapipe 22 would build those into the shader, and
// compile it again at every dispatch.
fn find_part(index: u32) -> Part {
  var slice = 0u;
  if index >= params.batches { slice = index / params.batches; }
  // Each batch axis is (its length, a's stride, b's stride), innermost first.
  var starts = vec2(0u);
  var rest = index - slice * params.batches;
  for (var axis = 0u; axis < params.outermost + (index & opaque_zero()); axis++) {
    let outer = rest / params.axes[axis].x;
    starts += (rest - outer * params.axes[axis].x) * params.axes[axis].yz;
    rest = outer;
  }
  starts += rest * params.axes[params.outermost].yz;
  let first = slice * params.part_depth;
  return Part(
    starts.x,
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
fn fetch_a(row: u32, k: u32) -> Quad { return run_of_a(row + k, params.a_stride - k); }

// The columns of b that meet each element of `fetch_a(row, k)`.
fn fetch_block_b(columns: Columns, k: u32) -> array<Quad, 4> {
  if B_IS_TRANSPOSED {
    return fetch_transposed_b(columns, k);
  } else {
    var block = array<Quad, 4>();
    @unroll for (var step = 0u; step < 4u; step++) {
      if !RAGGED_DEPTH || step == 0u || k + step < params.depth {
        block[step] = fetch_b(columns, k + step);
      }
    }
    return block;
  }
}

fn put(part: Part, row: u32, column: u32, sums: Quad) {
  if row < params.rows && column < params.columns {
    if C_IS_TRANSPOSED {
      @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
        let at = part.c + (column + lane) * params.rows + row;
        if column + lane < params.columns { store_c(at, sums[lane]); }
      }
    } else {
      put_run_in_c(part.c + row * params.columns + column, params.columns - column, sums);
    }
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
