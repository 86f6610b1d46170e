// One pass of a scan along rows. A workgroup takes `chunk` quads and the carry that comes before
// them, and stores their scan, or with ONLY_TOTALS just its last value. Each invocation holds HELD
// quads, and learns what comes before them from a scan of their totals in shared memory.

#import scan/cursor
#type T
#const THREADS, HELD, ONLY_TOTALS
#param quads, chunk
#input x, carries
#output y

// Rounds write the halves in turn, so each needs only one barrier.
var<workgroup> totals: array<T, 2u * THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let part = workgroup.x + params.origin.x;
  let first = part * params.chunk + thread * HELD;
  let stop = min((part + 1u) * params.chunk, params.quads);
  // What lies past the end comes after every result, so it may have any value.
  var held: array<array<T, 4>, HELD>;
  @unroll for (var quad = 0u; quad < HELD; quad++) {
    held[quad] = load4_x(min(first + quad, stop - 1u));
  }

  let carry = load_carries(part);
  start_at(first, select(load_identity(0u), carry, thread == 0u));
  @unroll for (var quad = 0u; quad < HELD; quad++) {
    _ = scanned(held[quad]);
  }

  var total = cursor.latest;
  var side = 0u;
  totals[thread] = total;
  workgroupBarrier();
  for (var distance = 1u; distance < THREADS + opaque_zero(); distance *= 2u) {
    var reaches = distance <= thread;
    if IN_ROWS {
      let between = (distance - 1u) * 4u * HELD * params.unit;
      reaches &= !cursor.has_restarted & (place_of(first) > between);
    }
    if reaches { total = combine(totals[side + thread - distance], total); }
    side ^= THREADS;
    totals[side + thread] = total;
    workgroupBarrier();
  }

  if ONLY_TOTALS {
    if thread == THREADS - 1u { store_y(part, total); }
  } else {
    start_at(first, select(totals[side + max(thread, 1u) - 1u], carry, thread == 0u));
    @unroll for (var quad = 0u; quad < HELD; quad++) {
      let results = scanned(held[quad]);
      if first + quad < stop { store4_y(first + quad, results); }
    }
  }
}
