// Takes Hessenberg matrices to Schur form by Francis's QR sweeps. That is triangular, except that a
// real matrix keeps a 2x2 block for each pair of complex eigenvalues.
//
// A sweep chases a bulge down the diagonal, one reflector of three rows at each step. That acts
// from the left and then from the right, and each of a dispatch's `turns` takes SIDES of the two.
// It goes on from where `progress` says that the one before stopped. IN_TEAMS a workgroup has a
// matrix: its first invocation plans each step, and all of them apply it. Otherwise an invocation
// has a matrix to itself.

#import factor/similar
#import factor/shifts
#import factor/reflector
#type T, R
#const THREADS, IN_TEAMS, SIDES, TERMS
#param count, turns, digits
#input work, progress
#output work, progress
#needs PARTS_T, part_T

// All zeros at the start.
struct Progress {
  // How many rows at the bottom have their eigenvalues.
  settled: u32,
  // The first row of the sweep, and how many steps it has made. None is under way if that is zero.
  first: u32,
  made: u32,
  // The sweeps since an eigenvalue was found.
  stalls: u32,
}

struct Step {
  vector: array<T, 3>,
  factor: T,
  // The rows that it reflects, which may be none.
  row: u32,
  rows: u32,
  // Those of the sweep.
  first: u32,
  stop: u32,
}

var<workgroup> planned: Step;
var<private> state: Progress;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  var matrix = workgroup.x + params.origin.x;
  var member = thread;
  if !IN_TEAMS {
    matrix = matrix * THREADS + thread;
    member = 0u;
    if matrix >= params.count { return; }
  }
  let at = 4u * matrix;
  if member == 0u {
    let sweep = vec2(load_progress(at + 1u), load_progress(at + 2u));
    state = Progress(load_progress(at), sweep.x, sweep.y, load_progress(at + 3u));
  }
  var step = Step();
  for (var turn = 0u; turn < params.turns; turn++) {
    // FXC refuses the barriers of a loop whose own counter is compared in a varying branch.
    let first_side = select(0u, (turn + opaque_zero()) % 2u, SIDES == 1u);
    if member == 0u && first_side == 0u { step = next_step(matrix); }
    if IN_TEAMS {
      if member == 0u { planned = step; }
      step = workgroupUniformLoad(&planned);
    }
    if step.stop == 0u { break; }
    @unroll for (var side = 0u; side < SIDES; side++) {
      if step.rows != 0u { apply_step(matrix, member, step, first_side + side == 1u); }
      if IN_TEAMS { storageBarrier(); }
    }
  }
  if member == 0u {
    store_progress(at, state.settled);
    store_progress(at + 1u, state.first);
    store_progress(at + 2u, state.made);
    store_progress(at + 3u, state.stalls);
  }
}

fn binade_in_h(matrix: u32, row: u32, column: u32) -> u32 {
  return binade_T(entry_of_h(matrix, row, column));
}

// The last row before `stop` whose subdiagonal entry is negligible, which is made zero, or else 0.
fn find_split(matrix: u32, stop: u32) -> u32 {
  // At first an entry must be too small to move even a small eigenvalue beside it, as Ahues and
  // Tisseur ask. Where that makes no progress it need only be small beside the diagonal, and in
  // the end beside any entry nearby.
  let is_strict = state.stalls < PATIENCE - 1u;
  let is_lax = state.stalls > 2u * PATIENCE;
  var nearby = 0u;
  var row = stop - 1u;
  for (; row > 0u; row--) {
    let own = binade_in_h(matrix, row, row - 1u);
    let across = binade_in_h(matrix, row - 1u, row);
    let diagonal = vec2(binade_in_h(matrix, row - 1u, row - 1u), binade_in_h(matrix, row, row));
    var beside = max(diagonal.x, diagonal.y);
    let moves_smaller = own + across + params.digits > diagonal.x + diagonal.y;
    let matters = is_strict && beside != 0u && moves_smaller;
    if beside == 0u || is_lax {
      if row > 1u { beside = max(beside, binade_in_h(matrix, row - 1u, row - 2u)); }
      if row + 1u < stop { beside = max(beside, binade_in_h(matrix, row + 1u, row)); }
    }
    if is_lax { nearby = max(nearby, max(beside, across)); }
    if own <= params.digits || (own + params.digits <= max(beside, nearby) && !matters) {
      store_work(place_in_h(matrix, row, row - 1u), T());
      break;
    }
  }
  return row;
}

