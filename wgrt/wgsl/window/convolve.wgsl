// Convolves x with `weights`, which is `tall` by `wide`. An invocation makes a quad in each of ROWS
// rows, so that a line of x is loaded once for all of them.
//
// A line serves the TAPS weights from LEFT before a pixel to RIGHT after it. If IN_PIECES, a row of
// weights takes `pieces` lines, two quads apart, from `first_piece` quads right of the results.
// `light_of` gives a pixel as it is to be mixed.

#import window/line
#const ROWS, IN_PIECES, HAS_ALPHA, HAS_FLOATS
#param tall, wide, pieces, first_piece
#input weights
#needs light_of

const TAPS = LEFT + 1u + RIGHT;

// Of each result: its sum, and with alpha also that by the weights' magnitudes.
var<private> sums: array<Quad, ROWS>;
var<private> magnitudes: array<Quad, ROWS>;
// The sum of the weights, and that of their magnitudes.
var<private> totals: vec2f;

// A weight of zero takes no part, though 0 * infinity would be NaN.
fn add_tap(sum: vec4f, weight: f32, pixel: vec4f) -> vec4f {
  return select(fma(vec4(weight), pixel, sum), sum, HAS_FLOATS && weight == 0.0);
}

fn add_line(spot: Spot, dy: i32, piece: i32) {
  let line = line_in_row(row_start(spot, dy), spot.quad + piece);
  var pixels: array<vec4f, LINE>;
  @unroll for (var at = 0u; at < LINE; at++) {
    pixels[at] = light_of(unpacked_x(line[at]));
    if HAS_ALPHA { pixels[at] = weighted(pixels[at]); }
  }
  @unroll for (var row = 0u; row < ROWS; row++) {
    // Both indexes into the weights run backwards, and wrap around to large numbers.
    let own_row = params.tall / 2u + row - bitcast<u32>(dy);
    if own_row < params.tall {
      // Adding up each line apart bounds the rounding error.
      var part = Quad();
      @unroll for (var tap = 0u; tap < TAPS; tap++) {
        let column = params.wide / 2u + LEFT - tap - bitcast<u32>(4 * piece);
        let stored = load_weights(own_row * params.wide + min(column, params.wide - 1u));
        let weight = select(0.0, stored, column < params.wide);
        @unroll for (var lane = 0u; lane < 4u; lane++) {
          part[lane] = add_tap(part[lane], weight, pixels[lane + tap]);
          if HAS_ALPHA {
            magnitudes[row][lane] = add_tap(magnitudes[row][lane], abs(weight), pixels[lane + tap]);
          }
        }
        if row == 0u { totals += vec2(weight, abs(weight)); }
      }
      @unroll for (var lane = 0u; lane < 4u; lane++) { sums[row][lane] += part[lane]; }
    }
  }
}

// Alpha and colour have a mean by the weights' magnitudes. Only the colours' differences from their
// mean go through the signed weights, so nothing is divided by a sum that could cancel.
fn without_alpha_weights(sum: vec4f, magnitude: vec4f) -> vec4f {
  let scale = select(0.0, 1.0 / magnitude.a, magnitude.a > 0.0);
  let mean = magnitude.rgb * scale;
  let colour = totals.x * mean + (sum.rgb - sum.a * mean) * (totals.y * scale);
  let alpha = magnitude.a / totals.y;
  return vec4(colour, select(0.0, alpha, alpha > 2.0 * FAINT));
}

// Those of the first row of sums, which is `dy` below `spot`.
fn top_results(spot: Spot, dy: i32) -> Quad {
  var pixels = sums[0];
  if HAS_ALPHA {
    @unroll for (var lane = 0u; lane < 4u; lane++) {
      pixels[lane] = without_alpha_weights(pixels[lane], magnitudes[0][lane]);
    }
    // Weights that are all zero have no mean, and leave alpha as it is.
    if totals.y == 0.0 {
      let own = quad_in_row(row_start(spot, dy), spot.quad);
      @unroll for (var lane = 0u; lane < 4u; lane++) { pixels[lane].a = unpacked_x(own[lane]).a; }
    }
  }
  return pixels;
}

fn filter_at(spot: Spot) {
  var dy = -i32((params.tall - 1u) / 2u);
  var piece = 0u;
  loop {
    if IN_PIECES {
      add_line(spot, dy, bitcast<i32>(params.first_piece + 2u * piece));
      piece = select(piece + 1u, 0u, piece + 1u == params.pieces);
    } else {
      add_line(spot, dy, 0);
    }
    dy += i32(piece == 0u);
    continuing { break if dy >= i32(params.tall / 2u + ROWS); }
  }
  // The rows move up, and the bound is hidden, so that the store is compiled once.
  var done = 0u;
  loop {
    put_quad(spot, done, top_results(spot, i32(done)));
    @unroll for (var row = 1u; row < ROWS; row++) {
      sums[row - 1u] = sums[row];
      magnitudes[row - 1u] = magnitudes[row];
    }
    done += 1u;
    continuing { break if done >= ROWS + opaque_zero(); }
  }
}
