// Teams of one invocation, which need no barrier and no shared memory.

fn team_size() -> u32 { return 1u; }
fn team_total(own: State, thread: u32) -> State { return own; }
