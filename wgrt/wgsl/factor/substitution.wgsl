// What the shaders share that replace `tiles` tiles of rows of b by the x of triangle @ x = b.
//
// The triangle is a lower one, or IS_UPPER, or IS_ADJOINT: the adjoint of the upper one in memory.
// With SWAPS each row of b is first swapped with the one that `pivots` names, which may lie below
// them all. If `keeps_solved`, the transpose of x also goes to `solved`, for the product that
// follows. A place is (the first run, the runs to the next row, and to the next matrix).

#import factor/read_tiles S=triangle
#import factor/read_tiles S=b
#import factor/write_tiles S=b
#import factor/write_tiles S=solved
#const IS_ADJOINT
#param triangle_place: vec4u, b_place: vec4u, runs: Divisor, tiles, pivots_step, keeps_solved
#input pivots

// One run of columns of one matrix.
struct Strip { matrix: u32, run: u32 }

fn strip_at(index: u32) -> Strip {
  let matrix = quotient(index, params.runs);
  return Strip(matrix, index - matrix * params.runs.x);
}

// Which tile of a strip is solved at `step`.
fn tile_at(step: u32) -> u32 { return select(step, params.tiles - 1u - step, IS_UPPER); }

fn row_at(strip: Strip, row: u32) -> u32 {
  return params.b_place.x + row * params.b_place.y + strip.matrix * params.b_place.z + strip.run;
}

fn pivot_of(strip: Strip, row: u32) -> u32 {
  return load_pivots(strip.matrix * params.pivots_step + row);
}

fn coefficients(strip: Strip, down: u32, across: u32) -> Tile {
  let place = params.triangle_place;
  let start = place.x + strip.matrix * place.z;
  if IS_ADJOINT {
    return adjoint(tile_of_triangle(start + across * SIDE * place.y + down, place.y));
  } else {
    return tile_of_triangle(start + down * SIDE * place.y + across, place.y);
  }
}

fn strip_tile(strip: Strip, tile: u32) -> Tile {
  return tile_of_b(row_at(strip, tile * SIDE), params.b_place.y);
}

// `sums` is the negative of the tile's right side, plus the terms of those that are solved.
fn solve(strip: Strip, tile: u32, sums: Tile) -> Tile {
  let x = solved_tile(coefficients(strip, tile, tile), sums);
  put_tile_in_b(row_at(strip, tile * SIDE), params.b_place.y, x);
  if params.keeps_solved != 0u {
    let column = (strip.matrix * params.runs.x + strip.run) * SIDE;
    put_tile_in_solved(column * params.tiles + tile, params.tiles, transposed(x));
  }
  return x;
}
