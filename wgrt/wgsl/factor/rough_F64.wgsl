// Between finite F64 and f32, in a fifth of the code of the casts. Extra digits are dropped, and
// subnormals count as zero.

// x * 2^power, which must be finite in f32.
fn rough_F64(x: F64, power: i32) -> f32 {
  let words = words_of_F64(x);
  let binade = exponent_F64(x) + power + 127;
  let bits = sign_bit_F64(x) | (u32(binade) << 23u) | ((words.y << 12u) >> 9u) | (words.x >> 29u);
  return bitcast<f32>(select(bits, 0u, (biased_exponent_F64(x) == 0u) | (binade <= 0)));
}

fn from_rough_F64(x: f32) -> F64 {
  let bits = bitcast<u32>(x);
  let magnitude = bits & ~F32_SIGN;
  let high = (bits & F32_SIGN) | ((magnitude >> 3u) + ((1023u - 127u) << 20u));
  return F64_from_words(select(Words(bits << 29u, high), Words(), magnitude < F32_SMALLEST_NORMAL));
}
