// c = a @ b for matrices too small to fill a workgroup. Each invocation takes ROWS rows of four
// results, and a workgroup runs on down the matrix and through the batch.
// IN_SINGLE_STEPS is for a type so wide that four rows of b would fill a GPU's registers.

#import matmul/parts
#const THREADS, ROWS, IN_SINGLE_STEPS
#param quads: Divisor, bands: Divisor, parts
#input a
#needs find_columns

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  // A band is ROWS rows of one matrix.
  let band = quotient(index, params.quads);
  let matrix = quotient(band, params.bands);
  if matrix >= params.parts { return; }
  let part = find_part(matrix);
  let top = (band - matrix * params.bands.x) * ROWS;
  let left = (index - band * params.quads.x) * 4u;

  let columns = find_columns(part, left);
  var sums: array<Quad, ROWS>;
  if IN_SINGLE_STEPS {
    for (var k = part.first; k < part.stop; k++) {
      let across = fetch_b(columns, k);
      @unroll for (var row = 0u; row < ROWS; row++) {
        sums[row] = add_scaled(load_a(find_row(part, top + row) + k), across, sums[row]);
      }
    }
  } else {
    for (var k = part.first; k < part.stop; k += 4u) {
      let across = fetch_block_b(columns, k);
      @unroll for (var row = 0u; row < ROWS; row++) {
        let along = fetch_a(find_row(part, top + row), k);
        @unroll_if_quick for (var step = 0u; step < 4u; step++) {
          sums[row] = add_scaled(along[step], across[step], sums[row]);
        }
      }
    }
  }
  @unroll for (var row = 0u; row < ROWS; row++) { put(part, top + row, left, sums[row]); }
}
