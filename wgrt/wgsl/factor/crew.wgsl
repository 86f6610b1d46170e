// The entry point for shaders that give each matrix a crew: a workgroup with IS_SHARED, or else one
// invocation. Members exchange values through storage, so neither form has shared memory.

#const THREADS, IS_SHARED
#param count
#needs factor

const CREW = select(1u, THREADS, IS_SHARED);

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let group = workgroup.x + params.origin.x;
  if IS_SHARED {
    factor(group, thread);
  } else {
    if group * THREADS + thread < params.count { factor(group * THREADS + thread, 0u); }
  }
}

// After this, each member sees what the others have stored.
fn meet() {
  if IS_SHARED { storageBarrier(); }
}
