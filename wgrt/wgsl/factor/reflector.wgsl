// Householder reflectors, with the signs of LAPACK's.
//
// That of a vector x takes any y to y + u * factor * (adjoint(u) y), and x itself to a real
// multiple of the first axis. u is x with another first entry, so x need not be rewritten.

#type T, R
#needs adjoint_T, real_part_T, from_real_T, plus_real_T, over_real_T, square_T, is_real_T
#needs times_power_T

struct Reflector {
  // The first entry of x's image, and that of u.
  image: T,
  head: T,
  // Zero for the identity.
  factor: T,
}

// `squares` is |x|^2, and `has_tail` says that some entry after the first is not zero.
fn reflector_of(head: T, squares: R, has_tail: bool) -> Reflector {
  // Terms of such a sum may have underflowed. Callers scale so that this x is as good as zero.
  let is_negligible = exponent_R(squares) < -highest_exponent_R() * 7 / 10;
  if is_negligible || (!has_tail && is_real_T(head)) {
    return Reflector(from_real_T(real_part_T(head)), T(), T());
  }
  let length = copy_sign_R(sqrt_R(squares), real_part_T(head));
  let moved = plus_real_T(head, length);
  let image = neg_R(length);
  // 1 / (moved * image). The image's exponent is set aside, since a cube could leave the range.
  let power = -exponent_R(image);
  let divisor = mul_ordinary_R(square_T(moved), shifted_R(image, power));
  let factor = times_power_T(over_real_T(adjoint_T(moved), divisor), power);
  return Reflector(from_real_T(image), moved, factor);
}

fn adjoint_if(x: T, is_wanted: bool) -> T { return select(x, adjoint_T(x), is_wanted); }

// The stages of reflecting a column y, or a row from the other side. They share one multiply-add.
const PROJECTING = 0u;
const WEIGHING = 1u;
const UPDATING = 2u;

// PROJECTING adds one term to the `weight`, WEIGHING completes it, and UPDATING gives a new y.
fn reflection_term(stage: u32, u: T, factor: T, y: T, weight: T, is_row: bool) -> T {
  let left = adjoint_if(select(u, factor, stage == WEIGHING), is_row != (stage == PROJECTING));
  let addend = select(select(weight, T(), stage == WEIGHING), y, stage == UPDATING);
  return mul_add_T(left, select(weight, y, stage == PROJECTING), addend);
}
