// The least or greatest sample of a small square: of each column, and then across those.

#import window/held
#import window/keys

fn filter_held(spot: Spot) -> Quad {
  var columns: array<Keys, LINE>;
  @unroll for (var column = 0u; column < LINE; column++) {
    columns[column] = extreme_keys_of(unpacked_x(held[0][column]));
    @unroll for (var line = 1u; line < LINES; line++) {
      columns[column] = min(columns[column], extreme_keys_of(unpacked_x(held[line][column])));
    }
  }
  var least: array<Keys, 4>;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    least[lane] = columns[lane];
    @unroll for (var tap = 1u; tap < LINES; tap++) {
      least[lane] = min(least[lane], columns[lane + tap]);
    }
  }
  return extreme_quad_of(least);
}
