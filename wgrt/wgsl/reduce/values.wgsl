// The state of a reduction to a value. The planner defines `combined_values` and `stored_value`.

struct State { value: T }

fn empty_state() -> State { return State(load_identity(0u)); }
fn state_of(value: T, at: u32, counts: bool) -> State {
  return State(select(load_identity(0u), value, counts));
}
fn merged_states(a: State, b: State) -> State { return State(combined_values(a.value, b.value)); }
fn put_state(at: u32, state: State) { store_y(at, stored_value(state.value)); }
