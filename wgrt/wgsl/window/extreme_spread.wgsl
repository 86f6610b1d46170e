// The least or greatest of 3 x 3 samples that lie `step` apart, a multiple of 4. If each is that of
// a square at least so wide, this widens the square by `step` on every side. An invocation makes
// one quad.

#import window/tile
#import window/keys
#param step

fn filter_at(spot: Spot) {
  let step = i32(params.step);
  var least = array(LAST_KEYS, LAST_KEYS, LAST_KEYS, LAST_KEYS);
  var dy = -step;
  loop {
    @unroll for (var part = 0u; part < 3u; part++) {
      let four = quad_in_row(row_start(spot, dy), spot.quad + (i32(part) - 1) * (step / 4));
      @unroll for (var lane = 0u; lane < 4u; lane++) {
        least[lane] = min(least[lane], extreme_keys_of(unpacked_x(four[lane])));
      }
    }
    dy += step;
    continuing { break if dy > step; }
  }
  put_quad(spot, 0u, extreme_quad_of(least));
}
