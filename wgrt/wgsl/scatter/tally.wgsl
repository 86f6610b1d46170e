// Adds each u32 value at its place in x, where there is one column of at most SLOTS slots. A
// workgroup first adds up THREADS * RUN values in shared memory, where contention costs far less.

#import scatter/stretch
#const THREADS, RUN, SLOTS
#param count
#input starts, slots, values
#output x

var<workgroup> sums: array<atomic<u32>, SLOTS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  for (var slot = thread; slot < params.slots; slot += THREADS) { atomicStore(&sums[slot], 0u); }
  workgroupBarrier();
  let first = (workgroup.x + params.origin.x) * THREADS * RUN + thread;
  let stop = min(first + THREADS * RUN, params.count);
  for (var at = first; at < stop; at += THREADS) {
    let slot = load_slots(at);
    if slot < params.slots { atomicAdd(&sums[slot], load_values(at)); }
  }
  workgroupBarrier();
  for (var slot = thread; slot < params.slots; slot += THREADS) {
    let place = place_of(load_starts(0u), slot);
    let sum = atomicLoad(&sums[slot]);
    if (place < params.size) & (sum != 0u) { atomic_add_x(place, sum); }
  }
}
