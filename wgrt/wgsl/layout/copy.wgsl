// A strided copy. Each invocation takes RUN places in a row, and calls the planner's `copy_one`,
// which moves an element or a whole quad.

#import layout/walk

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let first = ((workgroup.x + params.origin.x) * THREADS + thread) * RUN;
  let stop = min(first + RUN, params.count);
  var walk = walk_from(first);
  for (var index = first; index < stop; index++) {
    copy_one(walk.at.x, walk.at.y);
    advance(&walk);
  }
}
