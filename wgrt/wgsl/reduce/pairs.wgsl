// Reduces `term(a[row], b[column])` along `length`, for each row of a with each of b. An invocation
// has one row and TILE columns. Its workgroup shares the columns, so all load b at one address.
//
// Values are combined in the order of `reduce/rows` if IN_QUADS, and else of `reduce/columns`.

#type T
#const THREADS, TILE, RUN, IN_QUADS
#param rows, columns, length, row_stride, column_stride
#input a, b, identity
#output y
#needs term, combine

fn empty_totals() -> array<T, TILE> {
  var totals: array<T, TILE>;
  @unroll for (var n = 0u; n < TILE; n++) {
    totals[n] = load_identity(0u);
  }
  return totals;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = (workgroup.x + params.origin.x) * TILE;
  let row = (workgroup.y + params.origin.y) * THREADS + thread;
  let steps = select(params.length, params.length / 4u, IN_QUADS);
  let own_start = min(row, params.rows - 1u) * steps;
  var starts: array<u32, TILE>;
  @unroll for (var n = 0u; n < TILE; n++) {
    starts[n] = min(first + n, params.columns - 1u) * steps;
  }

  var totals = empty_totals();
  for (var start = 0u; start < steps; start += RUN) {
    var subtotals = empty_totals();
    for (var at = start; at < min(start + RUN, steps); at++) {
      if IN_QUADS {
        let a = load4_a(own_start + at);
        @unroll for (var n = 0u; n < TILE; n++) {
          let b = load4_b(starts[n] + at);
          let low = combine(term(a[0], b[0]), term(a[1], b[1]));
          let high = combine(term(a[2], b[2]), term(a[3], b[3]));
          subtotals[n] = combine(subtotals[n], combine(low, high));
        }
      } else {
        let a = load_a(own_start + at);
        @unroll for (var n = 0u; n < TILE; n++) {
          subtotals[n] = combine(subtotals[n], term(a, load_b(starts[n] + at)));
        }
      }
    }
    @unroll for (var n = 0u; n < TILE; n++) {
      totals[n] = combine(totals[n], subtotals[n]);
    }
  }
  @unroll for (var n = 0u; n < TILE; n++) {
    if row < params.rows && first + n < params.columns {
      store_y(row * params.row_stride + (first + n) * params.column_stride, totals[n]);
    }
  }
}
