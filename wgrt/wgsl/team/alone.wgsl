// The entry point for teams of one invocation, which need no barrier and no shared memory.
// Like the other files here, it calls `run(team, member)` and merges states in `team_total`.

#const THREADS
#needs run, State

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  run((workgroup.x + params.origin.x) * THREADS + thread, 0u);
}

fn team_size() -> u32 { return 1u; }
fn team_total(own: State) -> State { return own; }