// Also clears the bulge that the step is for. `stop` is 0 once all eigenvalues are found.
fn next_step(matrix: u32) -> Step {
  let stop = params.size - state.settled;
  var step = Step();
  step.stop = stop;
  if stop == 0u { return step; }
  let is_opening = state.made == 0u;
  if is_opening {
    state.first = find_split(matrix, stop);
    var opening = Opening();
    if stop - state.first > 1u { opening = opening_of(matrix, state.first, stop, state.stalls); }
    if stop - state.first == 1u || opening.is_pair {
      state = Progress(params.size - state.first, 0u, 0u, 0u);
      return step;
    }
    state.stalls++;
    step.vector = opening.column;
  }
  step.first = state.first;
  step.row = state.first + state.made;
  step.rows = min(3u, stop - step.row);
  state.made = select(0u, state.made + 1u, step.rows == 3u);

  let bulge = place_in_h(matrix, step.row, step.row - 1u);
  var vector = step.vector;
  var binade = 0u;
  @unroll for (var n = 0u; n < 3u; n++) {
    if !is_opening && n < step.rows {
      vector[n] = load_work(bulge + n * params.stride);
      store_work(bulge + n * params.stride, T());
    }
    binade = max(binade, binade_T(vector[n]));
  }
  let power = highest_exponent_R() - i32(binade);
  @unroll for (var n = 0u; n < 3u; n++) { vector[n] = times_power_T(vector[n], power); }
  var squares = R();
  @unroll_if_quick for (var n = 0u; n < 3u * PARTS_T; n++) {
    let part = part_T(vector[n % 3u], n / 3u);
    squares = add_R(squares, mul_ordinary_R(part, part));
  }
  let reflector = reflector_of(vector[0], squares, !is_zero_T(vector[1]) | !is_zero_T(vector[2]));
  if !is_opening { store_work(bulge, times_power_T(reflector.image, -power)); }
  step.vector = array(reflector.head, vector[1], vector[2]);
  step.factor = reflector.factor;
  return step;
}

// To columns of H, or to rows of H and then of Z. Eigenvalues alone need only the sweep's block.
fn apply_step(matrix: u32, member: u32, step: Step, is_row: bool) {
  let rows_in_h = min(step.row + 4u, step.stop);
  var first = select(step.row, step.first, is_row);
  var stop = select(step.stop, rows_in_h, is_row);
  if HAS_VECTORS {
    first = select(step.row, 0u, is_row);
    stop = params.size + select(0u, rows_in_h, is_row);
  }
  var vector = step.vector;
  var weight = T();
  var done = 0u;
  var line = first + member;
  // A line takes seven multiply-adds, and a turn TERMS of them.
  while line < stop {
    var start = place_in_h(matrix, step.row, line);
    var apart = params.stride;
    if is_row {
      let is_in_h = line < rows_in_h;
      let in_z = place_in_z(matrix, line - rows_in_h, step.row);
      start = select(in_z, place_in_h(matrix, line, step.row), is_in_h);
      apart = select(params.stride, 1u, is_in_h);
    }
    var entries = array(load_work(start), load_work(start + apart), T());
    if step.rows == 3u { entries[2] = load_work(start + 2u * apart); }
    @unroll for (var own = 0u; own < TERMS; own++) {
      let index = select(done, own, TERMS == 7u);
      let stage = u32(index >= 3u) + u32(index > 3u);
      let n = min(index % 4u, 2u);
      if index == 0u { weight = T(); }
      let term = reflection_term(stage, vector[n], step.factor, entries[n], weight, is_row);
      if stage != UPDATING {
        weight = term;
      } else if n < step.rows {
        store_work(start + n * apart, term);
      }
    }
    done = select(done + 1u, 0u, TERMS == 7u || done == 6u);
    if done == 0u { line += select(1u, THREADS, IN_TEAMS); }
  }
}
