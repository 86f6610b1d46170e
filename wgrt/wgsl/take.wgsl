// y[outer, index, inner] = x[outer, positions[outer, index], inner]. Each invocation makes RUN quads of y.
// With LANES at 4, `inner` is a multiple of 4 and a quad shares one position.
//
// Only the elements of x from `params.first`, `params.count` of them, are bound. For any other, and
// for a position out of range, y gets `otherwise`. The planner defines that and `load_lanes`.

#import quotient

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = params.first_quad + ((workgroup.x + params.origin.x) * THREADS + thread) * RUN;
  let stop = min(first + RUN, params.stop_quad);
  for (var quad = first; quad < stop; quad++) {
    var values = otherwise(quad);
    @unroll for (var group = 0u; group < 4u / LANES; group++) {
      let at = min(4u * quad + group * LANES, params.last);
      let slot = quotient(at, params.inner);
      let position = load_positions(slot);
      let line = quotient(slot, params.indices) * params.length + position;
      let source = at + (line - slot) * params.inner.x;
      // Loading in any case lets the four loads overlap.
      let is_bound = (position < params.length) & (source - params.first < params.count);
      let found = load_lanes(select(params.first, source, is_bound));
      @unroll for (var lane = 0u; lane < LANES; lane++) {
        values[group * LANES + lane] = select(values[group * LANES + lane], found[lane], is_bound);
      }
    }
    store4_y(quad, values);
  }
}
