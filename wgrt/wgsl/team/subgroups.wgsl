// The entry point for teams that merge their states by subgroup shuffles, with one barrier to join
// subgroups. Every invocation must call `team_total`, once.

#const THREADS
#param team_bits
#needs run, State, merged_states, shuffled_state

var<workgroup> team_states: array<State, THREADS>;
var<private> seat: u32;
// How many neighbouring seats can shuffle among themselves.
var<private> shuffle_width: u32;

@compute @workgroup_size(THREADS)
fn main(
  @builtin(workgroup_id) workgroup: vec3u,
  @builtin(local_invocation_index) thread: u32,
  @builtin(num_subgroups) subgroups: u32,
  @builtin(subgroup_size) size: u32,
  @builtin(subgroup_id) subgroup: u32,
  @builtin(subgroup_invocation_id) lane: u32,
) {
  // Nothing promises that subgroups are full, or how they relate to `thread`.
  let are_full = subgroups * size == THREADS;
  shuffle_width = select(1u, size, are_full);
  seat = select(thread, subgroup * size + lane, are_full);
  let first_team = (workgroup.x + params.origin.x) * (THREADS >> params.team_bits);
  run(first_team + (seat >> params.team_bits), seat & (team_size() - 1u));
}

fn team_size() -> u32 { return 1u << params.team_bits; }

fn team_total(own: State) -> State {
  let near = min(team_size(), shuffle_width);
  var total = own;
  for (var distance = 1u; distance < near; distance *= 2u) {
    total = merged_states(total, shuffled_state(total, distance));
  }
  if (seat & (near - 1u)) == 0u {
    team_states[seat] = total;
  }
  workgroupBarrier();
  let leader = seat & ~(team_size() - 1u);
  total = team_states[leader];
  for (var other = near; other < team_size(); other += near) {
    total = merged_states(total, team_states[leader + other]);
  }
  return total;
}
