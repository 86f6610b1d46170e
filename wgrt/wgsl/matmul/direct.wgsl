// c = a @ b for matrices too small to fill a workgroup. Each invocation takes four results of one
// row, and a workgroup runs on across rows and through the batch.

#import matmul/parts

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let quads = (params.columns + 3u) / 4u;
  // Division is slow, and often not needed.
  var line = index;
  if quads > 1u { line = index / quads; }
  if line >= params.parts * params.rows { return; }
  var matrix = 0u;
  if params.parts > 1u { matrix = line / params.rows; }
  let part = find_part(matrix);
  let top = line - matrix * params.rows;
  let left = (index - line * quads) * 4u;

  let row = find_row(part, top);
  let columns = find_columns(part, left);
  var sums = Quad();
  for (var k = part.first; k < part.stop; k += 4u) {
    let along = fetch_a(row, k);
    @unroll for (var step = 0u; step < 4u; step++) {
      sums = add_scaled(along[step], fetch_step_b(columns, k, step), sums);
    }
  }
  put(part, top, left, sums);
}
