// One pass of a reduction down columns. The input is blocks of `block` elements, in rows of `width`
// of which the last may be short. Each block is cut into `parts` segments of `chunk` elements, and
// an invocation walks down LANES columns of one segment, beside its neighbours in memory.

#import lanes S=x
#param outputs, block, chunk, width: Divisor, parts: Divisor
#needs State, empty_state, state_of, merged_states, put_state

fn run(thread: u32, member: u32) {
  let output = thread * LANES;
  if output >= params.outputs {
    return;
  }
  let segment = quotient(output, params.width);
  let block = quotient(segment, params.parts);
  let start = block * params.block + (segment - block * params.parts.x) * params.chunk;
  let stop = min(start + params.chunk, (block + 1u) * params.block);

  var totals: array<State, LANES>;
  @unroll for (var lane = 0u; lane < LANES; lane++) {
    totals[lane] = empty_state();
  }
  for (var at = start + output - segment * params.width.x; at < stop; at += params.width.x) {
    let values = lanes_of_x(at);
    @unroll_if_quick for (var lane = 0u; lane < LANES; lane++) {
      let state = state_of(values[lane], at + lane, at + lane < stop);
      totals[lane] = merged_states(totals[lane], state);
    }
  }
  @unroll_if_quick for (var lane = 0u; lane < LANES; lane++) {
    put_state(output + lane, totals[lane]);
  }
}
