// For each needle, how many of the `length` sorted keys of x are less than it, or with RIGHT no
// greater. With FINDS it is whether one equals it. An invocation searches for RUN quads of needles.
// The four of a quad go in step, so that their loads overlap.

#type T
#const THREADS, RUN, RIGHT, FINDS
#param quads, length
#input x, needles
#output y
#needs is_less, are_equal

fn comes_before(key: T, needle: T) -> bool {
  if RIGHT { return is_less(needle, key) == 0u; } else { return is_less(key, needle) != 0u; }
}

fn search(needles: array<T, 4>) -> array<u32, 4> {
  // The first key that does not come before a needle is among `width` from here, if there is one.
  var starts = array<u32, 4>();
  for (var width = params.length; width > 1u; width -= width / 2u) {
    @unroll for (var lane = 0u; lane < 4u; lane++) {
      let middle = starts[lane] + width / 2u;
      starts[lane] = select(starts[lane], middle, comes_before(load_x(middle - 1u), needles[lane]));
    }
  }
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    let key = load_x(starts[lane]);
    if FINDS {
      starts[lane] = are_equal(key, needles[lane]);
    } else {
      starts[lane] += u32(comes_before(key, needles[lane]));
    }
  }
  return starts;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = (workgroup.x + params.origin.x) * THREADS * RUN + thread;
  for (var quad = first; quad < min(first + THREADS * RUN, params.quads); quad += THREADS) {
    store4_y(quad, search(load4_needles(quad)));
  }
}
