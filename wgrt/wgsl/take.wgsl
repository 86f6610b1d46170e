// y[outer, index, inner] = x[outer, positions[outer, index], inner]. Each invocation makes RUN quads
// of y. With LANES at 4, `inner` is a multiple of 4 and a quad shares one position.
//
// x is the part of a longer axis that starts at `params.first`. A position in another part gives
// zero, and one past `params.whole_length` gives `missing`.

#import lanes S=x
#const THREADS, RUN
#param quads, last, indices: Divisor, inner: Divisor, first, length, whole_length
#input positions, missing
#output y

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = ((workgroup.x + params.origin.x) * THREADS + thread) * RUN;
  let stop = min(first + RUN, params.quads);
  for (var quad = first; quad < stop; quad++) {
    var values = array<T, 4>();
    @unroll for (var group = 0u; group < 4u / LANES; group++) {
      let at = min(4u * quad + group * LANES, params.last);
      let slot = quotient(at, params.inner);
      let position = load_positions(slot);
      let line = quotient(slot, params.indices) * params.length + position - params.first;
      let is_here = position - params.first < params.length;
      // Loading in any case lets the four loads overlap.
      let found = lanes_of_x(select(0u, at + (line - slot) * params.inner.x, is_here));
      let otherwise = select(load_missing(0u), T(), position < params.whole_length);
      @unroll for (var lane = 0u; lane < LANES; lane++) {
        values[group * LANES + lane] = select(otherwise, found[lane], is_here);
      }
    }
    store4_y(quad, values);
  }
}
