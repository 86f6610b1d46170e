// Adds the slices of a product that was split along its shared axis. Each invocation adds one
// result over at most SPAN slices, and further passes add those sums, which keeps the error small.

#type T
#const THREADS, SPAN
#param slices, results
#input slices
#output c

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let first = index / params.results * SPAN;
  if first >= params.slices { return; }
  let result = index % params.results;
  var sum = T();
  for (var slice = first; slice < min(first + SPAN, params.slices); slice++) {
    sum = add_T(sum, load_slices(slice * params.results + result));
  }
  store_c(index, sum);
}
