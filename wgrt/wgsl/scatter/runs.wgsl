// Adds values[outer, entry, inner] to x, where the entries' slots are sorted. With IS_REORDERED,
// `order` says where each entry's values are. An invocation takes RUN entries of one column.
//
// It sums each run of equal slots, and adds that to x: no other invocation does so for that slot.
// Only its first run may have begun in an earlier chunk, so that sum goes to `carries`, which are
// the values of the next pass. In the last pass a column is one chunk, and nothing is carried.

#import scatter/stretch
#type T
#const THREADS, RUN, IS_REORDERED
#param invocations, entries, skips_zeros, chunks: Divisor, inner: Divisor
#input starts, slots, order, values, old
#output x, carries

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.invocations {
    return;
  }
  let row = quotient(index, params.inner);
  let inner = index - row * params.inner.x;
  let outer = quotient(row, params.chunks);
  let start = load_starts(outer * params.inner.x + inner);
  var entry = (row - outer * params.chunks.x) * RUN;
  let stop = min(entry + RUN, params.entries);

  var slot = load_slots(entry);
  var sum = T();
  var opens_run = true;
  var is_carried = params.chunks.x > 1u;
  loop {
    var source = entry;
    if IS_REORDERED { source = load_order(entry); }
    let value = load_values((outer * params.entries + source) * params.inner.x + inner);
    // Starting from zero would lose the sign of -0.
    if opens_run { sum = value; } else { sum = add_T(sum, value); }
    entry++;
    let next = load_slots(min(entry, stop - 1u));
    opens_run = (next != slot) | (entry == stop);
    if opens_run {
      let place = place_of(start, slot);
      if is_carried {
        store_carries(index, sum);
      } else if (place < params.size) & !((params.skips_zeros != 0u) & is_zero_T(sum)) {
        store_x(place, add_T(load_old(place), sum));
      }
      is_carried = false;
    }
    slot = next;
    continuing { break if entry == stop; }
  }
}
