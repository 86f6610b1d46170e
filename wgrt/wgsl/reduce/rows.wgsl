// One pass of a reduction along contiguous rows. Each row is cut into `parts` segments of `chunk`
// elements, and a team turns one segment into one state. It reads the aligned quads that cover the
// segment and ignores their surplus, so odd lengths cost no more than round ones.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let team = team_size();
  let segment = (workgroup.x + params.origin.x) * (THREADS / team) + thread / team;
  let member = thread % team;
  let row = segment / params.parts;
  let skipped = (segment - row * params.parts) * params.chunk;
  let first = row * params.length + skipped;
  let count = min(params.chunk, params.length - skipped);
  let stop = select(0u, (first + count + 3u) / 4u, segment < params.segments);

  var total = empty_state();
  // Short runs are totalled apart, which keeps a sum's rounding error near that of a tree.
  for (var run = first / 4u + member; run < stop; run += RUN * team) {
    var subtotal = empty_state();
    let run_stop = min(run + RUN * team, stop);
    for (var quad = run; quad < run_stop; quad += team) {
      let values = load4_x(quad);
      var states: array<State, 4>;
      @unroll for (var lane = 0u; lane < 4u; lane++) {
        let at = 4u * quad + lane;
        states[lane] = state_of(values[lane], at, at - first < count);
      }
      let low = merged_states(states[0], states[1]);
      subtotal = merged_states(subtotal, merged_states(low, merged_states(states[2], states[3])));
    }
    total = merged_states(total, subtotal);
  }
  total = team_total(total, thread);
  if member == 0u && segment < params.segments {
    put_state(segment, total);
  }
}
