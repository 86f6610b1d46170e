// The statistics of softmax, gathered in one sweep: `total` is the sum of exp(x - peak), and `peak`
// is near the largest x, or NaN if any x is.

#import normalize/batch
#needs decay_T

struct State { peak: T, total: T }
struct Scaling { peak: T, factor: T }

fn empty_state() -> State { return State(lowest_T(), T()); }
fn quad_of_state(state: State) -> array<T, 4> { return array(state.peak, state.total, T(), T()); }
fn state_of_quad(quad: array<T, 4>) -> State { return State(quad[0], quad[1]); }

fn state_of(batch: Batch) -> State {
  // What does not count repeats an element that does, so it cannot change the peak.
  var peak = batch.values[0];
  @unroll for (var index = 1u; index < SIZE; index++) {
    peak = max_T(peak, batch.values[index]);
  }
  var weights: array<T, SIZE>;
  @unroll for (var index = 0u; index < SIZE; index++) {
    weights[index] = select(T(), decay_T(sub_T(batch.values[index], peak)), batch.counts[index]);
  }
  return State(peak, batch_sum(weights));
}

// A peak only gives way to one that is clearly higher. Otherwise a rising row would rescale its
// total at every batch, and compound the errors of exp.
fn merged_states(a: State, b: State) -> State {
  let moves = less_T(add_T(a.peak, one_T()), b.peak) | is_nan_T(b.peak);
  let peak = select(a.peak, b.peak, moves);
  let decay = decay_T(sub_T(select(b.peak, a.peak, moves), peak));
  let other = mul_T(select(b.total, a.total, moves), decay);
  return State(peak, add_T(select(a.total, b.total, moves), other));
}

fn shuffled_state(state: State, mask: u32) -> State {
  return State(subgroupShuffleXor(state.peak, mask), subgroupShuffleXor(state.total, mask));
}

// Under a peak that is not finite every weight is 0, so the factor is infinite and results NaN.
fn scaling_of(state: State) -> Scaling { return Scaling(state.peak, div_T(one_T(), state.total)); }

fn normalized(value: T, scaling: Scaling, weight: T, bias: T) -> T {
  return mul_T(decay_T(sub_T(value, scaling.peak)), scaling.factor);
}
