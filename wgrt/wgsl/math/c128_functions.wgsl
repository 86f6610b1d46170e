// The elementary functions of C128, and what they need to know of the type.

#import math/c128
#import math/f64_exponentials
#import math/f64_trigonometry
#import math/complex_functions T=C128 R=F64 L=unroll_if_quick
#import math/complex_logarithms T=C128 R=F64 L=unroll_if_quick
#import math/complex_inverses T=C128 R=F64 L=unroll_if_quick
#import math/complex_powers T=C128 R=F64 L=unroll_if_quick

// Each part rounded to 26 bits, so that products of these and of what they leave out are exact.
fn heads_C128(z: C128) -> C128 {
    let half = Words(0x04000000u, 0u);
    return C128(add_words(z.xy, half), add_words(z.zw, half)) & Words(0xf8000000u, ~0u).xyxy;
}
