// Householder reflectors, with the signs of LAPACK's.
//
// That of a vector x takes any y to y + u * factor * (adjoint(u) y), and x itself to a real
// multiple of the first axis. u is x with another first entry, so x need not be rewritten.

#type T, R
#needs adjoint_T, real_part_T, from_real_T, plus_real_T, times_real_T, inverse_T, is_real_T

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
  return Reflector(from_real_T(image), moved, inverse_T(times_real_T(moved, image)));
}

// A row takes the conjugates of what a column does.
fn adjoint_if(x: T, is_wanted: bool) -> T { return select(x, adjoint_T(x), is_wanted); }
