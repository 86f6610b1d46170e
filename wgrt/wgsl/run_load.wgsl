// Loads a run of four elements of the input S, of which those past `count` are zero. With
// IN_QUADS_S, every run is an aligned quad.

#type T, S
#const IN_QUADS_S
#input S

fn run_of_S(at: u32, count: u32) -> array<T, 4> {
  if IN_QUADS_S {
    return load4_S(at / 4u);
  } else {
    var run = array(load_S(at), T(), T(), T());
    @unroll for (var lane = 1u; lane < 4u; lane++) {
      run[lane] = select(T(), load_S(at + min(lane, count - 1u)), lane < count);
    }
    return run;
  }
}
