// Division by a number that the planner knows, as a multiplication. GPUs have no integer divider,
// and a software driver divides lane by lane. A divisor is (itself, multiplier, shift, unused).

// Exact for a dividend under 2^31.
fn quotient(dividend: u32, divisor: vec4u) -> u32 {
  let a = vec2((dividend << 1u) & 0xffffu, dividend >> 15u);
  let b = vec2(divisor.y & 0xffffu, divisor.y >> 16u);
  let middle = a.y * b.x + ((a.x * b.x) >> 16u);
  let high = a.y * b.y + (middle >> 16u) + ((a.x * b.y + (middle & 0xffffu)) >> 16u);
  return high >> divisor.z;
}
