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
  var at = share.home;
  loop {
    let item = item_at(at);
    let counter = first_counter + (item.key >> params.shift) % DIGITS * parts;
    let home = load_counters(counter);
    store_y_counters(counter, home + 1u);
    put_item(home, item);
    at++;
    continuing { break if at == share.home + share.count; }
  }
}
