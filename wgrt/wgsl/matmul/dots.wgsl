// c = a @ b where b has few columns, or IS_VECTOR. A team of TEAM invocations takes ROWS rows and
// QUADS quads of columns. Its members take quads of k in turn, so that on a GPU they read
// neighbouring addresses, and then add their sums with matmul/team. A software driver does best
// with teams of one, which all read the same element of b at the same time.

#import matmul/parts
#import matmul/team
#const ROWS, QUADS, IS_VECTOR, HAS_TEAMS
#needs find_columns, run_of_b

const TEAMS = THREADS / TEAM;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let part = find_part(group.z);
  let top = (group.y * TEAMS + thread / TEAM) * ROWS;
  let left = group.x * QUADS * 4u;
  let stop = select(0u, part.stop, top < params.rows);

  var sums: array<array<Quad, QUADS>, ROWS>;
  for (var k = part.first + thread % TEAM * 4u; k < stop; k += TEAM * 4u) {
    var across: array<array<Quad, 4>, QUADS>;
    if IS_VECTOR {
      across[0][0] = run_of_b(part.b + k, params.depth - k);
    } else {
      @unroll for (var quad = 0u; quad < QUADS; quad++) {
        across[quad] = fetch_block_b(find_columns(part, left + 4u * quad), k);
      }
    }
    @unroll for (var row = 0u; row < ROWS; row++) {
      let along = fetch_a(find_row(part, top + row), k);
      @unroll_if_quick for (var step = 0u; step < 4u; step++) {
        if IS_VECTOR {
          sums[row][0][step] = mul_add_T(along[step], across[0][0][step], sums[row][0][step]);
        } else {
          @unroll for (var quad = 0u; quad < QUADS; quad++) {
            sums[row][quad] = add_scaled(along[step], across[quad][step], sums[row][quad]);
          }
        }
      }
    }
  }

  // A loop that shifts the rows up compiles the store, and all that is fused to it, only once.
  for (var row = 0u; row < ROWS; row++) {
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      var total = sums[0][quad];
      if HAS_TEAMS { total = team_total(total, thread); }
      if IS_VECTOR { total[0] = add_T(add_T(total[0], total[1]), add_T(total[2], total[3])); }
      if thread % TEAM == 0u { put(part, top + row, left + 4u * quad, total); }
    }
    @unroll for (var later = 1u; later < ROWS; later++) { sums[later - 1u] = sums[later]; }
  }
}
