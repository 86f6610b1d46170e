// What lets one shader serve real and complex matrices, where their type T has parts of type R.
// `factor/entries_real` has the same functions. Those of `factor/powers` are here for T too.

#type T, R
#needs binade_R, times_power_R

const PARTS_T = 2u;

fn part_T(z: T, index: u32) -> R { return real_T(select(z, swap_parts_T(z), index == 1u)); }
fn adjoint_T(z: T) -> T { return conj_T(z); }
fn is_real_T(z: T) -> bool { return is_zero_R(imag_T(z)); }
fn real_part_T(z: T) -> R { return real_T(z); }
fn from_real_T(x: R) -> T { return T_from_parts(x, R()); }
fn plus_real_T(z: T, more: R) -> T { return T_from_parts(add_R(real_T(z), more), imag_T(z)); }
fn times_real_T(z: T, factor: R) -> T { return scale_T(z, factor); }
fn over_real_T(z: T, divisor: R) -> T { return scale_down_T(z, divisor); }
// In software this is half as much code as `mul_T`.
fn times_T(a: T, b: T) -> T { return mul_add_T(a, b, T()); }
fn square_T(z: T) -> R { return norm_T(z); }

fn binade_T(z: T) -> u32 { return max(binade_R(real_T(z)), binade_R(imag_T(z))); }

fn times_power_T(z: T, power: i32) -> T {
  return T_from_parts(times_power_R(real_T(z), power), times_power_R(imag_T(z), power));
}
