// Sums values[outer, entry, inner] by slot into sums[outer, table, slot, inner], which start as
// zeros. Each invocation has a table of one column to itself, so it needs no atomics, and its order
// is fixed. It takes `params.run` entries, interleaved with those of its GROUP of tables.

#type T
#const THREADS, GROUP
#param invocations, entries, slots, run, tables: Divisor, inner: Divisor
#input slots, values, old
#output sums

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.invocations {
    return;
  }
  let row = quotient(index, params.inner);
  let inner = index - row * params.inner.x;
  let outer = quotient(row, params.tables);
  let table = row - outer * params.tables.x;
  let first = table / GROUP * GROUP * params.run + table % GROUP;
  let stop = min(first + GROUP * params.run, params.entries);
  for (var entry = first; entry < stop; entry += GROUP) {
    let slot = load_slots(entry);
    if slot < params.slots {
      let place = (row * params.slots + slot) * params.inner.x + inner;
      let value = load_values((outer * params.entries + entry) * params.inner.x + inner);
      store_sums(place, add_T(load_old(place), value));
    }
  }
}
