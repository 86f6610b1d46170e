// Between `summarize` and `apply`: each team merges `params.chunk` states of one row into one.

#import normalize/batch
#output y
#needs empty_state, merged_states, state_of_quad, quad_of_state, team_total

fn run(team: u32, member: u32) {
  let segment = segment_of(team, member);
  var state = empty_state();
  for (var offset = member; offset < segment.count; offset += team_size()) {
    state = merged_states(state, state_of_quad(load4_x(segment.first + offset)));
  }
  state = team_total(state);
  if member == 0u && team < params.teams {
    store4_y(team, quad_of_state(state));
  }
}
