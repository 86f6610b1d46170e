// LU with partial pivoting of a matrix of `a` that is one tile, in an invocation's registers.

#import factor/tile
#type R
#input a
#needs rank_of, column_factor, scaled

struct Factors {
  lu: Tile,
  // The row of the matrix that each row of `lu` came from.
  order: array<u32, SIDE>,
  is_odd: bool,
  // What each column was first multiplied by.
  scales: array<R, SIDE>,
}

fn scale_of(column: Run) -> R {
  var largest = exponent_T(column[0]);
  @unroll for (var n = 1u; n < SIDE; n++) { largest = max(largest, exponent_T(column[n])); }
  return column_factor(largest);
}

fn factors_of(matrix: u32) -> Factors {
  var f = Factors();
  @unroll for (var column = 0u; column < SIDE; column++) {
    var values = Run();
    @unroll for (var row = 0u; row < SIDE; row++) {
      values[row] = load_a((matrix * SIDE + row) * SIDE + column);
    }
    f.order[column] = column;
    f.scales[column] = scale_of(values);
    @unroll for (var row = 0u; row < SIDE; row++) {
      f.lu[row][column] = scaled(values[row], f.scales[column]);
    }
  }

  @unroll for (var step = 0u; step < SIDE; step++) {
    // Swapping with every better row in turn needs no index that is not a constant.
    @unroll for (var row = step + 1u; row < SIDE; row++) {
      if rank_of(f.lu[row][step]) > rank_of(f.lu[step][step]) {
        let displaced = f.lu[step];
        f.lu[step] = f.lu[row];
        f.lu[row] = displaced;
        let origin = f.order[step];
        f.order[step] = f.order[row];
        f.order[row] = origin;
        f.is_odd = !f.is_odd;
      }
    }
    @unroll for (var row = step + 1u; row < SIDE; row++) {
      let multiplier = divided(f.lu[row][step], f.lu[step][step]);
      f.lu[row][step] = multiplier;
      @unroll for (var column = step + 1u; column < SIDE; column++) {
        f.lu[row][column] = mul_add_T(neg_T(multiplier), f.lu[step][column], f.lu[row][column]);
      }
    }
  }
  return f;
}
