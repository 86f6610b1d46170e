// A transposition in registers. Each invocation turns one block of ROWS by COLUMNS elements, and
// moves only whole quads, in which all places and pitches are counted. A side of the block is 4,
// or else all of a short axis, such as an image's channels, and then its lines are back to back.

#import layout/walk

const QUADS = ROWS * COLUMNS / 4u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = ((workgroup.x + params.origin.x) * THREADS + thread) * RUN;
  let stop = min(first + RUN, params.count);
  var walk = walk_from(first);
  for (var index = first; index < stop; index++) {
    var block: array<array<T, 4>, QUADS>;
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      block[quad] = load4_x(walk.at.x + quad * params.source_pitch);
    }
    @unroll for (var quad = 0u; quad < QUADS; quad++) {
      var values: array<T, 4>;
      @unroll for (var lane = 0u; lane < 4u; lane++) {
        const turned = 4u * quad + lane;
        const original = turned % ROWS * COLUMNS + turned / ROWS;
        values[lane] = block[original / 4u][original % 4u];
      }
      store4_y(walk.at.y + quad * params.target_pitch, values);
    }
    advance(&walk);
  }
}
