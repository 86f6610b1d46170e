// A pass whose radix is up to thousands, and so may be a whole line. A workgroup loads some columns
// into shared memory, and transforms them there in `stages`, each with one of `factors` as its radix.
// All sizes are uniforms, so this one shader serves every length that is made of 2, 3, 5 and 7.

#import fourier/columns
#import fourier/butterflies
#import fourier/odd N=3
#import fourier/odd N=5
#import fourier/odd N=7
#import fourier/stage N=2
#import fourier/stage N=3
#import fourier/stage N=4
#import fourier/stage N=5
#import fourier/stage N=7
#import fourier/stage N=8
#param columns, rows: Divisor, loaded_run: Divisor, stored_run: Divisor
#param stages, factors: array<Divisor>, strides: array<Divisor>

// The loads that an invocation has in flight.
const LOADS = 4u;

// The (column, row) of a tile's element, in the order of memory where `run` columns lie side by side.
fn in_memory_order(index: u32, run: vec4u) -> vec2u {
  let runs = small_quotient(index, run);
  let whole = small_quotient(runs, params.rows);
  return vec2(index - (runs - whole) * run.x, runs - whole * params.radix);
}

// The stages leave a column's results with their digits in reverse.
fn start_of_result(place: u32) -> u32 {
  var start = 0u;
  var rest = place;
  for (var stage = 0u; stage < params.stages; stage++) {
    let higher = small_quotient(rest, params.factors[stage]);
    start += (rest - higher * params.factors[stage].x) * params.strides[stage].x;
    rest = higher;
  }
  return start;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first_column = (workgroup.x + params.origin.x) * params.tile_columns.x;
  for (var first = thread; first < params.tile_size; first += LOADS * THREADS) {
    var values: array<Z, LOADS>;
    var cells: array<u32, LOADS>;
    @unroll for (var n = 0u; n < LOADS; n++) {
      let at = in_memory_order(min(first + n * THREADS, params.tile_size - 1u), params.loaded_run);
      values[n] = element(source_of(min(first_column + at.x, params.columns - 1u)), at.y);
      cells[n] = cell(at.y * params.tile_columns.x + at.x);
    }
    @unroll for (var n = 0u; n < LOADS; n++) {
      if first + n * THREADS < params.tile_size { tile[cells[n]] = values[n]; }
    }
  }
  workgroupBarrier();

  var done = 1u;
  for (var stage = 0u; stage < params.stages; stage++) {
    let stride = params.strides[stage];
    switch params.factors[stage].x {
      case 2u: { stage_2(thread, stride, done); }
      case 3u: { stage_3(thread, stride, done); }
      case 4u: { stage_4(thread, stride, done); }
      case 5u: { stage_5(thread, stride, done); }
      case 7u: { stage_7(thread, stride, done); }
      default: { stage_8(thread, stride, done); }
    }
    done *= params.factors[stage].x;
    workgroupBarrier();
  }

  for (var index = thread; index < params.tile_size; index += THREADS) {
    let at = in_memory_order(index, params.stored_run);
    if first_column + at.x < params.columns {
      let to = destination_of(first_column + at.x);
      put(turned_or_finished(tile[cell(start_of_result(at.y) + at.x)], to, at.y), to, at.y);
    }
  }
}
