// Adds the sums of each TEAM invocations that lie APART, as a tree in shared memory.

#import matmul/parts
#const THREADS, TEAM, APART

var<workgroup> shared_sums: array<Quad, THREADS>;

// Gives the team's total to its first member.
fn team_total(own: Quad, thread: u32) -> Quad {
  var total = own;
  shared_sums[thread] = total;
  for (var half = TEAM / 2u; half > 0u; half /= 2u) {
    workgroupBarrier();
    if thread / APART % TEAM < half {
      total = add_quads(total, shared_sums[thread + half * APART]);
      shared_sums[thread] = total;
    }
  }
  workgroupBarrier();
  return total;
}
