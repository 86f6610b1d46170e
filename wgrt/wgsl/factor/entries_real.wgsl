// What lets one shader serve real and complex matrices, where their type T is the real type R.
// `factor/entries_complex` has the same functions.

#type T, R

fn adjoint_T(x: T) -> T { return x; }
fn is_real_T(x: T) -> bool { return true; }
fn real_part_T(x: T) -> R { return x; }
fn from_real_T(x: R) -> T { return x; }
fn plus_real_T(x: T, more: R) -> T { return add_R(x, more); }
fn times_real_T(x: T, factor: R) -> T { return mul_R(x, factor); }
fn over_real_T(x: T, divisor: R) -> T { return div_R(x, divisor); }
fn times_T(a: T, b: T) -> T { return mul_R(a, b); }
fn square_T(x: T) -> R { return mul_ordinary_R(x, x); }
fn inverse_T(x: T) -> T { return div_R(one_R(), x); }

// Its parts in f32, and back.
fn rough_T(x: T) -> vec2f { return vec2(f32_from_R(x), 0.0); }
fn from_rough_T(parts: vec2f) -> T { return R_from_f32(parts.x); }
