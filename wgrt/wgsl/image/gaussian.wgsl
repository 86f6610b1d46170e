// What the one-pass Gaussian shaders share: weights, reading a quad, and finishing one.
//
// RADIUS is a class: the weights past the true radius are zero. The result has the rows of each
// image of x from `params.first_row` to `params.stop_row`, `params.pitch` pixels apart. If ALIGNED,
// the rows of x are whole quads. If LINEAR, samples from 0 to PEAK are filtered as linear light.

#import image/rows
#const RADIUS, ALIGNED, HAS_ALPHA, HAS_FLOATS, SHARPEN, LINEAR, PEAK
#param weights: array<vec4f>, radius, share: f32, width, height, first_row, stop_row, pitch
#input x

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

fn light_of(raw: Raw) -> vec4f {
  var pixel = unpacked_x(raw);
  if LINEAR { pixel = linear_from_srgb(pixel, f32(PEAK)); }
  return pixel;
}

// `padded_row` counts from RADIUS rows above the image.
fn nearest_row(image: u32, padded_row: u32) -> u32 {
  return image * params.height + clamp(padded_row, RADIUS, params.height + RADIUS - 1u) - RADIUS;
}

// `padded_quad` counts from SIDE quads left of the image.
fn nearest_quad(padded_quad: u32) -> u32 {
  return clamp(padded_quad, SIDE, (params.width - 1u) / 4u + SIDE) - SIDE;
}

fn finish(image: u32, row: u32, quad: u32, sums: Quad) {
  var pixels = sums;
  if HAS_ALPHA {
    @unroll for (var index = 0u; index < 4u; index++) { pixels[index] = unweighted(sums[index]); }
  }
  if SHARPEN {
    let original = quad_at(image * params.height + row, quad);
    @unroll for (var index = 0u; index < 4u; index++) {
      if HAS_FLOATS {
        pixels[index] = blended_floats(light_of(original[index]), pixels[index], params.share);
      } else {
        pixels[index] = blended(light_of(original[index]), pixels[index], params.share);
      }
    }
  }
  if LINEAR {
    @unroll for (var index = 0u; index < 4u; index++) {
      pixels[index] = srgb_from_linear(pixels[index], f32(PEAK));
    }
  }
  let result_row = image * (params.stop_row - params.first_row) + row - params.first_row;
  put_pixels(result_row * params.pitch + 4u * quad, params.width - 4u * quad, pixels);
}
