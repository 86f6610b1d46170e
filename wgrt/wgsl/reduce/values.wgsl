// The state of a reduction to a value. The planner defines `combined_values` and `stored_value`.

alias State = T;

fn empty_state() -> State { return load_identity(0u); }
fn state_of(value: T, at: u32, counts: bool) -> State {
  return select(empty_state(), value, counts);
}
fn merged_states(a: State, b: State) -> State { return combined_values(a, b); }
fn put_state(at: u32, state: State) { store_y(at, stored_value(state)); }
