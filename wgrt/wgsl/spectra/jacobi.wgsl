// Diagonalizes tiny matrices by plane rotations from both sides. An invocation keeps one matrix in
// registers. It stores the values in order, and any vectors as rows, the right ones first.
//
// The vectors are only ever rotated, so they are orthonormal whatever the rank.

#type T, R
#const THREADS, SIZE, IS_SVD, HAS_VECTORS
#param count, fraction_bits
#input matrices
#output values, vectors
#needs adjoint_T, times_T, times_real_T, real_part_T, from_real_T, square_T, binade_T

// The error is squared in each, so a matrix needs about five.
const MOST_SWEEPS = 40u;

struct Pair { first: T, second: T }
// The unitary matrix [cosine, sine; -conj(sine), conj(cosine)].
struct Rotation { cosine: T, sine: T }

// The row `pair` times the rotation.
fn turned(pair: Pair, by: Rotation) -> Pair {
  return Pair(
    mul_add_T(pair.first, by.cosine, times_T(pair.second, neg_T(adjoint_T(by.sine)))),
    mul_add_T(pair.first, by.sine, times_T(pair.second, adjoint_T(by.cosine))),
  );
}

fn conjugated(by: Rotation) -> Rotation {
  return Rotation(adjoint_T(by.cosine), adjoint_T(by.sine));
}

fn squares(pair: Pair) -> R { return add_R(square_T(pair.first), square_T(pair.second)); }

fn scaled(pair: Pair, factor: R) -> Pair {
  return Pair(times_real_T(pair.first, factor), times_real_T(pair.second, factor));
}

fn normalized(pair: Pair) -> Pair {
  return scaled(pair, fenced_R(div_ordinary_R(one_R(), sqrt_R(squares(pair)))));
}

// For the Hermitian [a, corner; conj(corner), a + spread]: the sine over the cosine of the smaller
// rotation that makes it diagonal.
fn tangent(corner: T, spread: R) -> T {
  let both = Pair(corner, from_real_T(mul_R(spread, power_of_two_R(-1))));
  let binade = max(binade_T(both.first), binade_T(both.second));
  if binade == 0u { return T(); }
  let near_one = scaled(both, power_of_two_R(highest_exponent_R() - i32(binade)));
  let half = fenced_R(real_part_T(near_one.second));
  let below = add_R(half, copy_sign_R(sqrt_R(squares(near_one)), half));
  return times_real_T(near_one.first, div_ordinary_R(one_R(), below));
}

fn rotation_by(tangent: T) -> Rotation {
  let unit = normalized(Pair(one_T(), tangent));
  return Rotation(unit.first, unit.second);
}

// The squares of entries above this binade do not underflow.
fn least_binade() -> u32 { return u32(highest_exponent_R() * 3 / 5); }

// Beside the diagonal entries of its row and its column, so that small values stay accurate.
fn is_negligible(binade: u32, first: T, second: T) -> bool {
  let mean = (binade_T(first) + binade_T(second)) / 2u;
  return (binade < least_binade()) | (binade + params.fraction_bits + 1u < mean);
}

struct Step { left: Rotation, right: Rotation, diagonal: Pair }

