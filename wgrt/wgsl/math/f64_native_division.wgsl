// Division and square root of F64 for software drivers, where they are the processor's, and exact.

#import math/f64_bits

fn div_F64(a: F64, b: F64) -> F64 { return special_quotient_F64(a, b, a / b); }
fn sqrt_F64(x: F64) -> F64 { return special_root_F64(x, sqrt(x)); }
