// Copies bytes between ranges at any alignment. Each invocation owns one word of `moved`, and
// keeps those of its bytes that lie outside [start, stop).

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let word = (workgroup.x + params.origin.x) * 64u + thread;
  if 4u * word >= params.stop {
    return;
  }
  var bytes = load4_moved(word);
  @unroll for (var lane = 0u; lane < 4u; lane++) {
    let at = 4u * word + lane;
    if at >= params.start && at < params.stop {
      bytes[lane] = load_source(at - params.start + params.source_start);
    }
  }
  store4_moved(word, bytes);
}
