// The statistics of layer_norm, gathered in one sweep by Chan's update. `squares` is the sum of
// squared deviations. The mean is `pivot + drift`, so that small corrections to a large one count.
//
// All are of the values divided by 2^power, which is near the largest, so no square overflows or
// vanishes.

#import normalize/batch
#input eps, least_eps, least_power
#needs exponent_bits_T, power_of_T, shrinking_T, ratio

struct State { count: T, pivot: T, drift: T, squares: T, power: i32 }
struct Scaling { scale: T, mean: T, factor: T, offset: T }

fn empty_state() -> State { return State(T(), T(), T(), T(), load_least_power(0u)); }
fn quad_of_state(state: State) -> array<T, 4> {
  return array(state.count, state.pivot + state.drift, state.squares, T(state.power));
}
fn state_of_quad(quad: array<T, 4>) -> State {
  return State(quad[0], quad[1], T(), quad[2], i32(quad[3]));
}

// Counts are ordinary numbers, which in f32 need none of div_f32's care.
fn share_of(part: T, count: T) -> T { return ratio(part, max(count, one_T())); }

fn state_of(batch: Batch) -> State {
  // What does not count repeats an element that does.
  var largest = 0u;
  @unroll for (var index = 0u; index < SIZE; index++) {
    largest = max(largest, exponent_bits_T(batch.values[index]));
  }
  let power = max(power_of_T(largest), load_least_power(0u));
  let scale = shrinking_T(power);
  // Counted from its first value, a constant row has an exact mean.
  let first = fenced_T(batch.values[0] * scale);
  var count = 0u;
  var terms: array<T, SIZE>;
  @unroll for (var index = 0u; index < SIZE; index++) {
    count += u32(batch.counts[index]);
    terms[index] = select(T(), mul_add_T(batch.values[index], scale, -first), batch.counts[index]);
  }
  let shift = fenced_T(share_of(batch_sum(terms), T(i32(count))));
  @unroll for (var index = 0u; index < SIZE; index++) {
    let deviation = select(T(), terms[index] - shift, batch.counts[index]);
    terms[index] = deviation * deviation;
  }
  let mean = fenced_T(first + shift);
  return State(T(i32(count)), mean, shift - fenced_T(mean - first), batch_sum(terms), power);
}

fn at_power(state: State, power: i32) -> State {
  let scale = shrinking_T(power - state.power);
  let squares = state.squares * scale * scale;
  return State(state.count, state.pivot * scale, state.drift * scale, squares, power);
}

fn merged_states(first: State, second: State) -> State {
  let power = max(first.power, second.power);
  let a = at_power(first, power);
  let b = at_power(second, power);
  let count = a.count + b.count;
  let pivot = select(a.pivot, b.pivot, a.count == T());
  let gap = fenced_T(b.pivot - pivot) + (b.drift - a.drift);
  let step = gap * share_of(b.count, count);
  let squares = mul_add_T(step, gap * a.count, a.squares + b.squares);
  return State(count, pivot, a.drift + step, squares, power);
}

fn shuffled_state(state: State, mask: u32) -> State {
  return State(
    subgroupShuffleXor(state.count, mask),
    subgroupShuffleXor(state.pivot, mask),
    subgroupShuffleXor(state.drift, mask),
    subgroupShuffleXor(state.squares, mask),
    subgroupShuffleXor(state.power, mask),
  );
}

fn scaling_of(state: State) -> Scaling {
  // The planner has scaled eps for the least power.
  let further = shrinking_T(state.power - load_least_power(0u));
  let eps = max(fenced_T(load_eps(0u) * further) * further, load_least_eps(0u));
  let factor = div_T(one_T(), sqrt_T(share_of(state.squares, state.count) + eps));
  let mean = fenced_T(state.pivot + state.drift);
  let excess = fenced_T(fenced_T(mean - state.pivot) - state.drift);
  return Scaling(shrinking_T(state.power), mean, factor, excess * factor);
}

fn normalized(value: T, scaling: Scaling, weight: T, bias: T) -> T {
  let centred = mul_add_T(value, scaling.scale, -scaling.mean);
  return mul_add_T(mul_add_T(centred, scaling.factor, scaling.offset), weight, bias);
}
