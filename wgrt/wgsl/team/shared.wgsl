// The entry point for teams of neighbouring invocations, which merge their states by a tree in
// shared memory. Every invocation of the workgroup must call `team_total`, once.

#const THREADS
#param team_bits
#needs run, State, merged_states

var<workgroup> team_states: array<State, THREADS>;
var<private> seat: u32;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  seat = thread;
  let first_team = (workgroup.x + params.origin.x) * (THREADS >> params.team_bits);
  run(first_team + (seat >> params.team_bits), seat & (team_size() - 1u));
}

fn team_size() -> u32 { return 1u << params.team_bits; }

fn team_total(own: State) -> State {
  let member = seat & (team_size() - 1u);
  var total = own;
  team_states[seat] = own;
  workgroupBarrier();
  for (var half = team_size() / 2u; half > 0u; half /= 2u) {
    if member < half {
      total = merged_states(total, team_states[seat + half]);
      team_states[seat] = total;
    }
    workgroupBarrier();
  }
  return team_states[seat - member];
}
