// Makes all butterflies of N cells of a tile that are `stride` apart. Each result replaces a value
// of its own butterfly, so a stage needs no barrier inside it. `done` is the product of the factors
// so far.

#import fourier/tile
#type N
#const THREADS
#param tile_size, tile_columns: Divisor
#needs butterfly_N, times, opened

fn stage_N(thread: u32, stride: vec4u, done: u32) {
  for (var butterfly = thread; butterfly < params.tile_size / N; butterfly += THREADS) {
    let block_start = small_quotient(butterfly, stride) * stride.x;
    let first = butterfly + block_start * (N - 1u);
    var values: array<Z, N>;
    @unroll for (var j = 0u; j < N; j++) { values[j] = tile[cell(first + j * stride.x)]; }
    var results = butterfly_N(values);
    if stride.x != params.tile_columns.x {
      let row = small_quotient(butterfly - block_start, params.tile_columns);
      let steps = row * done * params.root_step;
      @unroll for (var k = 1u; k < N; k++) {
        results[k] = times(results[k], opened(load_roots(k * steps)));
      }
    }
    @unroll for (var k = 0u; k < N; k++) { tile[cell(first + k * stride.x)] = results[k]; }
  }
}
