// Diagonalizes tiny matrices by plane rotations from both sides. An invocation keeps one matrix in
// registers. It stores the values in order, and any vectors as rows, the right ones first.
//
// Registers have fixed names, so it always rotates the first two indexes, and moves others there.
// The vectors are only ever rotated, so they are orthonormal whatever the rank.

#type T, R
#const THREADS, SIZE, IS_SVD, HAS_VECTORS
#param count, fraction_bits
#input matrices
#output values, vectors
#needs adjoint_T, times_T, times_real_T, real_part_T, from_real_T, square_T
#needs binade_T, times_power_T

// For each index. The error is squared twice in each, so a matrix needs about three.
const MOST_ROUNDS = 20u;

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

fn normalized(pair: Pair) -> Pair {
  let factor = fenced_R(div_ordinary_R(one_R(), sqrt_R(squares(pair))));
  return Pair(times_real_T(pair.first, factor), times_real_T(pair.second, factor));
}

// For the Hermitian [a, corner; conj(corner), a + spread]: the sine over the cosine of the smaller
// rotation that makes it diagonal.
fn tangent(corner: T, spread: R) -> T {
  let both = Pair(corner, from_real_T(mul_R(spread, power_of_two_R(-1))));
  let binade = max(binade_T(both.first), binade_T(both.second));
  if binade == 0u { return T(); }
  // In integers, since fast-math could square a factor first, and overflow.
  let power = highest_exponent_R() - i32(binade);
  let near_one = Pair(times_power_T(both.first, power), times_power_T(both.second, power));
  let half = real_part_T(near_one.second);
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
fn are_negligible(corners: Pair, diagonal: Pair) -> bool {
  let binade = max(binade_T(corners.first), binade_T(corners.second));
  let mean = (binade_T(diagonal.first) + binade_T(diagonal.second)) / 2u;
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

// The matrix, and the vectors as rows.
var<private> a: array<T, SIZE * SIZE>;
var<private> right: array<T, SIZE * SIZE>;
var<private> left: array<T, SIZE * SIZE>;

fn is_diagonal() -> bool {
  var holds = true;
  @unroll for (var p = 0u; p < SIZE; p++) {
    @unroll for (var q = p + 1u; q < SIZE; q++) {
      let corners = Pair(a[p * SIZE + q], a[q * SIZE + p]);
      holds &= are_negligible(corners, Pair(a[p * SIZE + p], a[q * SIZE + q]));
    }
  }
  return holds;
}

// A matrix of one element never gets as far as a rotation.
const SECOND = 1u % SIZE;

fn rotate_first_two() {
  let upper = Pair(a[0], a[SECOND]);
  let lower = Pair(a[SECOND * SIZE], a[SECOND * SIZE + SECOND]);
  if are_negligible(Pair(upper.second, lower.first), Pair(upper.first, lower.second)) { return; }
  let step = step_for(upper, lower);
  a[0] = step.diagonal.first;
  a[SECOND] = T();
  a[SECOND * SIZE] = T();
  a[SECOND * SIZE + SECOND] = step.diagonal.second;
  @unroll for (var k = 2u; k < SIZE; k++) {
    let row = turned(Pair(a[k * SIZE], a[k * SIZE + 1u]), step.right);
    var column = Pair(adjoint_T(row.first), adjoint_T(row.second));
    if IS_SVD { column = turned(Pair(a[k], a[SIZE + k]), conjugated(step.left)); }
    a[k * SIZE] = row.first;
    a[k * SIZE + 1u] = row.second;
    a[k] = column.first;
    a[SIZE + k] = column.second;
  }
  if HAS_VECTORS {
    @unroll for (var k = 0u; k < SIZE; k++) {
      var pair = turned(Pair(right[k], right[SECOND * SIZE + k]), step.right);
      right[k] = pair.first;
      right[SECOND * SIZE + k] = pair.second;
      if IS_SVD {
        pair = turned(Pair(left[k], left[SECOND * SIZE + k]), step.left);
        left[k] = pair.first;
        left[SECOND * SIZE + k] = pair.second;
      }
    }
  }
}

// Each index takes the place of the one before it, and the first goes last.
fn cycle_all() {
  let old_a = a;
  let old_right = right;
  let old_left = left;
  @unroll for (var p = 0u; p < SIZE; p++) {
    @unroll for (var q = 0u; q < SIZE; q++) {
      a[p * SIZE + q] = old_a[(p + 1u) % SIZE * SIZE + (q + 1u) % SIZE];
      right[p * SIZE + q] = old_right[(p + 1u) % SIZE * SIZE + q];
      left[p * SIZE + q] = old_left[(p + 1u) % SIZE * SIZE + q];
    }
  }
}

// The same, but the first stays.
fn cycle_others() {
  let old_a = a;
  let old_right = right;
  let old_left = left;
  @unroll for (var p = 0u; p < SIZE; p++) {
    @unroll for (var q = 0u; q < SIZE; q++) {
      const row = min(p, 1u) * (p % max(SIZE - 1u, 1u) + 1u);
      const column = min(q, 1u) * (q % max(SIZE - 1u, 1u) + 1u);
      a[p * SIZE + q] = old_a[row * SIZE + column];
      right[p * SIZE + q] = old_right[row * SIZE + q];
      left[p * SIZE + q] = old_left[row * SIZE + q];
    }
  }
}

// The first left vector takes the sign or the phase of its element of the diagonal.
fn make_first_positive() {
  let size = abs_T(a[0]);
  if HAS_VECTORS {
    if exponent_R(size) > -highest_exponent_R() {
      let phase = times_real_T(a[0], fenced_R(div_ordinary_R(one_R(), size)));
      @unroll for (var k = 0u; k < SIZE; k++) { left[k] = times_T(left[k], phase); }
    }
  }
  a[0] = from_real_T(size);
}

fn store_in_order(matrix: u32, has_converged: bool) {
  let spoiled = from_real_T(nan_R());
  @unroll for (var p = 0u; p < SIZE; p++) {
    let own = real_part_T(a[p * SIZE + p]);
    var place = matrix * SIZE;
    @unroll for (var q = 0u; q < SIZE; q++) {
      let other = real_part_T(a[q * SIZE + q]);
      let is_before = select(less_R(other, own), less_R(own, other), IS_SVD);
      place += u32(is_before | ((q < p) & equal_R(other, own)));
    }
    store_values(place, pick_R(nan_R(), own, has_converged));
    if HAS_VECTORS {
      @unroll for (var k = 0u; k < SIZE; k++) {
        store_vectors(place * SIZE + k, select(spoiled, right[p * SIZE + k], has_converged));
        if IS_SVD {
          let at = (params.count * SIZE + place) * SIZE + k;
          store_vectors(at, select(spoiled, left[p * SIZE + k], has_converged));
        }
      }
    }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let matrix = (workgroup.x + params.origin.x) * THREADS + thread;
  if matrix >= params.count { return; }
  @unroll for (var at = 0u; at < SIZE * SIZE; at++) {
    a[at] = load_matrices(matrix * SIZE * SIZE + at);
    right[at] = select(T(), one_T(), at % (SIZE + 1u) == 0u);
    left[at] = right[at];
  }
  // The zero keeps these loops rolled, so that a rotation is compiled once.
  let size = SIZE + opaque_zero();
  var has_converged = false;
  for (var turn = 0u; turn < MOST_ROUNDS * size; turn++) {
    has_converged = is_diagonal();
    if has_converged { break; }
    for (var other = 1u; other < size; other++) {
      rotate_first_two();
      cycle_others();
    }
    cycle_all();
  }
  if IS_SVD {
    for (var p = 0u; p < size; p++) {
      make_first_positive();
      cycle_all();
    }
  }
  store_in_order(matrix, has_converged);
}
