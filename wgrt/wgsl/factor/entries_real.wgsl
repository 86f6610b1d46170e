// What lets one shader serve real and complex matrices, where their type T is the real type R.
// `factor/entries_complex` has the same functions.

#type T, R

const PARTS_T = 1u;

fn part_T(x: T, index: u32) -> R { return x; }
fn adjoint_T(x: T) -> T { return x; }
fn is_real_T(x: T) -> bool { return true; }
fn real_part_T(x: T) -> R { return x; }
fn from_real_T(x: R) -> T { return x; }
fn plus_real_T(x: T, more: R) -> T { return add_R(x, more); }
fn times_real_T(x: T, factor: R) -> T { return mul_R(x, factor); }
fn over_real_T(x: T, divisor: R) -> T { return div_R(x, divisor); }
fn times_T(a: T, b: T) -> T { return mul_R(a, b); }
fn square_T(x: T) -> R { return mul_ordinary_R(x, x); }
