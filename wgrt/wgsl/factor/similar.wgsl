// Where `eig` keeps a matrix H, and with HAS_VECTORS the Z for which Z H adjoint(Z) is the balanced
// matrix. Z follows H, transposed, so that neighbouring invocations take neighbouring rows of it.

#const HAS_VECTORS
#param size, stride

fn place_in_h(matrix: u32, row: u32, column: u32) -> u32 {
  return (matrix * select(1u, 2u, HAS_VECTORS) * params.size + row) * params.stride + column;
}

fn place_in_z(matrix: u32, row: u32, column: u32) -> u32 {
  return place_in_h(matrix, params.size + column, row);
}
