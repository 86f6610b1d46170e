// Finds a value's bin by bisection. The value and the table S of edges are integers of type T.

#type T, S
#needs entry_S

// The last bin whose lower edge is not above `value`, or `bins` if the value is outside the edges.
// Whatever the edges are, it takes at most 31 turns and reads only edges 0 to `bins`.
fn bin_in_S(value: T, bins: u32) -> u32 {
  var bin = 0u;
  for (var count = bins; count > 1u; count -= count / 2u) {
    let middle = bin + count / 2u;
    bin = select(middle, bin, less_T(value, entry_S(middle)));
  }
  return select(bin, bins, less_T(value, entry_S(0u)) | less_T(entry_S(bins), value));
}
