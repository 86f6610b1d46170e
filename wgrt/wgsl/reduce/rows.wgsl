// One pass of a reduction along contiguous rows. Each row is cut into `parts` segments of `chunk`
// elements, and a team turns one segment into one state. It reads the aligned quads that cover the
// segment and ignores their surplus, so odd lengths cost no more than round ones.

#const RUN
#param segments, length, chunk, parts: Divisor
#input x
#needs State, empty_state, state_of, merged_states, put_state, team_size, team_total

fn run(segment: u32, member: u32) {
  let team = team_size();
  let row = quotient(segment, params.parts);
  let skipped = (segment - row * params.parts.x) * params.chunk;
  let first = row * params.length + skipped;
  let count = min(params.chunk, params.length - skipped);
  let stop = select(0u, (first + count + 3u) / 4u, segment < params.segments);

  var total = empty_state();
  // Short runs are totalled apart, which keeps a sum's rounding error near that of a tree.
  for (var start = first / 4u + member; start < stop; start += RUN * team) {
    var subtotal = empty_state();
    let run_stop = min(start + RUN * team, stop);
    for (var quad = start; quad < run_stop; quad += team) {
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
  total = team_total(total);
  if member == 0u && segment < params.segments {
    put_state(segment, total);
  }
}
