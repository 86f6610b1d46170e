// A Gaussian blur or unsharp mask in one pass, with no shared memory.
//
// Each invocation walks down `rows` rows of a strip one quad wide. Every row that it filters is
// added to the unfinished rows around it, which stay in registers, and finishes the oldest.

#import image/gaussian

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let quad = (workgroup.x + params.origin.x) * THREADS + thread;
  if 4u * quad >= params.width {
    return;
  }
  let top = (workgroup.y + params.origin.y) * params.rows;
  let stop = min(top + params.rows, params.height) + 2u * RADIUS;
  var pending: array<Quad, TAPS>;
  for (var row = top; row < stop; row++) {
    let sums = row_sums(row, quad);
    var oldest: Quad;
    @unroll for (var index = 0u; index < 4u; index++) {
      oldest[index] = pending[0][index] + weight(0u) * sums[index];
      @unroll for (var tap = 1u; tap < TAPS; tap++) {
        pending[tap - 1u][index] = pending[tap][index] + weight(tap) * sums[index];
      }
    }
    if row >= top + 2u * RADIUS {
      finish(row - 2u * RADIUS, quad, oldest);
    }
  }
}
