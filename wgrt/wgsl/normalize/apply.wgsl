// The last launch for rows that are too long for one team: each team writes a segment.
// A row has one state in `totals` or, with MERGES, at most one for each member of a team.

#import normalize/batch
#import normalize/store
#const MERGES
#param steps, states
#input totals
#needs scaling_of, state_of_quad, empty_state, team_total

fn run(team: u32, member: u32) {
  let segment = segment_of(team, member);
  var state = empty_state();
  if MERGES {
    if member < params.states {
      state = state_of_quad(load4_totals(segment.row * params.states + member));
    }
    state = team_total(state);
  } else {
    state = state_of_quad(load4_totals(segment.row));
  }
  let scaling = scaling_of(state);
  for (var step = 0u; step < params.steps; step++) {
    put_batch(segment, step, batch_of(segment, step), scaling);
  }
}
