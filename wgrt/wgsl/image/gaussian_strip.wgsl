// A Gaussian blur or unsharp mask in one pass, with no shared memory.
//
// Each invocation walks down `rows` rows of a strip QUADS quads wide. Every row that it filters is
// added to the unfinished rows around it, which stay in registers, and finishes the oldest.
// A ring of rows is faster on lavapipe, but the order of its additions would depend on the row's
// number, and an image filtered in tiles would then round differently from a whole one.

#import image/gaussian
#const THREADS
#param rows, stop_row

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let quad = ((workgroup.x + params.origin.x) * THREADS + thread) * QUADS;
  if 4u * quad >= params.width {
    return;
  }
  let top = params.first_row + (workgroup.y + params.origin.y) * params.rows;
  let stop = min(top + params.rows, params.stop_row) + 2u * RADIUS;
  var pending: array<array<vec4f, WIDTH>, TAPS>;
  for (var row = top; row < stop; row++) {
    let sums = row_sums(row, quad);
    var oldest: array<Quad, QUADS>;
    @unroll for (var index = 0u; index < WIDTH; index++) {
      oldest[index / 4u][index % 4u] = with_tap(pending[0][index], 0u, sums[index]);
      @unroll for (var tap = 1u; tap < TAPS; tap++) {
        pending[tap - 1u][index] = with_tap(pending[tap][index], tap, sums[index]);
      }
    }
    @unroll for (var part = 0u; part < QUADS; part++) {
      if row >= top + 2u * RADIUS && 4u * (quad + part) < params.width {
        finish(row - 2u * RADIUS, quad + part, oldest[part]);
      }
    }
  }
}
