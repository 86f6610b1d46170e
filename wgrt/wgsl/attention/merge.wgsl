// Merges the states of a query's parts. Each invocation takes one quad of at most SPAN of them, and
// further passes merge what that leaves. The sums of a part that saw no key were never stored.

#import attention/online
#const THREADS, SPAN
#param rows, count
#input states

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let quads = state_quads() - 1u;
  let quad = index % quads;
  let part = index / quads % params.parts;
  let query = index / quads / params.parts;
  if query >= params.rows { return; }

  var state = empty_state();
  var sums = Quad();
  for (var each = part * SPAN; each < min(part * SPAN + SPAN, params.count); each++) {
    let start = (query * params.count + each) * state_quads();
    let other = load4_states(start + quads);
    if !is_hidden(other[0]) {
      let step = admit(state.peak, other[0]);
      state = State(step.peak, blend(step, state.total, other[1]));
      sums = blend_quads(step, sums, load4_states(start + quad));
    }
  }
  put(query, part, 4u * quad, sums, state);
}
