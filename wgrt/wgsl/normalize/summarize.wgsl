// The first launch for rows that are too long for one team: each team stores a segment's state.

#import normalize/batch
#param steps
#output y
#needs empty_state, state_of, merged_states, quad_of_state, team_total

fn run(team: u32, member: u32) {
  let segment = segment_of(team, member);
  var state = empty_state();
  for (var step = 0u; step < params.steps; step++) {
    state = merged_states(state, state_of(batch_of(segment, step)));
  }
  state = team_total(state);
  if member == 0u && team < params.teams {
    store4_y(team, quad_of_state(state));
  }
}
