// A transposition in registers, by blocks of ROWS by COLUMNS elements. It moves only whole quads,
// in which all places and pitches are counted. A side of a block is 4, or else all of a short axis,
// such as an image's channels, and then its lines are back to back.
//
// Neighbours lie along the walk's first axis, and each takes RUN blocks along its second. Usually
// that is across the source and down it, so whole cache lines are both read and written at once.

#import layout/walk

const QUADS = ROWS * COLUMNS / 4u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let index = (workgroup.x + params.origin.x) * THREADS + thread;
  let walk = walk_from(index);
  let turns = select(0u, min(RUN, params.depth - walk.positions[1] * RUN), index < params.count);
  for (var turn = 0u; turn < turns; turn++) {
    let at = walk.at + turn * params.step.xy;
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
