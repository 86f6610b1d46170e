// The entry point for work in phases, each of which reads what other members wrote in earlier ones.
//
// A dispatch runs several phases where those members share a workgroup, and otherwise one. Only
// `seats` of a workgroup's invocations are members, so that it holds whole teams.

#const THREADS, HAS_LOOP, HAS_BARRIERS
#param members, seats, first_phase, phases
#needs run_phase

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let member = (workgroup.x + params.origin.x) * params.seats + thread;
  let is_member = thread < params.seats && member < params.members;
  if HAS_LOOP {
    // If the counter itself goes to `run_phase`, FXC takes it to vary, and refuses the barrier.
    for (var turn = 0u; turn < params.phases; turn++) {
      if is_member { run_phase(params.first_phase + turn, member); }
      if HAS_BARRIERS { storageBarrier(); }
    }
  } else {
    if is_member { run_phase(params.first_phase, member); }
  }
}
