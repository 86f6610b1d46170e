// c = a @ b with one invocation per result, for matrices too small to fill a tile.

#import matmul/parts

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.results { return; }
  let line = index / params.columns;
  let matrix = line / params.rows;
  let part = find_part(matrix);
  let row = part.a + (line - matrix * params.rows) * params.depth;
  let column = part.b + index - line * params.columns;
  var sum = T();
  for (var k = 0u; k < part.depth; k++) {
    sum = mul_add_T(load_a(row + k), load_b(column + k * params.columns), sum);
  }
  store_c(index, sum);
}
