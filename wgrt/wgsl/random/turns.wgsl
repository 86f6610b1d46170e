// The cosine of a fraction of a turn, from 0 to 1, for f32. It needs no reduction by pi.

fn cosine_of_turn(turn: f32) -> f32 {
  // It is the sine of this many quarter turns, which is exact, and between -1 and 1.
  let quarters = fenced_f32(4.0 * abs(fenced_f32(turn - 0.5)) - 1.0);
  let square = quarters * quarters;
  // Taylor's series of sin(pi / 2 * x) / x.
  let far = ((5.6921729e-8 * square - 3.5988432e-6) * square + 1.6044118e-4) * square - 4.6817541e-3;
  return quarters * (((far * square + 0.079692626) * square - 0.6459641) * square + 1.5707963);
}
