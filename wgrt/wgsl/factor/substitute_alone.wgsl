// Substitution in which an invocation does all of one strip. With IS_ONE_MATRIX those of a
// workgroup share their matrix, so a software driver loads its triangle once for them all.

#import factor/substitution
#const THREADS, SWAPS, IS_ONE_MATRIX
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
  for (var step = 0u; step < params.tiles; step++) {
    let own = tile_at(step);
    var sums = negated_tile(strip_tile(strip, own));
    for (var earlier = 0u; earlier < step; earlier++) {
      let known = tile_at(earlier);
      sums = plus_product(sums, coefficients(strip, own, known), strip_tile(strip, known));
    }
    solve(strip, own, sums);
  }
}
