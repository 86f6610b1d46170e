// Loads runs and tiles of the input S. Places and strides count runs.

#import factor/tile
#type S
#const IN_QUADS
#input S

fn run_of_S(at: u32) -> Run {
  if IN_QUADS {
    return load4_S(at);
  } else {
    var run = Run();
    @unroll for (var lane = 0u; lane < SIDE; lane++) { run[lane] = load_S(at * SIDE + lane); }
    return run;
  }
}

fn tile_of_S(at: u32, stride: u32) -> Tile {
  var tile = Tile();
  @unroll for (var row = 0u; row < SIDE; row++) { tile[row] = run_of_S(at + row * stride); }
  return tile;
}
