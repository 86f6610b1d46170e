// A transposition in registers, by blocks of ROWS by COLUMNS elements. It moves only whole quads,
// in which all places and pitches are counted. A side of a block is 4, or else all of a short axis,
// such as an image's channels, and then its lines are back to back.
//
// Neighbours form a patch of WIDE by TALL blocks on the walk's first two axes, so that they share
// cache lines in both the source and the target. A patch takes RUN steps along the second axis.

#import layout/walk
#type T
#const THREADS, ROWS, COLUMNS, WIDE, TALL, RUN
#param count, width, depth, sideways: vec4u, downwards: vec4u, source_pitch, target_pitch
#input x
#output y

const QUADS = ROWS * COLUMNS / 4u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let patch_index = index / (WIDE * TALL);
  let walk = walk_from(patch_index);
  let own = vec2(index % WIDE, index / WIDE % TALL);
  let is_inside = patch_index < params.count && walk.positions[0] * WIDE + own.x < params.width;
  let stop = select(0u, min(RUN * TALL, params.depth - walk.positions[1] * RUN * TALL), is_inside);
  let start = walk.at + own.x * params.sideways.xy;
  for (var step = own.y; step < stop; step += TALL) {
    let at = start + step * params.downwards.xy;
    var block: array<array<T, 4>, QUADS>;
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      block[quad] = load4_x(at.x + quad * params.source_pitch);
    }
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      var values: array<T, 4>;
      @unroll for (var lane = 0u; lane < 4u; lane++) {
        const turned = 4u * quad + lane;
        const original = turned % ROWS * COLUMNS + turned / ROWS;
        values[lane] = block[original / 4u][original % 4u];
      }
      store4_y(at.y + quad * params.target_pitch, values);
    }
  }
}
