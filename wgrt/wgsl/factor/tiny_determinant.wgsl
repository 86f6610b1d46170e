// Determinants of matrices that are one tile. An invocation makes one.

#import factor/tiny_lu
#import factor/running_product
#const THREADS
#param count

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let matrix = (workgroup.x + params.origin.x) * THREADS + thread;
  if matrix >= params.count { return; }
  let f = factors_of(matrix);
  var product = empty_product();
  @unroll for (var n = 0u; n < SIDE; n++) {
    product = with_pivot(product, f.lu[n][n], f.scales[n]);
  }
  product.fraction = select(product.fraction, neg_T(product.fraction), f.is_odd);
  put_product(matrix, product);
}
