// Determinants from the `diagonal` of factor/lu_panel. An invocation makes one.

#import factor/running_product
#const THREADS
#param count, size, stride
#input diagonal, scales

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let matrix = (workgroup.x + params.origin.x) * THREADS + thread;
  if matrix >= params.count { return; }
  var product = empty_product();
  for (var column = 0u; column < params.size; column++) {
    let pivot = load_diagonal(matrix * params.stride + column);
    product = with_pivot(product, pivot, load_scales(matrix * params.size + column));
  }
  put_product(matrix, product);
}
