// Substitution in which an invocation does all of one strip. With IS_ONE_MATRIX those of a
// workgroup share their matrix, so a software driver loads its triangle once for them all.
// It keeps the sums of BAND tiles at a time, so that each solved tile is loaded less often.

#import factor/substitution
#const THREADS, BAND, SWAPS, IS_ONE_MATRIX
#param count

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  let index = group.x * THREADS + thread;
  if IS_ONE_MATRIX {
    if index < params.runs.x { substitute(Strip(group.y, index)); }
  } else {
    if index < params.count * params.runs.x { substitute(strip_at(index)); }
  }
}

fn substitute(strip: Strip) {
  if SWAPS {
    for (var row = 0u; row < params.tiles * SIDE; row++) {
      let other = row_at(strip, pivot_of(strip, row));
      let displaced = run_of_b(row_at(strip, row));
      put_run_in_b(row_at(strip, row), run_of_b(other));
      put_run_in_b(other, displaced);
    }
  }
  for (var first = 0u; first < params.tiles; first += BAND) {
    var sums = array<Tile, BAND>();
    @unroll for (var n = 0u; n < BAND; n++) {
      sums[n] = negated_tile(strip_tile(strip, tile_up_to(first + n)));
    }
    for (var earlier = 0u; earlier < first; earlier++) {
      let known = tile_at(earlier);
      let x = strip_tile(strip, known);
      @unroll for (var n = 0u; n < BAND; n++) {
        sums[n] = plus_product(sums[n], coefficients(strip, tile_up_to(first + n), known), x);
      }
    }
    // The sums move up, so that solving is compiled once.
    let stop = min(first + BAND, params.tiles);
    for (var step = first; step < stop; step++) {
      let known = tile_at(step);
      let x = solve(strip, known, sums[0]);
      @unroll for (var n = 1u; n < BAND; n++) {
        sums[n - 1u] = plus_product(sums[n], coefficients(strip, tile_up_to(step + n), known), x);
      }
    }
  }
}

// Past the end it is the last again, whose sums are not used.
fn tile_up_to(step: u32) -> u32 { return tile_at(min(step, params.tiles - 1u)); }
