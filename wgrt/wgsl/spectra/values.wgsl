// The eigenvalues of tridiagonal matrices, rising, or the singular values of bidiagonal ones,
// falling. An invocation finds one, by counting the negative pivots of the matrix less a trial.
//
// A band has each element of the diagonal, and then its neighbour. Those of a bidiagonal matrix are
// also the neighbours of a tridiagonal one with a zero diagonal, whose eigenvalues are the singular
// values and their negatives.

#import spectra/bisect
#type T
#const THREADS, IS_SVD
#param count, size
#input bands, values
#output values

var<private> band: u32;
// How many eigenvalues lie before the wanted one.
var<private> rank: u32;
// A negative eigenvalue is found as a positive one of the negated matrix.
var<private> is_negated: bool;

// Keeps the square of any element over a pivot finite.
fn least_exponent() -> i32 { return 40 - highest_exponent_T(); }

fn count_below(trial: T) -> u32 {
  var count = 0u;
  var pivot = one_T();
  var neighbour = T();
  for (var row = 0u; row < params.size * (1u + u32(IS_SVD)); row++) {
    var shifted = neg_T(trial);
    if !IS_SVD {
      let diagonal = load_bands(band + 2u * row);
      shifted = fenced_T(sub_T(pick_T(diagonal, neg_T(diagonal), is_negated), trial));
    }
    let ratio = fenced_T(div_ordinary_T(neighbour, pivot));
    pivot = sub_T(shifted, mul_ordinary_T(neighbour, ratio));
    let is_negative = has_sign_T(pivot) & !is_zero_T(pivot);
    let least = power_of_two_T(least_exponent());
    let is_tiny = exponent_T(pivot) < least_exponent();
    pivot = pick_T(pivot, pick_T(least, neg_T(least), is_negative), is_tiny);
    count += u32(is_negative);
    neighbour = load_bands(band + select(2u * row + 1u, row, IS_SVD));
  }
  return count;
}

fn is_reached(trial: T) -> bool {
  let is_probe = !IS_SVD & is_zero_T(trial);
  if !is_probe & (exponent_T(trial) < least_exponent() + 8) { return false; }
  return count_below(trial) <= rank;
}

fn choose_direction(reaches_zero: bool) {
  is_negated = !IS_SVD & !reaches_zero;
  rank = select(rank, params.size - 1u - rank, is_negated);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  if index >= params.count { return; }
  let own = index % params.size;
  band = 2u * (index - own);
  is_negated = false;
  rank = select(own, 2u * params.size - 1u - own, IS_SVD);
  let magnitude = bisected(T(), load_values(index));
  store_values(index, pick_T(magnitude, neg_T(magnitude), is_negated & !is_zero_T(magnitude)));
}
