// A corner of a cube that holds three 21-bit integers in 64 bits for each, red lowest.

fn corner_S(at: u32) -> vec3f {
  let bits = sample_S(at);
  let fields = vec3(bits.x, (bits.x >> 21u) | (bits.y << 11u), bits.y >> 10u);
  return vec3f(vec3i(fields & vec3(0x1fffffu)));
}
