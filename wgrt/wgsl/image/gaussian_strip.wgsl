// A Gaussian blur or unsharp mask in one pass, with no shared memory.
//
// Each invocation walks down `rows` rows of a strip QUADS quads wide. Every row that it filters is
// added to the unfinished rows around it, which stay in registers, and finishes the oldest.
// A ring of rows is faster on lavapipe, but the order of its additions would depend on the row's
// number, and an image filtered in tiles would then round differently from a whole one.

#import image/gaussian
#const THREADS, QUADS, PREFETCHES, PER_LINE
#param rows

const WIDTH = 4u * QUADS;

// The horizontal sums of QUADS quads. Adding each pair of taps first saves multiplications.
fn row_sums(row: u32, quad: u32) -> array<vec4f, WIDTH> {
  var raw: array<Raw, 8u * SIDE + WIDTH>;
  @unroll for (var part = 0u; part < 2u * SIDE + QUADS; part++) {
    let four = quad_at(row, nearest_quad(quad + part));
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
    line[index] = light_of(raw[centre - RADIUS + index]);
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

// A CPU would wait for memory at every row. This loop is tight enough for those waits to overlap.
// PER_LINE neighbours share a cache line, so they take turns. It gives 0.
fn prefetch(image: u32, first: u32, stop: u32, quad: u32) -> u32 {
  var bits = 0u;
  for (var row = first; row < stop; row += PER_LINE) {
    bits |= quad_at(nearest_row(image, row), nearest_quad(quad + 2u * SIDE + QUADS - 1u))[0].x;
  }
  return bits & opaque_zero();
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  var quad = ((workgroup.x + params.origin.x) * THREADS + thread) * QUADS;
  if 4u * quad >= params.width {
    return;
  }
  let image = workgroup.z + params.origin.z;
  let top = params.first_row + (workgroup.y + params.origin.y) * params.rows;
  let stop = min(top + params.rows, params.stop_row) + 2u * RADIUS;
  if PREFETCHES { quad |= prefetch(image, top + thread % PER_LINE, stop, quad); }
  var pending: array<array<vec4f, WIDTH>, TAPS>;
  for (var row = top; row < stop; row++) {
    let sums = row_sums(nearest_row(image, row), quad);
    var oldest: array<Quad, QUADS>;
    @unroll for (var index = 0u; index < WIDTH; index++) {
      oldest[index / 4u][index % 4u] = with_tap(pending[0][index], 0u, sums[index]);
      @unroll for (var tap = 1u; tap < TAPS; tap++) {
        pending[tap - 1u][index] = with_tap(pending[tap][index], tap, sums[index]);
      }
    }
    @unroll for (var part = 0u; part < QUADS; part++) {
      if row >= top + 2u * RADIUS && 4u * (quad + part) < params.width {
        finish(image, row - 2u * RADIUS, quad + part, oldest[part]);
      }
    }
  }
}
