// Substitution for GPUs, in which each tile of a strip has an invocation. At each step one solves
// its tile, and those after it subtract their terms. A workgroup takes ACROSS strips.

#import factor/substitution
#const THREADS, ACROSS, SWAPS
#param count, steps

// Makes all the swaps at once: gives this tile, and moves its pivots' rows that lie below the rest.
fn swapped_tile(strip: Strip, tile: u32, is_active: bool) -> Tile {
  let height = params.tiles * SIDE;
  var own = Tile();
  var below = Tile();
  var pivots = array<u32, SIDE>();
  if is_active {
    // Where each row, and that of its pivot, comes from.
    var sources = array<vec2u, SIDE>();
    @unroll for (var row = 0u; row < SIDE; row++) {
      pivots[row] = pivot_of(strip, tile * SIDE + row);
      sources[row] = vec2(tile * SIDE + row, pivots[row]);
    }
    for (var undone = 1u; undone <= height; undone++) {
      let upper = vec2(height - undone);
      let lower = vec2(pivot_of(strip, upper.x));
      @unroll for (var row = 0u; row < SIDE; row++) {
        let source = sources[row];
        sources[row] = select(select(source, upper, source == lower), lower, source == upper);
      }
    }
    @unroll for (var row = 0u; row < SIDE; row++) {
      own[row] = run_of_b(row_at(strip, sources[row].x));
      below[row] = run_of_b(row_at(strip, sources[row].y));
    }
  }
  storageBarrier();
  @unroll for (var row = 0u; row < SIDE; row++) {
    // Of the rows with one pivot, each stores the same values.
    if pivots[row] >= height { put_run_in_b(row_at(strip, pivots[row]), below[row]); }
  }
  return own;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let strip = strip_at((workgroup.x + params.origin.x) * ACROSS + thread % ACROSS);
  let turn = thread / ACROSS;
  let own = tile_at(turn);
  let is_active = (strip.matrix < params.count) & (turn < params.tiles);

  var sums = Tile();
  if SWAPS {
    sums = swapped_tile(strip, own, is_active);
  } else {
    if is_active { sums = strip_tile(strip, own); }
  }
  sums = negated_tile(sums);
  for (var done = 0u; done < params.steps; done++) {
    let step = counted(done);
    if is_active & (turn == step) { _ = solve(strip, own, sums); }
    storageBarrier();
    if is_active & (turn > step) {
      let known = tile_at(step);
      sums = plus_product(sums, coefficients(strip, own, known), strip_tile(strip, known));
    }
  }
}
