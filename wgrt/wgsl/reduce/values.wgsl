// The state of a reduction to a value.

#type T
#input identity
#output y
#needs combine

struct State { value: T }

fn empty_state() -> State { return State(load_identity(0u)); }
fn state_of(value: T, at: u32, counts: bool) -> State {
  return State(select(load_identity(0u), value, counts));
}
fn merged_states(a: State, b: State) -> State { return State(combine(a.value, b.value)); }
fn shuffled_state(state: State, mask: u32) -> State {
  return State(subgroupShuffleXor(state.value, mask));
}

fn put_state(at: u32, state: State) { store_y(at, state.value); }
