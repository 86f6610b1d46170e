// Reads a cube that holds three f32 for each corner.

#type S
#needs entry_S

fn corner_S(at: u32) -> vec3f {
  return vec3(entry_S(3u * at), entry_S(3u * at + 1u), entry_S(3u * at + 2u));
}

fn edge_S(at: u32, axis: u32, stride: u32) -> array<vec3f, 2> {
  return array(corner_S(at), corner_S(at + stride));
}
