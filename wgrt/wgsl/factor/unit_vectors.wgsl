// Undoes the balancing of eigenvectors of the complex type T, and gives each a length of 1, with
// its largest entry real and positive. An invocation makes one.
//
// Each matrix of `results` has its eigenvalues in a last row. Where one is NaN, so is its vector.

#import factor/balanced
#type T, R
#const THREADS
#param count
#input vectors, results
#output results
#needs times_T, square_T, binade_T, times_power_T, from_real_T

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let member = (workgroup.x + params.origin.x) * THREADS + thread;
  let matrix = member / params.size;
  if matrix >= params.count { return; }
  let index = member - matrix * params.size;
  let vector = matrix * params.size * params.size + index;
  let result = vector + matrix * params.size;

  var exponent = -0x40000000;
  for (var row = 0u; row < params.size; row++) {
    let entry = load_vectors(vector + row * params.size);
    let own = exponent_T(entry) + power_of(matrix, row);
    if binade_T(entry) != 0u { exponent = max(exponent, own); }
  }
  var squares = R();
  var largest = T();
  var largest_square = R();
  var largest_row = 0u;
  for (var row = 0u; row < params.size; row++) {
    let entry = unbalanced(matrix, vector, row, exponent);
    let square = square_T(entry);
    squares = add_R(squares, square);
    if less_magnitude_R(largest_square, square) {
      largest = entry;
      largest_square = square;
      largest_row = row;
    }
  }
  let factor = scale_down_T(conj_T(largest), sqrt_R(mul_R(squares, largest_square)));
  let value = load_results(result + params.size * params.size);
  for (var row = 0u; row < params.size; row++) {
    var entry = times_T(unbalanced(matrix, vector, row, exponent), factor);
    if row == largest_row { entry = from_real_T(real_T(entry)); }
    store_results(result + row * params.size, select(entry, value, is_nan_T(value)));
  }
}

fn unbalanced(matrix: u32, vector: u32, row: u32, exponent: i32) -> T {
  return times_power_T(load_vectors(vector + row * params.size), power_of(matrix, row) - exponent);
}
