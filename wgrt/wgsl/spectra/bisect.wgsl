// Finds a magnitude one bit at a time, from the top of its exponent. So it takes the same number of
// turns whatever the data, and is as accurate for a small one as for a large one.
//
// A dispatch finds the bits from `first_bit` to `last_bit`, and the next goes on from its result.

#type T
#param first_bit, last_bit, fraction_bits, resumes
#needs is_reached

// No matrix of scaled elements has a value near this power of two.
const EXPONENT_PAST_ALL = 30;

// The largest magnitude for which `is_reached` holds, given the bits that are `known`.
fn bisected(known: T) -> T {
  var found = pick_T(T(), abs_T(known), params.resumes != 0u);
  for (var bit = i32(params.first_bit); bit >= i32(params.last_bit); bit--) {
    let place = bit - i32(params.fraction_bits);
    var trial = T();
    if place >= 0 {
      trial = power_of_two_T(exponent_T(found) + (1 << u32(place)));
    } else {
      if is_zero_T(found) { break; }
      trial = fenced_T(add_T(found, power_of_two_T(exponent_T(found) + place)));
    }
    if exponent_T(trial) < EXPONENT_PAST_ALL {
      if is_reached(trial) { found = trial; }
    }
  }
  return found;
}
