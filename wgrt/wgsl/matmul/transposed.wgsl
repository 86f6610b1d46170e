// The operand b of a product, where memory holds its transpose. It is read along k, in blocks of
// four by four that are turned in registers.

#import matmul/parts
#import run_load S=b
#input b

// Where each of four columns starts.
alias Columns = vec4u;

// Where a row of memory starts, which is a column of b.
alias RowOfB = u32;

fn find_column(part: Part, column: u32) -> RowOfB {
  return part.b + min(column, params.columns - 1u) * params.depth;
}

fn find_columns(part: Part, column: u32) -> Columns {
  return part.b + min(column + vec4(0u, 1u, 2u, 3u), vec4(params.columns - 1u)) * params.depth;
}

fn fetch_b(columns: Columns, k: u32) -> Quad {
  let at = columns + k;
  return Quad(load_b(at.x), load_b(at.y), load_b(at.z), load_b(at.w));
}

// From a k inside the matrix, with zeros past its end.
fn fetch_transposed_b(columns: Columns, k: u32) -> array<Quad, 4> {
  var block: array<Quad, 4>;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    let along = run_of_b(columns[lane] + k, params.depth - k);
    @unroll for (var step = 0u; step < 4u; step++) { block[step][lane] = along[step]; }
  }
  return block;
}
