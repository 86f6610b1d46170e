// Replaces the upper half of a Hermitian block on the diagonal by the U of adjoint(U) @ U. The
// block has `runs` tiles on a side, from row and column `first`. It is made a row of tiles at a
// time, which the members of the crew take in turn.

#import factor/crew
#import factor/read_tiles S=work
#import factor/write_tiles S=work
#const IS_SINGLE
#param size, stride, first, runs, steps
#needs pivot_root

// Only its upper half has meaning. What is left of it moves up and left at each step, and the rows
// of the result move up, so that the root and the division are compiled once.
fn factored_tile(tile: Tile) -> Tile {
  var rest = tile;
  var u = Tile();
  if IS_SINGLE {
    u[0][0] = pivot_root(rest[0][0]);
  } else {
    for (var step = 0u; step < SIDE + opaque_zero(); step++) {
      let root = pivot_root(rest[0][0]);
      var top = divided_run(rest[0], root);
      top[0] = root;
      @unroll for (var row = 1u; row < SIDE; row++) {
        let weight = neg_T(conjugate(top[row]));
        @unroll for (var column = row; column < SIDE; column++) {
          rest[row - 1u][column - 1u] = mul_add_T(weight, top[column], rest[row][column]);
        }
        u[row - 1u] = u[row];
      }
      u[SIDE - 1u] = top;
    }
  }
  // Each row of `u` starts at its diagonal.
  var result = Tile();
  @unroll for (var row = 0u; row < SIDE; row++) {
    @unroll for (var column = row; column < SIDE; column++) {
      result[row][column] = u[row][column - row];
    }
  }
  return result;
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
      let sums = negated_tile(tile_of_work(band + run, stride));
      put_tile_in_work(band + run, stride, solved_tile(adjoint(diagonal), sums));
    }
    meet();
  }
}
