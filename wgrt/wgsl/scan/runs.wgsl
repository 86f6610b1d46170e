// One pass of a scan along rows, with no shared memory. An invocation walks `chunk` quads, from the
// carry that comes before them. It stores their scan, or with ONLY_TOTALS just its last value.

#import scan/cursor
#const THREADS, RUN, ONLY_TOTALS
#param quads, chunk
#input x, carries
#output y

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let part = (workgroup.x + params.origin.x) * THREADS + thread;
  let first = part * params.chunk;
  let count = min(params.chunk, params.quads - first);
  if first >= params.quads {
    return;
  }
  start_at(first, load_carries(part));
  var done = 0u;
  // Tested last, because lavapipe runs the body of a `for` once more with every lane off.
  loop {
    let results = scanned(load4_x(first + done));
    if !ONLY_TOTALS { store4_y(first + done, results); }
    done++;
    if done % RUN == 0u { end_run(); }
    continuing { break if done >= count; }
  }
  if ONLY_TOTALS { store_y(part, cursor.latest); }
}
