// The x of a @ x = b, for matrices that are one tile. With IS_INVERSE, b is the identity. An
// invocation factors a matrix, and solves a share of up to SHARE columns.

#import factor/tiny_lu
#const THREADS, SHARE, IS_INVERSE
#param count, columns, shares: Divisor
#input b
#output x
#needs rescaled

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let matrix = quotient(index, params.shares);
  if matrix >= params.count { return; }
  let f = factors_of(matrix);
  let start = matrix * SIDE * params.columns;
  var column = (index - matrix * params.shares.x) * SHARE;
  let stop = min(column + SHARE, params.columns);
  loop {
    var x = Run();
    @unroll for (var row = 0u; row < SIDE; row++) {
      if IS_INVERSE {
        x[row] = select(T(), one_T(), f.order[row] == column);
      } else {
        x[row] = load_b(start + f.order[row] * params.columns + column);
      }
    }
    let scale = scale_of(x);
    @unroll for (var row = 0u; row < SIDE; row++) {
      x[row] = scaled(x[row], scale);
      @unroll for (var k = 0u; k < row; k++) {
        x[row] = mul_add_T(neg_T(f.lu[row][k]), x[k], x[row]);
      }
    }
    @unroll for (var step = 0u; step < SIDE; step++) {
      const row = SIDE - 1u - step;
      @unroll for (var k = SIDE - step; k < SIDE; k++) {
        x[row] = mul_add_T(neg_T(f.lu[row][k]), x[k], x[row]);
      }
      x[row] = divided(x[row], f.lu[row][row]);
      store_x(start + row * params.columns + column, rescaled(x[row], f.scales[row], scale));
    }
    column++;
    continuing { break if column >= stop; }
  }
}
