// Loads LANES neighbouring elements of the input S: an aligned quad if IN_QUADS, and otherwise one.

#type T, S
#const LANES, IN_QUADS
#input S

fn lanes_of_S(at: u32) -> array<T, LANES> {
  if IN_QUADS {
    return load4_S(at / 4u);
  } else {
    return array(load_S(at));
  }
}
