// Stores each value at its place in x, or with IS_ATOMIC adds it there or keeps the larger. Plain
// stores that share a place must have the same bits. Each invocation takes RUN values.

#import scatter/stretch
#const THREADS, RUN, IS_ATOMIC, ADDS
#param count
#input starts, slots, values
#output x

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  var at = (workgroup.x + params.origin.x) * THREADS * RUN + thread;
  let stop = min(at + THREADS * RUN, params.count);
  if at >= stop {
    return;
  }
  loop {
    let place = place_of(load_starts(at), load_slots(at));
    if place < params.size {
      let value = load_values(at);
      if IS_ATOMIC {
        if ADDS { atomic_add_x(place, value); } else { atomic_max_x(place, value); }
      } else {
        store_x(place, value);
      }
    }
    at += THREADS;
    continuing { break if at >= stop; }
  }
}
