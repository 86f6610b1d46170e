// Teams of `params.team` neighbouring invocations, a power of two, that merge their states by a
// tree in shared memory. Every invocation of the workgroup must take part.

var<workgroup> team_states: array<State, THREADS>;

fn team_size() -> u32 { return params.team; }

fn team_total(own: State, thread: u32) -> State {
  let member = thread & (params.team - 1u);
  var total = own;
  team_states[thread] = own;
  workgroupBarrier();
  for (var half = params.team / 2u; half > 0u; half /= 2u) {
    if member < half {
      total = merged_states(total, team_states[thread + half]);
      team_states[thread] = total;
    }
    workgroupBarrier();
  }
  return team_states[thread - member];
}
