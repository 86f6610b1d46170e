// Reads the results of `factor/balance`. The entry (i, j) of a matrix moves to the positions of i
// and j, and is scaled by the power of j, less that of i, plus the matrix's own.

#param size, working_binade
#input balance

fn position_of(matrix: u32, index: u32) -> u32 {
  return u32(load_balance(3u * (matrix * params.size + index)));
}

fn power_of(matrix: u32, index: u32) -> i32 {
  return load_balance(3u * (matrix * params.size + index) + 1u);
}

struct Scale { power: i32, is_finite: bool }

// What puts the largest balanced entry in the working binade.
fn scale_of(matrix: u32) -> Scale {
  var largest = 0;
  var is_finite = true;
  for (var column = 0u; column < params.size; column++) {
    let binade = load_balance(3u * (matrix * params.size + column) + 2u);
    largest = max(largest, binade);
    is_finite &= binade >= 0;
  }
  return Scale(i32(params.working_binade) - largest, is_finite);
}
