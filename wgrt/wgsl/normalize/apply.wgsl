// The last launch for rows that are too long for one team: each team writes a segment.

#import normalize/batch
#import normalize/store
#param steps
#input totals
#needs scaling_of, state_of_quad

fn run(team: u32, member: u32) {
  let segment = segment_of(team, member);
  let scaling = scaling_of(state_of_quad(load4_totals(segment.row)));
  for (var step = 0u; step < params.steps; step++) {
    put_batch(segment, step, batch_of(segment, step), scaling);
  }
}
