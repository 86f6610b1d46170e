// Finds a magnitude one bit at a time, from the top of its exponent. So it takes the same number of
// turns whatever the data, and is as accurate for a small one as for a large one.
//
// A dispatch finds the bits from `first_bit` to `last_bit`, and the next goes on from its result.

#type T
#param first_bit, last_bit, fraction_bits, resumes
#needs is_reached, choose_direction

// No matrix of scaled elements has a value near this power of two.
const EXPONENT_PAST_ALL = 30;

// The largest magnitude for which `is_reached` holds, given the bits that are `known`. Before that
// `choose_direction` learns whether it holds for `probe`. Both share a loop, to be compiled once.
fn bisected(probe: T, known: T) -> T {
  var found = pick_T(T(), abs_T(known), params.resumes != 0u);
  for (var bit = i32(params.first_bit) + 1; bit >= i32(params.last_bit); bit--) {
    let is_probe = bit > i32(params.first_bit);
    let place = bit - i32(params.fraction_bits);
    var trial = probe;
    if !is_probe {
      if (place < 0) & is_zero_T(found) { break; }
      let rise = select(place, 1 << u32(max(place, 0)), place >= 0);
      trial = power_of_two_T(exponent_T(found) + rise);
      if place < 0 { trial = fenced_T(add_T(found, trial)); }
    }
    if exponent_T(trial) < EXPONENT_PAST_ALL {
      let holds = is_reached(trial);
      if is_probe { choose_direction(holds); } else if holds { found = trial; }
    }
  }
  return found;
}
