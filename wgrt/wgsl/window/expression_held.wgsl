// A user's expression whose offsets are all literals, so that each neighbour is a register.

#import window/held
#import window/expression
#needs as_rgba

var<private> current_lane: i32;

fn wgrt_neighbour(dx: i32, dy: i32) -> vec4f {
  return as_rgba(unpacked_x(held[i32(REACH) + dy][i32(LEFT) + current_lane + dx]));
}

fn filter_held(spot: Spot) -> Quad {
  var pixels: Quad;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    current_lane = i32(lane);
    pixels[lane] = evaluate_at(4 * spot.quad + i32(lane), spot.row);
  }
  return pixels;
}
