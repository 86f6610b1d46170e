// Stands in for matmul/team in teams of one. Even unused, shared memory would cost a barrier.

fn team_total(own: Quad, thread: u32) -> Quad { return own; }
