// Closes the gaps between the rows of x, which has `gap` spare pixels after each `width`.
// An invocation writes RUN quads of y, interleaved with those of its neighbours.

#const THREADS, RUN
#param quads, width: Divisor, gap, last
#input x
#output y

// The quad may span as many as four rows.
fn cropped_quad(quad: u32) -> array<vec4f, 4> {
  let row = quotient(4u * quad, params.width);
  var column = 4u * quad - row * params.width.x;
  var at = 4u * quad + row * params.gap;
  var pixels: array<vec4f, 4>;
  @unroll for (var index = 0u; index < 4u; index++) {
    pixels[index] = load_x(min(at, params.last));
    let ends_row = column + 1u == params.width.x;
    column = select(column + 1u, 0u, ends_row);
    at += select(1u, 1u + params.gap, ends_row);
  }
  return pixels;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  var quad = (workgroup.x + params.origin.x) * THREADS * RUN + thread;
  let stop = min(quad + THREADS * RUN, params.quads);
  if quad >= stop {
    return;
  }
  loop {
    store4_y(quad, cropped_quad(quad));
    quad += THREADS;
    continuing { break if quad >= stop; }
  }
}
