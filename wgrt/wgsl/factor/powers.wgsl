// Exact scaling of the float type R by powers of two, in integers. Subnormals count as zero.

#type R

// 0 for a zero, and the most that it can be for what is not finite.
fn binade_R(x: R) -> u32 { return u32(exponent_R(x) + highest_exponent_R()); }

// For a finite x.
fn times_power_R(x: R, power: i32) -> R {
  let is_zero = binade_R(x) == 0u;
  let overflows = exponent_R(x) + power > highest_exponent_R();
  let size = pick_R(pick_R(shifted_R(x, power), highest_R(), overflows), R(), is_zero);
  return copy_sign_R(size, x);
}
