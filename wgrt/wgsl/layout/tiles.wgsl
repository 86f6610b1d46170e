// A transposition through shared memory. A workgroup reads one tile along the source's rows and
// writes it along the target's, so both sides are coalesced. The grid's z walks the other axes.

#import layout/walk
#type T
#const SIDE, HEIGHT
#param rows, columns, source_pitch, target_pitch
#input x
#output y

// The odd pitch spreads a column over all banks.
var<workgroup> tile: array<array<T, SIDE + 1u>, SIDE>;

@compute @workgroup_size(SIDE, HEIGHT)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_id) thread: vec3u) {
  let group = workgroup + params.origin;
  let start = walk_from(group.z).at;
  let corner = group.xy * SIDE;
  @unroll for (var turn = 0u; turn < SIDE / HEIGHT; turn++) {
    let line = thread.y + turn * HEIGHT;
    let column = corner.x + thread.x;
    let row = corner.y + line;
    if row < params.rows && column < params.columns {
      tile[line][thread.x] = load_x(start.x + row * params.source_pitch + column);
    }
  }
  workgroupBarrier();
  @unroll for (var turn = 0u; turn < SIDE / HEIGHT; turn++) {
    let line = thread.y + turn * HEIGHT;
    let column = corner.x + line;
    let row = corner.y + thread.x;
    if row < params.rows && column < params.columns {
      store_y(start.y + column * params.target_pitch + row, tile[thread.x][line]);
    }
  }
}
