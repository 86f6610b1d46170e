// Z, the complex number that transforms compute in, where the device has floats of type T. In
// memory it is a C. Sums may be regrouped and fused, which does a transform no harm.

#type T, C
#needs C_from_parts, real_C, imag_C

alias Z = vec2<T>;

fn opened(z: C) -> Z { return Z(real_C(z), imag_C(z)); }
fn closed(z: Z) -> C { return C_from_parts(z.x, z.y); }

fn plus(a: Z, b: Z) -> Z { return a + b; }
fn minus(a: Z, b: Z) -> Z { return a - b; }
fn over_i(z: Z) -> Z { return Z(z.y, -z.x); }
fn scaled(z: Z, factor: T) -> Z { return z * factor; }
fn plus_scaled(sum: Z, z: Z, factor: T) -> Z { return fma(z, Z(factor), sum); }
fn times(a: Z, b: Z) -> Z { return fma(a, b.xx, Z(-a.y, a.x) * b.y); }
