// Replaces the upper half of a Hermitian block on the diagonal by the U of adjoint(U) @ U. The
// block has `runs` tiles on a side, from row and column `first`. It is made a row of tiles at a
// time, which the members of the crew take in turn.

#import factor/crew
#import factor/read_tiles S=work
#import factor/write_tiles S=work
#param size, stride, first, runs, steps
#needs pivot_root

// Only its upper half has meaning.
fn factored_tile(tile: Tile) -> Tile {
  var u = tile;
  @unroll for (var step = 0u; step < SIDE; step++) {
    let root = pivot_root(u[step][step]);
    if step + 1u < SIDE { u[step] = divided_run(u[step], root); }
    u[step][step] = root;
    @unroll for (var row = step + 1u; row < SIDE; row++) {
      u[row] = plus_multiple(u[row], neg_T(conjugate(u[step][row])), u[step]);
    }
  }
  return u;
}

fn factor(matrix: u32, member: u32) {
  let stride = params.stride;
  let corner = (matrix * params.size + params.first) * stride + params.first / SIDE;
  for (var turn = 0u; turn < params.steps; turn++) {
    let step = counted(turn);
    let band = corner + step * SIDE * stride;
    for (var run = step + member; run < params.runs; run += CREW) {
      var sums = negated_tile(tile_of_work(band + run, stride));
      for (var above = corner; above < band; above += SIDE * stride) {
        let left = adjoint(tile_of_work(above + step, stride));
        sums = plus_product(sums, left, tile_of_work(above + run, stride));
      }
      put_tile_in_work(band + run, stride, negated_tile(sums));
    }
    meet();
    let diagonal = factored_tile(tile_of_work(band + step, stride));
    meet();
    if member == 0u { put_tile_in_work(band + step, stride, diagonal); }
    for (var run = step + 1u + member; run < params.runs; run += CREW) {
      let negated = negated_tile(tile_of_work(band + run, stride));
      put_tile_in_work(band + run, stride, solved_tile(adjoint(diagonal), negated));
    }
    meet();
  }
}
