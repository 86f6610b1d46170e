// c = a @ b with no shared memory. A workgroup takes ROWS rows, and each invocation keeps QUADS
// quads of each row in registers. All invocations read the same elements of a at the same time,
// which costs a software driver one scalar load, and a GPU one broadcast.

#import matmul/parts

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let part = find_part(group.z);
  let top = group.y * ROWS;
  let left = (group.x * QUADS * THREADS + thread) * 4u;

  // Past an edge the last row or quad is computed again, and not stored.
  var rows: array<u32, ROWS>;
  @unroll for (var row = 0u; row < ROWS; row++) {
    rows[row] = part.a + min(top + row, params.rows - 1u) * params.depth;
  }
  var columns: array<u32, QUADS>;
  @unroll for (var quad = 0u; quad < QUADS; quad++) {
    columns[quad] = part.b + min(left + quad * THREADS * 4u, (params.columns - 1u) & ~3u);
  }

  var sums: array<array<array<T, 4>, QUADS>, ROWS>;
  for (var k = 0u; k < part.depth; k += 4u) {
    var across: array<array<array<T, 4>, QUADS>, 4>;
    @unroll for (var step = 0u; step < 4u; step++) {
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        across[step][quad] = four_b(columns[quad] + (k + step) * params.columns);
      }
    }
    @unroll for (var row = 0u; row < ROWS; row++) {
      let down = four_a(rows[row] + k);
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        @unroll for (var lane = 0u; lane < 4u; lane++) {
          var sum = sums[row][quad][lane];
          @unroll for (var step = 0u; step < 4u; step++) {
            sum = mul_add_T(down[step], across[step][quad][lane], sum);
          }
          sums[row][quad][lane] = sum;
        }
      }
    }
  }

  @unroll for (var row = 0u; row < ROWS; row++) {
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      let column = left + quad * THREADS * 4u;
      if top + row < params.rows && column < params.columns {
        store4_c((part.c + (top + row) * params.columns + column) / 4u, sums[row][quad]);
      }
    }
  }
}
