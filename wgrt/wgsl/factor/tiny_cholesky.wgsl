// The Cholesky factors x of matrices a that are one tile. An invocation makes one, in registers.

#import factor/tile
#type R
#const THREADS
#param count, down, across
#input a
#output x
#needs pivot_root, diagonal_factor, scaled, unscaled, nan_where

// The upper factor is the transposed lower factor of the transpose, so only the strides differ.
fn place(matrix: u32, row: u32, column: u32) -> u32 {
  return matrix * SIDE * SIDE + row * params.down + column * params.across;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let matrix = (workgroup.x + params.origin.x) * THREADS + thread;
  if matrix >= params.count { return; }
  var l = Tile();
  var scales = array<R, SIDE>();
  @unroll for (var row = 0u; row < SIDE; row++) {
    @unroll for (var column = 0u; column < row + 1u; column++) {
      l[row][column] = load_a(place(matrix, row, column));
    }
    scales[row] = diagonal_factor(l[row][row]);
    @unroll for (var column = 0u; column < row + 1u; column++) {
      var rest = scaled(l[row][column], mul_R(scales[row], scales[column]));
      @unroll for (var k = 0u; k < column; k++) {
        rest = mul_add_T(neg_T(l[row][k]), conjugate(l[column][k]), rest);
      }
      if column < row {
        l[row][column] = divided(rest, l[column][column]);
      } else {
        l[row][row] = pivot_root(rest);
      }
    }
  }

  // The NaN of a pivot that fails reaches every later one.
  let has_failed = u32(is_nan_T(l[SIDE - 1u][SIDE - 1u]));
  @unroll for (var row = 0u; row < SIDE; row++) {
    @unroll for (var column = 0u; column < SIDE; column++) {
      let value = unscaled(l[row][column], scales[row]);
      store_x(place(matrix, row, column), nan_where(has_failed, value));
    }
  }
}
