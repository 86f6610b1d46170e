// Reads four neighbouring pixels of the image S. If ALIGNED, they start at a multiple of four.

#type S
#const ALIGNED
#input S

// `first` is inside the image. Pixels past its end are arbitrary.
fn quad_of_S(first: u32) -> array<vec4f, 4> {
  if ALIGNED {
    return load4_S(first / 4u);
  } else {
    let raw = raw_run_S(first);
    return array(unpacked_S(raw[0]), unpacked_S(raw[1]), unpacked_S(raw[2]), unpacked_S(raw[3]));
  }
}
