// Reads the eigenvalues off a Schur form. An invocation makes one, in the complex type C.
//
// `values` has them at the working scale, for the vectors, and `results` at the matrix's own.
// Those are NaN if it is not finite, or has not converged.

#import factor/balanced
#import factor/similar
#type T, R, C
#const THREADS, IS_COMPLEX
#param count, results_start, results_stride
#input work, progress
#output values, results
#needs binade_R, times_power_R

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let member = (workgroup.x + params.origin.x) * THREADS + thread;
  let matrix = member / params.size;
  if matrix >= params.count { return; }
  let index = member - matrix * params.size;
  var value = C();
  if IS_COMPLEX {
    value = entry(matrix, index, index);
  } else {
    value = real_matrix_value(matrix, index);
  }
  store_values(member, value);

  let scale = scale_of(matrix);
  let real = times_power_R(real_C(value), -scale.power);
  var result = C_from_parts(real, times_power_R(imag_C(value), -scale.power));
  if !scale.is_finite || load_progress(4u * matrix) != params.size {
    result = C_from_parts(nan_R(), nan_R());
  }
  store_results(params.results_start + matrix * params.results_stride + index, result);
}

fn entry(matrix: u32, row: u32, column: u32) -> T {
  return load_work(place_in_h(matrix, row, column));
}

// The two of a block are computed alike, so they are exact conjugates.
fn real_matrix_value(matrix: u32, index: u32) -> C {
  let is_second = index > 0u && !is_zero_R(entry(matrix, index, index - 1u));
  let top = index - u32(is_second);
  if top + 1u == params.size || is_zero_R(entry(matrix, top + 1u, top)) {
    return C_from_parts(entry(matrix, index, index), R());
  }
  let last = entry(matrix, top + 1u, top + 1u);
  let half_gap = times_power_R(sub_R(entry(matrix, top, top), last), -1);
  let above = entry(matrix, top, top + 1u);
  let below = entry(matrix, top + 1u, top);
  let binade = max(binade_R(half_gap), (binade_R(above) + binade_R(below)) / 2u);
  let power = highest_exponent_R() - i32(binade);
  let gap = times_power_R(half_gap, power);
  // The corners are brought to like sizes, so that neither leaves the range.
  let tilt = (exponent_R(below) - exponent_R(above)) >> 1u;
  let corners = mul_R(times_power_R(above, power + tilt), times_power_R(below, power - tilt));
  let discriminant = mul_add_R(gap, gap, corners);
  let size = times_power_R(sqrt_R(abs_R(discriminant)), -power);
  let root = pick_R(size, neg_R(size), is_second);
  // Rounding can leave a block whose eigenvalues are real, and nearly equal.
  let is_complex = has_sign_R(discriminant) && !is_zero_R(size);
  let real = add_R(add_R(last, half_gap), pick_R(root, R(), is_complex));
  return C_from_parts(real, pick_R(R(), root, is_complex));
}
