// The elementary functions of C64, and what they need to know of the type.

#import math/c64
#import math/f32_exponentials
#import math/f32_trigonometry
#import math/complex_functions T=C64 R=f32 L=unroll
#import math/complex_logarithms T=C64 R=f32 L=unroll
#import math/complex_inverses T=C64 R=f32 L=unroll
#import math/complex_powers T=C64 R=f32 L=unroll

// Each part rounded to 12 bits, so that products of these and of what they leave out are exact.
fn heads_C64(z: C64) -> C64 { return (z + C64(0x800u)) & C64(0xfffff000u); }
