// Reads a cube that holds 64 bits for each of the three edges that leave a corner: both of its
// ends, in integers of 11, 11 and 10 bits, red lowest.

#type S
#needs entry_S

fn corner_S(bits: u32) -> vec3f {
  return vec3f(vec3i(vec3(bits & 0x7ffu, (bits >> 11u) & 0x7ffu, bits >> 22u)));
}

fn edge_S(at: u32, axis: u32, stride: u32) -> array<vec3f, 2> {
  let ends = words_of_I64(entry_S(3u * at + axis));
  return array(corner_S(ends.x), corner_S(ends.y));
}
