// Stores runs and tiles in the output S. Places and strides count runs.

#import factor/tile
#type S
#const IN_QUADS
#output S

fn put_run_in_S(at: u32, run: Run) {
  if IN_QUADS {
    store4_S(at, run);
  } else {
    @unroll for (var lane = 0u; lane < SIDE; lane++) { store_S(at * SIDE + lane, run[lane]); }
  }
}

fn put_tile_in_S(at: u32, stride: u32, tile: Tile) {
  @unroll for (var row = 0u; row < SIDE; row++) { put_run_in_S(at + row * stride, tile[row]); }
}
