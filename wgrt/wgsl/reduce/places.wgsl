// The state of a search for the first largest or smallest value, where NaN beats all others.
// A place is a flat index into the first pass's input. With HAS_PLACES, this is a later pass.

#type T
#const LARGEST, HAS_PLACES
#input identity, earlier
#output y, places

struct State { value: T, place: u32 }

const NOWHERE = 0xffffffffu;

fn empty_state() -> State { return State(load_identity(0u), NOWHERE); }
fn state_of(value: T, at: u32, counts: bool) -> State {
  var place = at;
  if HAS_PLACES { place = load_earlier(at); }
  return State(select(load_identity(0u), value, counts), select(NOWHERE, place, counts));
}

fn beats(a: T, b: T) -> bool {
  return select(less_T(a, b), less_T(b, a), LARGEST) | (is_nan_T(a) & !is_nan_T(b));
}

fn merged_states(a: State, b: State) -> State {
  let takes_b = select(beats(b.value, a.value), !beats(a.value, b.value), b.place < a.place);
  return State(select(a.value, b.value, takes_b), select(a.place, b.place, takes_b));
}

fn shuffled_state(state: State, mask: u32) -> State {
  return State(subgroupShuffleXor(state.value, mask), subgroupShuffleXor(state.place, mask));
}

fn put_state(at: u32, state: State) {
  store_y(at, state.value);
  store_places(at, state.place);
}
