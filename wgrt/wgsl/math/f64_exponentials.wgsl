// What math/exponentials and math/hyperbolic need to know of F64.

#import math/f64_functions
#import math/exponentials R=F64
#import math/hyperbolic R=F64

// exp(x) is out of range, even halved, once the exponent of x is this.
const FAR_EXPONENT_F64 = 10;
const LOG2_E_F64 = Words(0x652b82feu, 0x3ff71547u);
const LOG10_E_F64 = Words(0x1526e50eu, 0x3fdbcb7bu);
// In two pieces, the first so short that its product with an exponent is exact.
const LOG10_2_F64 = array(Words(0x509f8000u, 0x3fd34413u), Words(0xb83b532au, 0xbd380433u));

// x * 2^power for a normal x, which overflows, or rounds to a subnormal, as IEEE 754 has it.
fn rescaled_F64(x: F64, power: i32) -> F64 {
    let parts = raw_parts_F64(x);
    return rounded_F64(sign_bit_F64(x), Parts_F64(parts.significand, parts.exponent + power));
}

fn log_near_one_F64(excess: F64) -> F64 { return fenced_F64(log_from_excess_F64(0, excess)); }
