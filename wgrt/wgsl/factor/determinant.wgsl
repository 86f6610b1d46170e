// A determinant as `fraction` * 2^`power`, which neither overflows nor underflows. It is the
// product of a row of `diagonal`, over that of the powers of two that scaled the columns, whose
// exponents are `shifts`. An invocation makes one. What follows a zero pivot is ignored.

#type T
#const THREADS
#param count, size, stride
#input diagonal, shifts, is_undefined
#output fraction, power
#needs near_one, size_of

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let matrix = (workgroup.x + params.origin.x) * THREADS + thread;
  if matrix >= params.count { return; }
  var fraction = one_T();
  var power = 0;
  var is_singular = false;
  var is_undefined = false;
  for (var column = 0u; column < params.size; column++) {
    let pivot = load_diagonal(matrix * params.stride + column);
    let product = mul_T(fraction, near_one(pivot));
    fraction = near_one(product);
    power += size_of(pivot) + size_of(product) - load_shifts(matrix * params.size + column);
    is_singular |= is_zero_T(pivot);
    is_undefined |= load_is_undefined(matrix * params.size + column) != 0u;
  }
  // A column that is not finite has left a NaN in the product.
  store_fraction(matrix, select(fraction, T(), is_singular & !is_undefined));
  store_power(matrix, power);
}
