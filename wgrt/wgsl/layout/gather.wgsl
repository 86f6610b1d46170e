// A transposition of any shape, which fills all of its target in order. Each invocation takes RUN quads in a row,
// loading their elements one by one and storing them whole.
//
// The target is cut into `params.lines` lines of `params.line` elements, and neighbours work on
// neighbouring lines: in a transposition, that is where their loads are neighbours too.
// A quad belongs to the line in which it starts.

#import layout/walk
#type T
#const THREADS, RUN
#param line, lines: Divisor
#input x
#output y

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let piece = quotient(index, params.lines);
  let start = (index - piece * params.lines.x) * params.line;
  let first = (start + 3u) / 4u + piece * RUN;
  let stop = min(first + RUN, (start + params.line + 3u) / 4u);
  var walk = walk_from(4u * first);
  let stride = params.strides[0].x;
  var quad = first;
  while quad < stop {
    // Quads that end before the innermost axis does need no odometer.
    let plain = min((params.lengths[0].x - 1u - walk.positions[0]) / 4u, stop - quad);
    for (let end = quad + plain; quad < end; quad++) {
      let at = walk.at.x + vec4(0u, 1u, 2u, 3u) * stride;
      store4_y(quad, array(load_x(at.x), load_x(at.y), load_x(at.z), load_x(at.w)));
      walk.at.x += 4u * stride;
    }
    walk.positions[0] += 4u * plain;
    if quad < stop {
      var values: array<T, 4>;
      @unroll for (var lane = 0u; lane < 4u; lane++) {
        values[lane] = load_x(walk.at.x);
        advance(&walk);
      }
      store4_y(quad, values);
      quad++;
    }
  }
}
