// Normalizes a row with one team. One sweep gathers its statistics, and a second goes back and
// writes it. The last batch is still in registers, so a short row is read only once.

#import normalize/batch
#import normalize/store
#param steps
#needs empty_state, state_of, merged_states, scaling_of, team_total

fn run(team: u32, member: u32) {
  let segment = segment_of(team, member);
  var state = empty_state();
  var batch: Batch;
  for (var step = 0u; step < params.steps; step++) {
    batch = batch_of(segment, step);
    state = merged_states(state, state_of(batch));
  }
  let scaling = scaling_of(team_total(state));
  for (var step = params.steps - 1u; ; step--) {
    put_batch(segment, step, batch, scaling);
    if step == 0u {
      break;
    }
    batch = batch_of(segment, step - 1u);
  }
}
