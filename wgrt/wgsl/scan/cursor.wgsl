// Scans quad after quad of x. Its rows lie end to end and may start anywhere in a quad, so every
// load and store is a whole one, however short or odd the rows are.
//
// Each value of x is the total of `unit` elements, or of those after the last start of a row among
// them. Rows have `length` elements, and `stride` is `unit % length`. x begins `skipped` elements
// into one. Without IN_ROWS there is a single row.

#type T
#const IN_ROWS, IN_RUNS
#param length: Divisor, unit, stride, skipped, is_exclusive
#input identity
#needs combine

// The total so far is `latest`. With IN_RUNS it is `before` combined with a short `run`, so that a
// sum's rounding errors do not pile up. The next value begins at `place` in its row.
struct Cursor { before: T, run: T, latest: T, place: u32, has_restarted: bool }

var<private> cursor: Cursor;

fn place_of(quad: u32) -> u32 {
  let element = params.skipped + 4u * quad * params.unit;
  return element - quotient(element, params.length) * params.length.x;
}

fn start_at(quad: u32, before: T) {
  cursor = Cursor(before, load_identity(0u), before, place_of(quad), false);
}

fn end_run() {
  cursor.before = cursor.latest;
  cursor.run = load_identity(0u);
}

fn scanned(values: array<T, 4>) -> array<T, 4> {
  var results = array<T, 4>();
  @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
    var earlier = cursor.latest;
    if IN_ROWS {
      let is_first = cursor.place == 0u;
      let restarts = is_first | (cursor.place + params.unit > params.length.x);
      let next = cursor.place + params.stride;
      earlier = select(earlier, load_identity(0u), is_first);
      cursor.latest = select(cursor.latest, load_identity(0u), restarts);
      cursor.before = select(cursor.before, load_identity(0u), restarts);
      cursor.run = select(cursor.run, load_identity(0u), restarts);
      cursor.place = min(next, next - params.length.x);
      cursor.has_restarted |= restarts;
    }
    if IN_RUNS {
      cursor.run = combine(cursor.run, values[lane]);
      cursor.latest = combine(cursor.before, cursor.run);
    } else {
      cursor.latest = combine(cursor.latest, values[lane]);
    }
    results[lane] = select(cursor.latest, earlier, params.is_exclusive != 0u);
  }
  return results;
}
