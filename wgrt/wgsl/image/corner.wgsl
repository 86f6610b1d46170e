// A corner of a cube that holds three f32 for each.

fn corner_S(at: u32) -> vec3f {
  return vec3(sample_S(3u * at), sample_S(3u * at + 1u), sample_S(3u * at + 2u));
}
