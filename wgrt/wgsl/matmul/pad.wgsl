// Copies rows of `params.depth` elements to longer rows that end in zeros. Each invocation writes
// up to RUN quads of one row.

alias Quad = array<T, 4>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let row = index / params.runs;
  if row >= params.rows { return; }
  let first = (index - row * params.runs) * RUN * 4u;
  for (var k = first; k < min(first + RUN * 4u, params.stride); k += 4u) {
    var values = Quad();
    if k < params.depth { values = run_a(row * params.depth + k, params.depth - k); }
    store4_padded((row * params.stride + k) / 4u, values);
  }
}
