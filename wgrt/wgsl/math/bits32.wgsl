// The bits of an f32, in a form that fast-math cannot see through.
//
// Metal, FXC and Mesa assume that no float is NaN or infinite, and regroup arithmetic. They follow
// a value through a bitcast too, and would drop a test of its bits. So every value passes
// `opaque_zero()`, which the importer defines as a zero that it reads from a uniform.

const F32_SIGN = 0x80000000u;
const F32_INFINITY = 0x7f800000u;
const F32_NAN = 0x7fc00000u;
const F32_ONE = 0x3f800000u;
const F32_SMALLEST_NORMAL = 0x00800000u;

fn bits_of_f32(x: f32) -> u32 { return bitcast<u32>(x) | opaque_zero(); }
// Also the way to write infinity and NaN, which a const-expression must not produce.
fn f32_from_bits(bits: u32) -> f32 { return bitcast<f32>(bits | opaque_zero()); }
fn magnitude_bits_f32(x: f32) -> u32 { return bits_of_f32(x) & ~F32_SIGN; }

// Gives back x, rounded: the arithmetic inside cannot be regrouped or fused with that outside.
fn fenced_f32(x: f32) -> f32 { return bitcast<f32>(bits_of_f32(x)); }
// Gives back x, as a value that is not known to equal x or `fenced_f32(x)`.
fn unlike_f32(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ opaque_zero()); }
