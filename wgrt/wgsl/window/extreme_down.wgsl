// The least or greatest sample within `radius` down a column. An invocation makes a quad in each of
// ROWS rows, and so loads each quad once for all of them. The rows of x are whole quads.

#import window/tile
#import window/keys
#const ROWS
#param radius

fn filter_at(spot: Spot) {
  let radius = i32(params.radius);
  var least: array<array<Keys, 4>, ROWS>;
  @unroll for (var row = 0u; row < ROWS; row++) {
    least[row] = array(LAST_KEYS, LAST_KEYS, LAST_KEYS, LAST_KEYS);
  }
  var dy = -radius;
  loop {
    let four = raw4_x(row_start(spot, dy) / 4u + u32(spot.quad));
    @unroll for (var lane = 0u; lane < 4u; lane++) {
      let keys = extreme_keys_of(unpacked_x(four[lane]));
      @unroll for (var row = 0u; row < ROWS; row++) {
        let is_reached = abs(dy - i32(row)) <= radius;
        least[row][lane] = min(least[row][lane], keys | vec4(select(0xffffffffu, 0u, is_reached)));
      }
    }
    dy += 1;
    continuing { break if dy >= radius + i32(ROWS); }
  }
  // The rows move up, and the bound is hidden, so that the store is compiled once.
  var done = 0u;
  loop {
    put_quad(spot, done, extreme_quad_of(least[0]));
    @unroll for (var row = 1u; row < ROWS; row++) { least[row - 1u] = least[row]; }
    done += 1u;
    continuing { break if done >= ROWS + opaque_zero(); }
  }
}
