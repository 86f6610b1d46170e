// The statistics of layer_norm, gathered in one sweep by Chan's update. `squares` is the sum of
// squared deviations. The mean is `pivot + drift`, so that small corrections to a large one count.

struct State { count: T, pivot: T, drift: T, squares: T }
struct Scaling { mean: T, factor: T }

fn empty_state() -> State { return State(); }
fn quad_of_state(state: State) -> array<T, 4> {
  return array(state.count, state.pivot, state.drift, state.squares);
}
fn state_of_quad(quad: array<T, 4>) -> State { return State(quad[0], quad[1], quad[2], quad[3]); }

// Counts are ordinary numbers, which in f32 need none of div_f32's care.
fn share_of(part: T, count: T) -> T { return ratio(part, max_T(count, one_T())); }

fn state_of(batch: Batch) -> State {
  var count = 0u;
  var terms: array<T, SIZE>;
  @unroll for (var index = 0u; index < SIZE; index++) {
    count += u32(batch.counts[index]);
    terms[index] = select(T(), batch.values[index], batch.counts[index]);
  }
  let mean = share_of(batch_sum(terms), T_from_u32(count));
  @unroll for (var index = 0u; index < SIZE; index++) {
    let deviation = select(T(), sub_T(batch.values[index], mean), batch.counts[index]);
    terms[index] = mul_T(deviation, deviation);
  }
  return State(T_from_u32(count), mean, T(), batch_sum(terms));
}

fn merged_states(a: State, b: State) -> State {
  let count = add_T(a.count, b.count);
  let share = share_of(b.count, count);
  let pivot = select(a.pivot, b.pivot, equal_T(a.count, T()));
  let gap = add_T(sub_T(b.pivot, pivot), sub_T(b.drift, a.drift));
  let step = mul_T(gap, share);
  let squares = mul_add_T(step, mul_T(gap, a.count), add_T(a.squares, b.squares));
  return State(count, pivot, add_T(a.drift, step), squares);
}

fn scaling_of(state: State) -> Scaling {
  let variance = share_of(state.squares, state.count);
  let factor = div_T(one_T(), sqrt_T(add_T(variance, load_eps(0u))));
  return Scaling(add_T(state.pivot, state.drift), factor);
}

fn normalized(value: T, scaling: Scaling, weight: T, bias: T) -> T {
  return mul_add_T(mul_T(sub_T(value, scaling.mean), scaling.factor), weight, bias);
}
