// The phase of a chirp, which a float would lose: k^2 modulo a number, by Barrett's method.

// For k up to half the modulus, which is at most 2^31. `ratio` is 2^64 / modulus, rounded down.
fn square_modulo(k: u32, modulus: u32, ratio: vec2u) -> u32 {
  let fraction = k * ratio.y + product_words(k, ratio.x).y;
  // The quotient is at most one short.
  let rest = k * k - product_words(k, fraction).y * modulus;
  return min(rest, rest - modulus);
}
