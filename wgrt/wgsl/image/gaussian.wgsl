// What the one-pass Gaussian shaders share: filtering a quad along its row, and finishing it.
//
// RADIUS is a class: the weights past the true radius are zero. The result has the rows of x from
// `params.first_row`, `params.pitch` pixels apart. If ALIGNED, the rows of x are whole quads.

#import image/rows
#const RADIUS, QUADS, ALIGNED, HAS_ALPHA, HAS_FLOATS, SHARPEN
#param weights: array<vec4f>, radius, share: f32, width, height, first_row, pitch
#input x

const WIDTH = 4u * QUADS;
const TAPS = 2u * RADIUS + 1u;
// How many quads the filter reaches to each side.
const SIDE = (RADIUS + 3u) / 4u;

fn weight(tap: u32) -> vec4f {
  let distance = max(tap, RADIUS) - min(tap, RADIUS);
  return vec4(params.weights[distance / 4u][distance % 4u]);
}

// `sum` with the share of `value` at `tap`. Past the true radius, 0 * infinity must not make NaN.
fn with_tap(sum: vec4f, tap: u32, value: vec4f) -> vec4f {
  let distance = max(tap, RADIUS) - min(tap, RADIUS);
  // A class holds three radii, and only floats can be infinite.
  let may_be_outside = HAS_FLOATS && distance + 2u > RADIUS;
  return select(fma(weight(tap), value, sum), sum, may_be_outside && distance > params.radius);
}

fn quad_at(row: u32, quad: u32) -> array<Raw, 4> {
  if ALIGNED {
    return raw4_x(row * (params.width / 4u) + quad);
  } else {
    return raw_run_x(row * params.width + 4u * quad);
  }
}

// The horizontal sums of QUADS quads. `padded_row` counts from RADIUS rows above the image.
fn row_sums(padded_row: u32, quad: u32) -> array<vec4f, WIDTH> {
  let row = clamp(padded_row, RADIUS, params.height + RADIUS - 1u) - RADIUS;
  let last_quad = (params.width - 1u) / 4u;
  var raw: array<Raw, 8u * SIDE + WIDTH>;
  @unroll for (var part = 0u; part < 2u * SIDE + QUADS; part++) {
    let four = quad_at(row, clamp(quad + part, SIDE, last_quad + SIDE) - SIDE);
    @unroll for (var index = 0u; index < 4u; index++) { raw[4u * part + index] = four[index]; }
  }
  // Going outwards, a pixel past an edge repeats the one before.
  const centre = 4u * SIDE;
  @unroll for (var step = 1u; step < RADIUS + 1u; step++) {
    raw[centre - step] = select(raw[centre - step], raw[centre - step + 1u], step > 4u * quad);
  }
  @unroll for (var step = 1u; step < RADIUS + WIDTH; step++) {
    if step >= 4u || !ALIGNED {
      let is_outside = 4u * quad + select(step, step / 4u * 4u, ALIGNED) >= params.width;
      raw[centre + step] = select(raw[centre + step], raw[centre + step - 1u], is_outside);
    }
  }
  var line: array<vec4f, 2u * RADIUS + WIDTH>;
  @unroll for (var index = 0u; index < 2u * RADIUS + WIDTH; index++) {
    line[index] = unpacked_x(raw[centre - RADIUS + index]);
    if HAS_ALPHA { line[index] = weighted(line[index]); }
  }
  var sums: array<vec4f, WIDTH>;
  @unroll for (var index = 0u; index < WIDTH; index++) {
    sums[index] = weight(RADIUS) * line[index + RADIUS];
    @unroll for (var tap = 0u; tap < RADIUS; tap++) {
      let pair = line[index + tap] + line[index + TAPS - 1u - tap];
      sums[index] = with_tap(sums[index], tap, pair);
    }
  }
  return sums;
}

fn finish(row: u32, quad: u32, sums: Quad) {
  var pixels = sums;
  if HAS_ALPHA {
    @unroll for (var index = 0u; index < 4u; index++) { pixels[index] = unweighted(sums[index]); }
  }
  if SHARPEN {
    let original = quad_at(row, quad);
    @unroll for (var index = 0u; index < 4u; index++) {
      if HAS_FLOATS {
        pixels[index] = blended_floats(unpacked_x(original[index]), pixels[index], params.share);
      } else {
        pixels[index] = blended(unpacked_x(original[index]), pixels[index], params.share);
      }
    }
  }
  put_pixels((row - params.first_row) * params.pitch + 4u * quad, params.width - 4u * quad, pixels);
}
