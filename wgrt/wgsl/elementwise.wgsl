// y = x, where x is usually a fused formula. Each invocation takes RUN quads: one on a GPU, so that
// neighbours touch neighbouring addresses, and several on a software driver. They lie in a row, or
// else are INTERLEAVED with those of the other invocations.

#const THREADS, RUN, INTERLEAVED
#param quads
#input x
#output y

const STEP = select(1u, THREADS, INTERLEAVED);

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  var quad = (workgroup.x + params.origin.x) * THREADS * RUN + thread * select(RUN, 1u, INTERLEAVED);
  let stop = min(quad + STEP * RUN, params.quads);
  if quad >= stop {
    return;
  }
  // Tested last, because lavapipe runs the body of a `for` once more with every lane off.
  loop {
    store4_y(quad, load4_x(quad));
    quad += STEP;
    continuing { break if quad >= stop; }
  }
}