// What makes the 2x2 matrix with these rows diagonal.
fn step_for(upper: Pair, lower: Pair) -> Step {
  if IS_SVD {
    // The right rotation makes the columns orthogonal, and the left turns the longer onto its axis.
    let lower_overlap = times_T(adjoint_T(lower.first), lower.second);
    let overlap = mul_add_T(adjoint_T(upper.first), upper.second, lower_overlap);
    let first_squares = squares(Pair(upper.first, lower.first));
    let spread = fenced_R(sub_R(squares(Pair(upper.second, lower.second)), first_squares));
    let right = rotation_by(tangent(overlap, spread));
    let top = turned(upper, right);
    let bottom = turned(lower, right);
    var longer = Pair(adjoint_T(bottom.second), top.second);
    if has_sign_R(spread) { longer = Pair(top.first, neg_T(adjoint_T(bottom.first))); }
    let unit = normalized(longer);
    let left = Rotation(unit.first, unit.second);
    let first = turned(Pair(top.first, bottom.first), conjugated(left)).first;
    let second = turned(Pair(top.second, bottom.second), conjugated(left)).second;
    return Step(left, right, Pair(first, second));
  } else {
    let slope = tangent(upper.second, real_part_T(sub_T(lower.second, upper.first)));
    let shift = from_real_T(real_part_T(times_T(slope, adjoint_T(upper.second))));
    let rotation = rotation_by(slope);
    return Step(rotation, rotation, Pair(sub_T(upper.first, shift), add_T(lower.second, shift)));
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let matrix = (workgroup.x + params.origin.x) * THREADS + thread;
  if matrix >= params.count { return; }
  var a = array<T, SIZE * SIZE>();
  var right = array<T, SIZE * SIZE>();
  var left = array<T, SIZE * SIZE>();
  @unroll for (var at = 0u; at < SIZE * SIZE; at++) {
    a[at] = load_matrices(matrix * SIZE * SIZE + at);
  }
  @unroll for (var p = 0u; p < SIZE; p++) {
    right[p * SIZE + p] = one_T();
    left[p * SIZE + p] = one_T();
  }

  var is_diagonal = false;
  for (var sweep = 0u; !is_diagonal & (sweep < MOST_SWEEPS + opaque_zero()); sweep++) {
    is_diagonal = true;
    @unroll for (var p = 0u; p < SIZE; p++) {
      @unroll for (var q = p + 1u; q < SIZE; q++) {
        let upper = Pair(a[p * SIZE + p], a[p * SIZE + q]);
        let lower = Pair(a[q * SIZE + p], a[q * SIZE + q]);
        let binade = max(binade_T(upper.second), binade_T(lower.first));
        if !is_negligible(binade, upper.first, lower.second) {
          is_diagonal = false;
          let step = step_for(upper, lower);
          @unroll for (var k = 0u; k < SIZE; k++) {
            var pair = turned(Pair(a[k * SIZE + p], a[k * SIZE + q]), step.right);
            a[k * SIZE + p] = pair.first;
            a[k * SIZE + q] = pair.second;
            if IS_SVD {
              pair = turned(Pair(a[p * SIZE + k], a[q * SIZE + k]), conjugated(step.left));
            } else {
              pair = Pair(adjoint_T(pair.first), adjoint_T(pair.second));
            }
            a[p * SIZE + k] = pair.first;
            a[q * SIZE + k] = pair.second;
            pair = turned(Pair(right[p * SIZE + k], right[q * SIZE + k]), step.right);
            right[p * SIZE + k] = pair.first;
            right[q * SIZE + k] = pair.second;
            pair = turned(Pair(left[p * SIZE + k], left[q * SIZE + k]), step.left);
            left[p * SIZE + k] = pair.first;
            left[q * SIZE + k] = pair.second;
          }
          a[p * SIZE + p] = step.diagonal.first;
          a[q * SIZE + q] = step.diagonal.second;
          a[p * SIZE + q] = T();
          a[q * SIZE + p] = T();
        }
      }
    }
  }

  var found = array<R, SIZE>();
  @unroll for (var p = 0u; p < SIZE; p++) {
    found[p] = real_part_T(a[p * SIZE + p]);
    if IS_SVD { found[p] = abs_T(a[p * SIZE + p]); }
  }
  let spoiler = pick_R(nan_R(), one_R(), is_diagonal);
  @unroll for (var p = 0u; p < SIZE; p++) {
    var rank = 0u;
    @unroll for (var q = 0u; q < SIZE; q++) {
      let is_tied = (q < p) & equal_R(found[q], found[p]);
      rank += u32(is_tied | select(less_R(found[q], found[p]), less_R(found[p], found[q]), IS_SVD));
    }
    let place = matrix * SIZE + rank;
    store_values(place, pick_R(nan_R(), found[p], is_diagonal));
    if HAS_VECTORS {
      @unroll for (var k = 0u; k < SIZE; k++) {
        store_vectors(place * SIZE + k, times_real_T(right[p * SIZE + k], spoiler));
      }
      if IS_SVD {
        // The left vector takes the sign or the phase of its entry of the diagonal.
        var phase = one_T();
        if exponent_R(found[p]) > -highest_exponent_R() {
          phase = times_real_T(a[p * SIZE + p], div_R(spoiler, found[p]));
        }
        let start = (params.count * SIZE + place) * SIZE;
        @unroll for (var k = 0u; k < SIZE; k++) {
          store_vectors(start + k, times_T(left[p * SIZE + k], phase));
        }
      }
    }
  }
}
