// Turns each block of `width` reflections into one, I + Y U^H, where the columns of U are their
// reflectors. Both lie by columns. An invocation makes one row of one block's Y.

#type T
#const THREADS
#param count, width, stride
#input vectors, factors, overlaps, y
#output y
#needs adjoint_T, times_T

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.count { return; }
  let first = index / params.stride * params.width;
  let row = index % params.stride;
  for (var own = first; own < first + params.width; own++) {
    var value = load_vectors(own * params.stride + row);
    for (var earlier = first; earlier < own; earlier++) {
      let overlap = load_overlaps(own * params.width + earlier - first);
      value = mul_add_T(load_y(earlier * params.stride + row), overlap, value);
    }
    store_y(own * params.stride + row, times_T(value, adjoint_T(load_factors(own))));
  }
}
