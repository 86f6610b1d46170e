// A user's expression that loads each neighbour as it asks for it. An invocation makes one quad.
//
// Offsets are kept within `radius`, since x may be a tile with no more around it than that.

#import window/expression
#param radius
#needs as_rgba

var<private> current_spot: Spot;
var<private> current_column: i32;

fn wgrt_neighbour(dx: i32, dy: i32) -> vec4f {
  let offset = clamp(vec2(dx, dy), vec2(-i32(params.radius)), vec2(i32(params.radius)));
  return as_rgba(pixel_in_row(row_start(current_spot, offset.y), current_column + offset.x));
}

fn filter_at(spot: Spot) {
  current_spot = spot;
  var pixels: Quad;
  // The bound is hidden, so that the expression is compiled once.
  var lane = 0u;
  loop {
    // A user's loop might never end for a pixel that does not exist.
    current_column = min(4 * spot.quad + i32(lane), i32(params.stop_column) - 1);
    pixels = Quad(pixels[1], pixels[2], pixels[3], evaluate_at(current_column, spot.row));
    lane += 1u;
    continuing { break if lane >= 4u + opaque_zero(); }
  }
  put_quad(spot, 0u, pixels);
}
