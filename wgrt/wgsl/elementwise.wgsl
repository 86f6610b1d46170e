// y = x, where x is usually a fused formula. Each invocation takes RUN quads in a row: one on a
// GPU, so that neighbours touch neighbouring addresses, and several on a software driver.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = ((workgroup.x + params.origin.x) * THREADS + thread) * RUN;
  let stop = min(first + RUN, params.quads);
  for (var quad = first; quad < stop; quad++) {
    store4_y(quad, load4_x(quad));
  }
}
