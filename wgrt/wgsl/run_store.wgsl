// Stores at most `count` of four elements in the output S. With IN_QUADS_S, every run is an
// aligned quad.

#type T, S
#const IN_QUADS_S
#output S

fn put_run_in_S(at: u32, count: u32, values: array<T, 4>) {
  if IN_QUADS_S {
    store4_S(at / 4u, values);
  } else {
    @unroll_if_quick for (var lane = 0u; lane < 4u; lane++) {
      if lane < count { store_S(at + lane, values[lane]); }
    }
  }
}
