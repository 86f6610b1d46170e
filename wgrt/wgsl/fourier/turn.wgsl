// Roots of unity in the complex type C, whose parts are T. Loops have the attribute L, and M is
// the quickest multiply-add of T.
//
// Whole quarter turns come off in integers, so every root is as accurate as one near 1.

#type T, C, L, M
#needs C_from_parts, over_i_C, neg_C, T_from_i32

// exp(-2 pi i k / n), for k under n and 2^31. A step of k is `quarters` quarter turns, roughly. A
// quarter of a step is `head + tail` radians, where the head is so short that its products are exact.
fn turn_C(k: u32, n: u32, quarters: f32, head: T, tail: T) -> C {
  // A sum with 1.5 * 2^23 ends in the nearest whole number.
  let quadrant = bitcast<u32>(fma(f32(bitcast<i32>(k)), quarters, 12582912.0)) & 7u;
  let rest = T_from_i32(bitcast<i32>(quadrant * n - 4u * k));
  let small = mul_ordinary_T(rest, tail);
  let angle = M(rest, head, small);
  let square = mul_ordinary_T(angle, angle);
  var odd = constant_T(SINE_SERIES_T[0]);
  var even = constant_T(COSINE_SERIES_T[0]);
  @L for (var term = 1u; term < SINE_TERMS_T - 1u; term++) {
    odd = M(odd, square, constant_T(SINE_SERIES_T[term]));
    even = M(even, square, constant_T(COSINE_SERIES_T[term]));
  }
  let sine = M(rest, head, M(mul_ordinary_T(angle, square), odd, small));
  let near = C_from_parts(M(even, square, one_T()), sine);
  let turned = select(near, over_i_C(near), (quadrant & 1u) != 0u);
  return select(turned, neg_C(turned), (quadrant & 2u) != 0u);
}
