// A strided copy that fills all of its target in order. Each invocation takes RUN quads in a row,
// loading their elements one by one and storing them whole.

#import layout/walk

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = ((workgroup.x + params.origin.x) * THREADS + thread) * RUN;
  let stop = min(first + RUN, params.count);
  var walk = walk_from(4u * first);
  for (var quad = first; quad < stop; quad++) {
    var values: array<T, 4>;
    @unroll for (var lane = 0u; lane < 4u; lane++) {
      values[lane] = load_x(walk.at.x);
      advance(&walk);
    }
    store4_y(quad, values);
  }
}
