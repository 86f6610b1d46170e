// The eigenvectors of Schur forms, by back-substitution in the complex type T. A member makes one,
// a column of `vectors`, and a phase one row of it, from the bottom up.
//
// Conjugate eigenvalues of a real matrix get exactly conjugate vectors, and real ones real vectors.

#import factor/phases
#import factor/similar
#type T, R
#param digits
#input work, values, vectors
#output vectors
#needs times_T, binade_T, times_power_T, from_real_T

// A vector is scaled down before an entry would pass this, so that no sum can overflow.
const HIGHEST_GROWTH = 16;

// `pivot * x + beside * y = right`.
struct Equation { pivot: T, beside: T, right: T }

fn entry(matrix: u32, row: u32, column: u32) -> T {
  return load_work(place_in_h(matrix, row, column));
}

fn is_second_of_block(matrix: u32, row: u32) -> bool {
  return row > 0u && row < params.size && !is_zero_T(entry(matrix, row, row - 1u));
}

fn run_phase(phase: u32, member: u32) {
  let matrix = member / params.size;
  let index = member - matrix * params.size;
  let vector = matrix * params.size * params.size + index;
  let stop = index + 1u + u32(is_second_of_block(matrix, index + 1u));
  let last = params.size - 1u - phase;
  if last >= stop {
    store_vectors(vector + last * params.size, T());
  } else if !is_second_of_block(matrix, last + 1u) {
    let top = last - u32(is_second_of_block(matrix, last));
    solve_block(matrix, vector, load_values(member), top, last, stop);
  }
}

// That of `row`, for the unknowns of the block that starts at `top`. The rest are known.
fn equation_of(
  matrix: u32, vector: u32, value: T, row: u32, top: u32, last: u32, stop: u32,
) -> Equation {
  // The first turn takes the eigenvalue off the diagonal, and the others add the known terms.
  var own = T();
  var sum = entry(matrix, row, row);
  for (var known = last; known < stop; known++) {
    let is_first = known == last;
    let left = select(entry(matrix, row, known), neg_T(one_T()), is_first);
    sum = mul_add_T(left, select(load_vectors(vector + known * params.size), value, is_first), sum);
    if is_first {
      own = sum;
      sum = T();
    }
  }
  var other = T();
  if last > top { other = entry(matrix, row, top + last - row); }
  return Equation(select(other, own, row == top), select(own, other, row == top), neg_T(sum));
}

fn largest_binade(equation: Equation) -> u32 {
  return max(binade_T(equation.pivot), binade_T(equation.beside));
}

// `above / below * 2^power`. Both are multiplied by the conjugate, which leaves a real divisor.
fn scaled_quotient(above: T, below: T, power: i32) -> T {
  let size = exponent_T(below);
  let unit = times_power_T(below, -size);
  var dividend = times_power_T(above, power - size);
  var divisor = unit;
  @unroll_if_quick for (var turn = 0u; turn < 2u; turn++) {
    let product = times_T(dividend, conj_T(unit));
    dividend = divisor;
    divisor = product;
  }
  return scale_down_T(dividend, real_T(divisor));
}

// Gaussian elimination with complete pivoting, for one row or two.
fn solve_block(matrix: u32, vector: u32, value: T, top: u32, last: u32, stop: u32) {
  var upper = Equation();
  var lower = Equation();
  for (var row = top; row <= last; row++) {
    lower = equation_of(matrix, vector, value, row, top, last, stop);
    if row == top { upper = lower; }
  }
  if largest_binade(lower) > largest_binade(upper) {
    let larger = lower;
    lower = upper;
    upper = larger;
  }
  let swaps = binade_T(upper.beside) > binade_T(upper.pivot);
  if swaps {
    upper = Equation(upper.beside, upper.pivot, upper.right);
    lower = Equation(lower.beside, lower.pivot, lower.right);
  }

  // A repeated eigenvalue makes a pivot zero. It is moved by as much as rounding might have.
  let least_binade = max(binade_T(value), 2u * params.digits) - params.digits + 1u;
  let least_pivot = from_real_T(power_of_two_R(i32(least_binade) - highest_exponent_R()));
  let is_own_block = last + 1u == stop;
  var x = T();
  var y = T();
  var shrinking = 0;
  // Each turn is `(minuend - x * term) / pivot`, and they share that code. They give the multiplier
  // of the elimination, the lower pivot, which is not divided, then y, and then x.
  for (var turn = select(3u, 0u, last > top); turn < 4u + opaque_zero(); turn++) {
    let of_lower = select(select(lower.pivot, lower.beside, turn == 1u), lower.right, turn == 2u);
    let minuend = times_power_T(select(of_lower, upper.right, turn == 3u), shrinking);
    let above = mul_add_T(neg_T(x), select(upper.beside, upper.right, turn == 2u), minuend);
    if turn == 1u {
      lower.beside = above;
    } else {
      var below = select(upper.pivot, lower.beside, turn == 2u);
      if binade_T(below) < least_binade { below = least_pivot; }
      let growth = i32(binade_T(above)) - i32(binade_T(below));
      let shrink = select(0, -growth, growth > HIGHEST_GROWTH);
      shrinking += shrink;
      y = times_power_T(x, shrink);
      x = scaled_quotient(above, below, shrink);
      // The eigenvalue's own block is singular, and leaves one entry free.
      if is_own_block && turn == select(3u, 2u, last > top) { x = one_T(); }
    }
  }

  store_vectors(vector + select(top, last, swaps) * params.size, x);
  if last > top { store_vectors(vector + select(last, top, swaps) * params.size, y); }
  for (var known = last + 1u; known < stop && shrinking != 0; known++) {
    let at = vector + known * params.size;
    store_vectors(at, times_power_T(load_vectors(at), shrinking));
  }
}
