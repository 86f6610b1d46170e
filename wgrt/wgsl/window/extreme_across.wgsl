// The least or greatest sample within `radius` along a row. An invocation makes one quad, and what
// all four of its pixels reach is compared only once.

#import window/tile
#import window/keys
#param radius

fn least_across(start: u32, quad: i32) -> array<Keys, 4> {
  let radius = i32(params.radius);
  let side = (radius + 3) / 4;
  var least = array(LAST_KEYS, LAST_KEYS, LAST_KEYS, LAST_KEYS);
  var step = -side;
  loop {
    let four = quad_in_row(start, quad + step);
    var keys: array<Keys, 4>;
    @unroll for (var at = 0u; at < 4u; at++) { keys[at] = extreme_keys_of(unpacked_x(four[at])); }
    if 4 * abs(step) + 3 <= radius {
      let of_quad = min(min(keys[0], keys[1]), min(keys[2], keys[3]));
      @unroll for (var lane = 0u; lane < 4u; lane++) { least[lane] = min(least[lane], of_quad); }
    } else {
      @unroll for (var lane = 0u; lane < 4u; lane++) {
        @unroll for (var at = 0u; at < 4u; at++) {
          let is_reached = abs(4 * step + i32(at) - i32(lane)) <= radius;
          least[lane] = min(least[lane], keys[at] | vec4(select(0xffffffffu, 0u, is_reached)));
        }
      }
    }
    step += 1;
    continuing { break if step > side; }
  }
  return least;
}

fn filter_at(spot: Spot) {
  put_quad(spot, 0u, extreme_quad_of(least_across(row_start(spot, 0), spot.quad)));
}
