// The state of a team that makes `ROWS` sums, for the files of `team/`.

#type T
#const ROWS

struct State { sums: array<T, ROWS> }

fn merged_states(a: State, b: State) -> State {
  var total = a;
  @unroll for (var row = 0u; row < ROWS; row++) {
    total.sums[row] = add_T(a.sums[row], b.sums[row]);
  }
  return total;
}

fn shuffled_state(own: State, distance: u32) -> State {
  var other = own;
  @unroll for (var row = 0u; row < ROWS; row++) {
    other.sums[row] = subgroupShuffleXor(own.sums[row], distance);
  }
  return other;
}
