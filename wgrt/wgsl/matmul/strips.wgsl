// c = a @ b with no shared memory. A workgroup takes ROWS rows, and each invocation keeps QUADS
// quads of each of them in registers. All invocations read the same element of a at the same time,
// which costs a software driver one scalar load, and a GPU one broadcast.

#import matmul/parts
#const THREADS, ROWS, QUADS
#needs find_columns

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let part = find_part(group.z);
  let top = group.y * ROWS;
  let left = (group.x * QUADS * THREADS + thread) * 4u;
  if left >= params.columns { return; }
  var columns: array<Columns, QUADS>;
  @unroll for (var quad = 0u; quad < QUADS; quad++) {
    columns[quad] = find_columns(part, left + quad * THREADS * 4u);
  }

  var sums: array<array<Quad, QUADS>, ROWS>;
  for (var k = part.first; k < part.stop; k += 4u) {
    var across: array<array<Quad, 4>, QUADS>;
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      across[quad] = fetch_block_b(columns[quad], k);
    }
    @unroll for (var row = 0u; row < ROWS; row++) {
      let along = fetch_a(find_row(part, top + row), k);
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        @unroll for (var step = 0u; step < 4u; step++) {
          sums[row][quad] = add_scaled(along[step], across[quad][step], sums[row][quad]);
        }
      }
    }
  }

  // Loops that shift the sums down compile the store, and all that is fused to it, only once.
  for (var row = top; row < min(top + ROWS, params.rows); row++) {
    var column = left;
    loop {
      put(part, row, column, sums[0][0]);
      @unroll for (var later = 1u; later < QUADS; later++) { sums[0][later - 1u] = sums[0][later]; }
      column += THREADS * 4u;
      continuing { break if QUADS == 1u || column >= left + QUADS * THREADS * 4u; }
    }
    @unroll for (var later = 1u; later < ROWS; later++) { sums[later - 1u] = sums[later]; }
  }
}
