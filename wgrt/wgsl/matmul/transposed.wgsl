// The operand b of a product, where memory holds its transpose. It is read along k, in blocks of
// four by four that are turned in registers.

#import matmul/parts
#import run_load S=b

// Where each of four columns starts.
alias Columns = vec4u;

fn find_columns(part: Part, column: u32) -> Columns {
  return part.b + min(column + vec4(0u, 1u, 2u, 3u), vec4(params.columns - 1u)) * params.depth;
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
