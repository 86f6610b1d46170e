// Arithmetic on the pieces in which LU and Cholesky move a matrix: a run is SIDE neighbours in a
// row, and a tile is SIDE runs one under another. Types whose arithmetic is long get a small SIDE.
//
// Subtractions are made as sums onto the negated value, so that each term is one multiply-add.

#type T
#const SIDE, IS_UPPER, IS_UNIT
#needs negated, divided, conjugate

alias Run = array<T, SIDE>;
alias Tile = array<Run, SIDE>;

// FXC takes a value to vary once it is compared in a varying branch, and then refuses the barriers
// of a loop that depends on it. So such a loop has a bound of its own, and its body this counter.
fn counted(turn: u32) -> u32 { return turn + opaque_zero(); }

fn negated_run(run: Run) -> Run {
  var result = run;
  @unroll for (var lane = 0u; lane < SIDE; lane++) { result[lane] = negated(run[lane]); }
  return result;
}

fn negated_tile(tile: Tile) -> Tile {
  var result = tile;
  @unroll for (var row = 0u; row < SIDE; row++) { result[row] = negated_run(tile[row]); }
  return result;
}

fn plus_multiple(sums: Run, factor: T, run: Run) -> Run {
  var result = sums;
  @unroll for (var lane = 0u; lane < SIDE; lane++) {
    result[lane] = mul_add_T(factor, run[lane], sums[lane]);
  }
  return result;
}

fn plus_product(sums: Tile, left: Tile, right: Tile) -> Tile {
  var result = sums;
  @unroll for (var k = 0u; k < SIDE; k++) {
    @unroll for (var row = 0u; row < SIDE; row++) {
      result[row] = plus_multiple(result[row], left[row][k], right[k]);
    }
  }
  return result;
}

// The lanes move down, so that the long division is compiled once.
fn divided_run(run: Run, divisor: T) -> Run {
  var result = run;
  var turn = 0u;
  loop {
    let last = divided(result[0], divisor);
    @unroll for (var lane = 1u; lane < SIDE; lane++) { result[lane - 1u] = result[lane]; }
    result[SIDE - 1u] = last;
    turn++;
    continuing { break if turn >= SIDE + opaque_zero(); }
  }
  return result;
}

fn transposed(tile: Tile) -> Tile {
  var result = tile;
  @unroll for (var n = 0u; n < SIDE * SIDE; n++) {
    result[n / SIDE][n % SIDE] = tile[n % SIDE][n / SIDE];
  }
  return result;
}

fn adjoint(tile: Tile) -> Tile {
  var result = tile;
  @unroll for (var n = 0u; n < SIDE * SIDE; n++) {
    result[n / SIDE][n % SIDE] = conjugate(tile[n % SIDE][n / SIDE]);
  }
  return result;
}

// The x of triangle @ x = -sums. It reads the lower half of `triangle`, or the upper with
// IS_UPPER. With IS_UNIT the diagonal is taken for ones.
fn solved_tile(triangle: Tile, sums: Tile) -> Tile {
  var x = sums;
  @unroll for (var step = 0u; step < SIDE; step++) {
    const known = select(step, SIDE - 1u - step, IS_UPPER);
    x[known] = negated_run(x[known]);
    if !IS_UNIT { x[known] = divided_run(x[known], triangle[known][known]); }
    @unroll for (var later = step + 1u; later < SIDE; later++) {
      const row = select(later, SIDE - 1u - later, IS_UPPER);
      x[row] = plus_multiple(x[row], triangle[row][known], x[known]);
    }
  }
  return x;
}
