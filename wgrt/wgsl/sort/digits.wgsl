// Half a pass of a radix sort of whole rows, by the digit that starts at bit `shift` of a u32 key.
// An invocation walks one share, and adds one to its own counters[row, digit, part] for each item.
// So it counts them, if those start as zeros. If each starts as the sum of all counts before it,
// they say where the items go.

#import sort/items
#const THREADS, DIGITS
#param shift
#input counters
#output y_counters

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let share = share_of(index);
  if share.count == 0u {
    return;
  }
  let parts = params.parts.x;
  let row = quotient(index, params.parts);
  let first_counter = row * DIGITS * parts + (index - row * parts);
  // A software driver loads a quad for the price of two elements.
  var quad = share.home / 4u;
  loop {
    let bits = load4_x(quad);
    var places = array<u32, 4>();
    if HAS_PLACES { places = load4_places(quad); }
    @unroll for (var lane = 0u; lane < 4u; lane++) {
      // Before the share, the difference wraps around.
      if 4u * quad + lane - share.home < share.count {
        let item = item_of(bits[lane], places[lane]);
        let counter = first_counter + (item.key >> params.shift) % DIGITS * parts;
        let home = load_counters(counter);
        store_y_counters(counter, home + 1u);
        put_item(home, item);
      }
    }
    quad++;
    continuing { break if 4u * quad >= share.home + share.count; }
  }
}
