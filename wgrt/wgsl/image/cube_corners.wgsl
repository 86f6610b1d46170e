// Reads a cube that holds 64 bits for each corner: three 21-bit integers, red lowest.

#type S
#needs entry_S

fn corner_S(at: u32) -> vec3f {
  let bits = words_of_I64(entry_S(at));
  let fields = vec3(bits.x, (bits.x >> 21u) | (bits.y << 11u), bits.y >> 10u);
  return vec3f(vec3i(fields & vec3(0x1fffffu)));
}

fn edge_S(at: u32, axis: u32, stride: u32) -> array<vec3f, 2> {
  return array(corner_S(at), corner_S(at + stride));
}
