// A bilateral filter over a disc of `radius`. An invocation makes one quad, and slides four pixels
// along each row of the disc, so that a pixel is loaded once for all four results.
//
// A tap weighs 2^-(falloff * its distance^2 + (strictness * its difference in colour)^2).
// `light_of` gives a pixel as it is to be mixed.

#import window/tile
#const HAS_COLOUR, HAS_ALPHA, HAS_FLOATS
#param radius, falloff: f32, strictness: f32
#needs light_of

// `sum` holds weighted differences from `centre`, which keeps flat areas exact, and their weight.
fn add_neighbour(sum: vec4f, centre: vec4f, neighbour: vec4f, nearness: f32) -> vec4f {
  let difference = neighbour.rgb - centre.rgb;
  var unlikeness = abs(difference.r);
  if HAS_COLOUR { unlikeness += abs(difference.g) + abs(difference.b); }
  let scaled = unlikeness * params.strictness;
  var weight = exp2(fma(-scaled, scaled, nearness));
  if HAS_ALPHA { weight *= max(neighbour.a, FAINT); }
  let more = vec4(fma(vec3(weight), difference, sum.rgb), sum.a + weight);
  if HAS_FLOATS {
    // Also false for NaN. Past it, the weight is below 2^-1024.
    var is_like = magnitude_bits_f32(scaled) < 0x42000000u;  // 32
    if HAS_ALPHA { is_like &= is_finite_f32(neighbour.a) & is_finite_f32(centre.a); }
    return select(sum, more, is_like);
  } else {
    return more;
  }
}

// The sums for the row that is `dy` below `spot`. Adding each up apart bounds the rounding error.
fn row_sums(spot: Spot, dy: i32, centres: Quad) -> Quad {
  let start = row_start(spot, dy);
  let reach = i32(sqrt(f32(i32(params.radius * params.radius) - dy * dy) + 0.5));
  let side = (reach + 3) / 4;
  var taps = Quad();
  var sums = Quad();
  var step = -side;
  loop {
    let four = quad_in_row(start, spot.quad + step);
    @unroll for (var at = 0u; at < 4u; at++) {
      taps = Quad(taps[1], taps[2], taps[3], light_of(unpacked_x(four[at])));
      let dx = 4 * step + i32(at) - 3;
      if abs(dx) <= reach {
        let nearness = -params.falloff * f32(dx * dx + dy * dy);
        @unroll for (var lane = 0u; lane < 4u; lane++) {
          sums[lane] = add_neighbour(sums[lane], centres[lane], taps[lane], nearness);
        }
      }
    }
    step += 1;
    continuing { break if step > side; }
  }
  return sums;
}

fn filter_at(spot: Spot) {
  let own = quad_in_row(row_start(spot, 0), spot.quad);
  var centres: Quad;
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    centres[lane] = light_of(unpacked_x(own[lane]));
  }
  var sums: Quad;
  var dy = -i32(params.radius);
  loop {
    let of_row = row_sums(spot, dy, centres);
    @unroll for (var lane = 0u; lane < 4u; lane++) { sums[lane] += of_row[lane]; }
    dy += 1;
    continuing { break if dy > i32(params.radius); }
  }
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    // A pixel that is not finite has no neighbour like it, not even itself.
    let change = select(vec3(0.0), sums[lane].rgb / sums[lane].a, sums[lane].a > 0.0);
    centres[lane] += vec4(change, 0.0);
  }
  put_quad(spot, 0u, centres);
}
