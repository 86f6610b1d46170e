// As `fourier/native`, in software f64. Each function inlines as few operations as it can.

alias Z = C128;

fn opened(z: C128) -> Z { return z; }
fn closed(z: Z) -> C128 { return z; }

fn plus(a: Z, b: Z) -> Z {
  var sum = a;
  var rest = b;
  for (var part = 0u; part < 2u + opaque_zero(); part++) {
    sum = append_C128(sum, add_F64(real_C128(sum), real_C128(rest)));
    rest = swap_parts_C128(rest);
  }
  return sum;
}
fn minus(a: Z, b: Z) -> Z { return plus(a, neg_C128(b)); }
fn over_i(z: Z) -> Z { return over_i_C128(z); }
fn scaled(z: Z, factor: F64) -> Z { return scale_C128(z, factor); }
fn plus_scaled(sum: Z, z: Z, factor: F64) -> Z { return plus(sum, scaled(z, factor)); }
fn times(a: Z, b: Z) -> Z {
  return plus_scaled(scaled(a, real_C128(b)), times_i_C128(a), imag_C128(b));
}
