// Copies a block of planes, rows and columns out of a larger tensor, or with PASTES into one.
// A workgroup takes `params.group_rows` rows of 2^`params.shift` columns in one plane.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup + params.origin;
  for (var index = thread; index < params.group_rows << params.shift; index += THREADS) {
    let row = group.y * params.group_rows + (index >> params.shift);
    let column = (group.x << params.shift) + (index & ((1u << params.shift) - 1u));
    if row < params.rows && column < params.columns {
      let in_block = (group.z * params.rows + row) * params.columns + column;
      let plane = params.start + group.z * params.plane_stride;
      let in_whole = plane + row * params.row_stride + column;
      let value = load_source(select(in_whole, in_block, PASTES));
      store_copy(select(in_block, in_whole, PASTES), value);
    }
  }
}
