// c = a @ b for GPUs, where a has so few rows that its results alone would leave most cores idle.
// A workgroup is TEAM layers of APART invocations. Each layer takes the same ROWS rows of APART
// quads. The layers take quads of k in turn, and then add their sums with matmul/team.

#import matmul/parts
#import matmul/team
#const ROWS
#needs find_columns

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let part = find_part(group.z);
  let top = group.y * ROWS;
  let left = (group.x * APART + thread % APART) * 4u;
  let layer = thread / APART;
  let columns = find_columns(part, left);

  var sums: array<Quad, ROWS>;
  for (var k = part.first + 4u * layer; k < part.stop; k += 4u * TEAM) {
    let across = fetch_block_b(columns, k);
    @unroll for (var row = 0u; row < ROWS; row++) {
      let along = fetch_a(find_row(part, top + row), k);
      @unroll for (var step = 0u; step < 4u; step++) {
        sums[row] = add_scaled(along[step], across[step], sums[row]);
      }
    }
  }

  // A loop that shifts the rows up compiles the store, and all that is fused to it, only once.
  for (var row = top; row < min(top + ROWS, params.rows); row++) {
    let total = team_total(sums[0], thread);
    if layer == 0u { put(part, row, left, total); }
    @unroll for (var later = 1u; later < ROWS; later++) { sums[later - 1u] = sums[later]; }
  }
}
